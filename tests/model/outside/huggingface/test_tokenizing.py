"""Hugging Face models with the tokenizers and architectures that chess models have. Each knows one game."""

import chess
import pytest
import torch
import transformers
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors

from daydream import DaydreamError
from daydream.model.outside.backend import Question
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.outside.huggingface.tokenizing import TokenizerAdapter
from daydream.model.outside.prompts import Prompter
from daydream.model.protocol import greedy_attempts
from daydream.model.sampling import PLAIN
from daydream.settings import OutsideSettings

from support.small_models import in_san

pytestmark = pytest.mark.slow

GAME = ["a2a4", "b7b5", "a4b5", "a7a6", "b5a6", "c8b7", "a6b7", "b8c6", "b7a8q", "e7e5"]
SPECIAL_TOKENS = ["<s>", "</s>", "<unk>"]
SQUARES = [*chess.SQUARE_NAMES, *"qrbn"]
BY_SQUARE = pre_tokenizers.Sequence(
    [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Split(Regex(r"[a-h]\d"), "isolated")]
)
VOCABULARY = {"vocab_size": 80, "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 2}
CONFIGS = {
    "gpt2": lambda: transformers.GPT2Config(n_embd=32, n_layer=1, n_head=2, n_positions=64, **VOCABULARY),
    "mamba": lambda: transformers.MambaConfig(
        hidden_size=32, state_size=4, num_hidden_layers=1, **VOCABULARY
    ),
    "gpt1": lambda: transformers.OpenAIGPTConfig(
        n_embd=32, n_layer=1, n_head=2, n_positions=64, **VOCABULARY
    ),
    "mpt": lambda: transformers.MptConfig(d_model=32, n_layers=1, n_heads=2, max_seq_len=48, **VOCABULARY),
}


def make_tokenizer(words, splitter, template="<s> $A", decoder=None, has_unknown=True):
    vocabulary = {word: token for token, word in enumerate([*SPECIAL_TOKENS, *words])}
    core = Tokenizer(models.WordLevel(vocabulary, unk_token="<unk>" if has_unknown else "absent"))
    core.pre_tokenizer = splitter
    core.post_processor = processors.TemplateProcessing(template, special_tokens=[("<s>", 0), ("</s>", 1)])
    if decoder:
        core.decoder = decoder
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", eos_token="</s>", unk_token="<unk>" if has_unknown else None
    )


def save_model(folder, words, splitter, architecture="gpt2", text=None, steps=60, **tokenizer_options):
    """Train a tiny model until it knows GAME by heart, and save it with its tokenizer."""
    tokenizer = make_tokenizer(words, splitter, **tokenizer_options)
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(CONFIGS[architecture]()).eval()
    game_tokens = tokenizer(text or " ".join(GAME), add_special_tokens=False).input_ids
    tokens = torch.tensor([[tokenizer.bos_token_id, *game_tokens, tokenizer.eos_token_id]])
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(steps):
        optimizer.zero_grad()
        model(input_ids=tokens, labels=tokens).loss.backward()
        optimizer.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def connect(folder, rules, **settings):
    return OutsideDreamer.connect(OutsideSettings(model=f"hf:{folder}", **settings), rules, None)


@pytest.mark.parametrize(
    "options",
    [
        {"words": SQUARES, "splitter": BY_SQUARE},
        {"words": SQUARES, "splitter": BY_SQUARE, "template": "<s> $A </s>"},
        {"words": GAME, "splitter": pre_tokenizers.WhitespaceSplit(), "template": "<s> $A </s>"},
        {
            "words": SQUARES,
            "splitter": pre_tokenizers.WhitespaceSplit(),
            "text": " ".join(f"{move[:2]} {move[2:4]} {move[4:]}" for move in GAME),
        },
        {"words": SQUARES, "splitter": BY_SQUARE, "architecture": "mamba"},
        {"words": SQUARES, "splitter": BY_SQUARE, "architecture": "gpt1"},
        {"words": SQUARES, "splitter": BY_SQUARE, "decoder": decoders.Fuse()},
        {"words": [*GAME, "e2e4"], "splitter": pre_tokenizers.WhitespaceSplit(), "decoder": decoders.Fuse()},
        {"words": GAME, "splitter": pre_tokenizers.WhitespaceSplit(), "has_unknown": False},
    ],
    ids=[
        "squares",
        "squares and EOS",
        "moves and EOS",
        "squares apart",
        "recurrent",
        "no cache",
        "squares run together",
        "moves run together",
        "moves and no unknown token",
    ],
)
def test_a_model_that_knows_a_game_plays_it(tmp_path, rules_of, options):
    state = connect(save_model(tmp_path, **options), rules_of("chess")).decode_state(games=2)
    for move in GAME:
        assert [sample.move for sample in greedy_attempts(state, [0, 1])] == [move, move]
        is_promotion = len(move) == 5
        other_move = move[:4] if is_promotion else "h2h3"
        [[probability, other_probability]] = state.score([0], [[move, other_move]], PLAIN)
        assert probability > 0.5 > 10 * other_probability
        state.advance([0, 1], [move, move])


