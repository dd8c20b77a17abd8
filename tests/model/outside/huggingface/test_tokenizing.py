"""Hugging Face models with the tokenizers and architectures that chess models have. Each knows one game."""

import chess
import pytest
import torch
import transformers
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors

from daydream import DaydreamError
from daydream.model.outside.backend import Question
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.protocol import greedy_attempts
from daydream.model.sampling import PLAIN
from daydream.settings import OutsideSettings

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


def save_model(folder, words, splitter, template="<s> $A", architecture="gpt2", text=None, steps=60):
    """Train a tiny model until it knows GAME by heart, and save it with its tokenizer."""
    vocabulary = {word: token for token, word in enumerate([*SPECIAL_TOKENS, *words])}
    core = Tokenizer(models.WordLevel(vocabulary, unk_token="<unk>"))
    core.pre_tokenizer = splitter
    core.post_processor = processors.TemplateProcessing(template, special_tokens=[("<s>", 0), ("</s>", 1)])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", eos_token="</s>", unk_token="<unk>"
    )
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
    ],
    ids=["squares", "squares and EOS", "moves and EOS", "squares apart", "recurrent", "no cache"],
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


def test_a_context_length_under_another_name_is_respected(tmp_path, rules_of):
    folder = save_model(tmp_path, SQUARES, BY_SQUARE, architecture="mpt")
    backend = connect(folder, rules_of("chess")).backend
    long_game = ("g1f3", "g8f6", "f3g1", "f6g8") * 20
    questions = [Question(long_game, [0]), Question(long_game[-20:], [0])]
    [[after_whole_game], [after_its_end]] = backend.answer(questions, 0)
    assert after_whole_game.text == after_its_end.text


def test_a_tokenizer_that_loses_the_spaces_between_characters_is_refused(tmp_path, rules_of):
    folder = save_model(tmp_path, [*"abcdefgh12345678q "], pre_tokenizers.Split("", "isolated"), steps=0)
    with pytest.raises(DaydreamError, match='turns "a2a3" into "a 2 a 3"'):
        connect(folder, rules_of("chess"))


def test_a_chat_that_keeps_being_cut_off_stops(tmp_path, rules_of):
    folder = save_model(tmp_path, SQUARES, BY_SQUARE)
    (folder / "chat_template.jinja").write_text("<s>{{ messages[0].content }}")
    dreamer = connect(folder, rules_of("chess"), chat=True, template="{moves}", max_tokens=3)
    [[answer]] = dreamer.backend.answer([Question((), [0])], 0)
    assert answer.failure == "cut_off"
    with pytest.raises(DaydreamError, match="--max-tokens"):
        dreamer.backend.answer([Question((), range(5))], 0)