def test_a_model_with_a_token_for_each_move_in_san_plays_its_game(tmp_path, rules_of):
    words = in_san(GAME)
    splitter = pre_tokenizers.WhitespaceSplit()
    folder = save_model(tmp_path, words, splitter, text=" ".join(words), has_unknown=False)
    state = connect(folder, rules_of("chess"), notation="san").decode_state()
    for move in GAME:
        assert greedy_attempts(state, [0])[0].move == move
        assert state.score([0], [[move]], PLAIN)[0][0] > 0.5
        state.advance([0], [move])


def adapt(tokenizer, rules, notation="uci"):
    return TokenizerAdapter("hf:test", tokenizer, Prompter(OutsideSettings(notation=notation), rules))


@pytest.mark.parametrize(
    "options",
    [
        {"splitter": BY_SQUARE},
        {"splitter": BY_SQUARE, "has_unknown": False},
        {"splitter": pre_tokenizers.WhitespaceSplit()},
        {"splitter": pre_tokenizers.Split(Regex(r"[a-h]\d|[qrbn]"), "removed", invert=True)},
    ],
    ids=["an unknown token", "no unknown token", "squares apart", "the rest is dropped"],
)
def test_a_tiny_vocabulary_reads_moves_and_no_fen(rules_of, options):
    adapter = adapt(make_tokenizer(SQUARES, **options), rules_of("chess"))
    assert adapter.can_read(" ".join(GAME))
    assert not adapter.can_read(chess.STARTING_FEN)


def test_a_check_is_another_way_to_write_a_move_only_if_it_is_in_the_moves_token(rules_of):
    words = ["e4", "Bb5", "Bb5+", "+", "#"]

    def ways(splitter, text):
        tokenizer = make_tokenizer(words, splitter, has_unknown=False)
        adapter = adapt(tokenizer, rules_of("chess"), "san")
        return [tokenizer.decode(tokens[1:]) for tokens in adapter.encode_with_move(text)]

    assert ways(pre_tokenizers.WhitespaceSplit(), "e4 Bb5") == ["e4 Bb5", "e4 Bb5+"]
    assert ways(pre_tokenizers.Whitespace(), "e4 Bb5") == ["e4 Bb5"]
    with pytest.raises(DaydreamError, match=r'hf:test cannot read .* cannot write "Nf3"'):
        ways(pre_tokenizers.WhitespaceSplit(), "e4 Nf3")


def test_a_move_whose_token_has_a_sign_of_check_gets_its_probability(tmp_path, rules_of):
    words = ["e4", "d5", "Bb5", "Bb5+", "c6"]
    folder = save_model(tmp_path, words, pre_tokenizers.WhitespaceSplit(), text="e4 d5 Bb5+ c6")
    dreamer = OutsideDreamer.connect(
        OutsideSettings(model=f"hf:{folder}", notation="san"), rules_of("chess"), tmp_path
    )
    [[probability]] = dreamer.decode_state(["e2e4", "d7d5"]).score([0], [["f1b5"]], PLAIN)
    assert probability > 0.9


def test_a_context_length_under_another_name_is_respected(tmp_path, rules_of):
    folder = save_model(tmp_path, SQUARES, BY_SQUARE, architecture="mpt")
    dreamer = connect(folder, rules_of("chess"))
    long_game = ("g1f3", "g8f6", "f3g1", "f6g8") * 20
    [after_whole_game] = greedy_attempts(dreamer.decode_state(long_game), [0])
    [after_its_end] = greedy_attempts(dreamer.decode_state(long_game[-20:]), [0])
    assert after_whole_game.move == after_its_end.move


def test_a_tokenizer_that_loses_the_spaces_between_characters_is_refused(tmp_path, rules_of):
    folder = save_model(tmp_path, [*"abcdefgh12345678q "], pre_tokenizers.Split("", "isolated"), steps=0)
    with pytest.raises(DaydreamError, match='turns "a2a3" into "a 2 a 3"'):
        connect(folder, rules_of("chess"))


def test_a_tokenizer_that_breaks_up_a_move_in_san_is_refused(rules_of):
    with pytest.raises(DaydreamError, match='turns "Nf3" into "N f3"'):
        adapt(make_tokenizer([*SQUARES, "N"], BY_SQUARE), rules_of("chess"), "san")


def test_a_chat_that_keeps_being_cut_off_stops(tmp_path, rules_of):
    folder = save_model(tmp_path, SQUARES, BY_SQUARE)
    (folder / "chat_template.jinja").write_text("<s>{{ messages[0].content }}")
    dreamer = connect(folder, rules_of("chess"), chat=True, template="{moves}", max_tokens=3)
    prompt = dreamer.decode_state().prompt(0)
    [[answer]] = dreamer.backend.answer([Question(prompt, [0])], 0)
    assert answer.failure == "cut_off"
    with pytest.raises(DaydreamError, match="--max-tokens"):
        dreamer.backend.answer([Question(prompt, range(5))], 0)
