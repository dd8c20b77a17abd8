"""A tiny model is trained in each form that chess models have, and Daydream must agree with `Oracle` on it.

docs/small-models.md gives the figures that these tests print with `-s` and SMALL_MODEL_GAMES=100.
"""

import os
import re
from functools import cache
from typing import NamedTuple

import chess
import numpy as np
import pytest
import torch
import transformers
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors

import daydream
from daydream import DaydreamError
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.outside.huggingface.inspection import InspectedDreamer
from daydream.model.outside.huggingface.loading import has_plain_kv_cache
from daydream.model.protocol import greedy_attempts
from daydream.model.sampling import PLAIN
from daydream.settings import OutsideSettings

from support.small_models import (
    CHESS_GPT_CHARACTERS,
    REFERENCE_CHARACTERS,
    NanoGPT,
    Oracle,
    assert_same_legal_rate,
    board_after,
    chess_gpt_prompt,
    chess_gpt_text,
    habitual_games,
    reference_prompt,
    save_nanogpt,
    train,
)

pytestmark = pytest.mark.slow

GAMES = int(os.environ.get("SMALL_MODEL_GAMES", "10"))
CONTEXT = 64
LONGEST_PROMPT = CONTEXT - 16  # Daydream leaves room for a reply of 16 tokens.
FORMS = ["Chess-GPT", "reference", "squares", "moves", "Mamba"]


class TrainedModel(NamedTuple):
    name: str
    notation: str
    oracle: Oracle


def train_chess_gpt(folder):
    """Train as Chess-GPT was trained, on rows of games that each begin at the start of a game."""
    characters = list(CHESS_GPT_CHARACTERS)
    text = "".join(chess_gpt_text(game) for game in habitual_games())
    tokens = [characters.index(character) for character in text]
    starts = [match.start() for match in re.finditer(";", text)]
    network = NanoGPT(len(characters), block_size=CONTEXT)
    optimizer = train(network.parameters(), network, tokens, starts, CONTEXT, steps=300)
    weights = {f"_orig_mod.{name}": weight for name, weight in network.state_dict().items()}
    save_nanogpt(folder, network, characters, model=weights, optimizer=optimizer.state_dict())

    def prompt_of(moves):
        return [characters.index(character) for character in chess_gpt_prompt(moves)]

    oracle = Oracle(network, characters, prompt_of, LONGEST_PROMPT, is_san=True)
    return TrainedModel(f"nanogpt:{folder}", "pgn-compact", oracle)


def train_reference(folder, rope="halves"):
    """Train as the reference was trained, on random windows of a text with a game on each line."""
    characters = list(REFERENCE_CHARACTERS)
    text = "".join(" ".join(game) + "\n" for game in habitual_games())
    tokens = [characters.index(character) for character in text]
    network = NanoGPT(len(characters), rope, block_size=CONTEXT)
    optimizer = train(network.parameters(), network, tokens, range(len(tokens)), CONTEXT, steps=300)
    save_nanogpt(folder, network, characters, optimizer=optimizer.state_dict())

    def prompt_of(moves):
        return [characters.index(character) for character in reference_prompt(moves)]

    return TrainedModel(f"nanogpt:{folder}", "uci", Oracle(network, characters, prompt_of, LONGEST_PROMPT))


def train_hugging_face(folder, by_square, is_recurrent=False):
    """Train a model that has a token for each square or for each move, and none for a space."""
    games = habitual_games()
    if by_square:
        word_pattern = r"[a-h]\d|[qrbn]"
        words = ["<s>", "</s>", "<unk>", *chess.SQUARE_NAMES, *"qrbn"]
    else:
        word_pattern = r"\w+"
        words = ["<s>", "</s>", "<unk>", *sorted({move for game in games for move in game})]
    token_by_word = {word: token for token, word in enumerate(words)}

    def prompt_of(moves):
        return [0, *(token_by_word.get(word, 2) for word in re.findall(word_pattern, " ".join(moves)))]

    tokens = [token for game in games for token in [*prompt_of(game), 1]]
    starts = [index for index, token in enumerate(tokens) if token == 0]
    vocabulary = {"vocab_size": len(words), "bos_token_id": 0, "eos_token_id": 1}
    if is_recurrent:
        config = transformers.MambaConfig(hidden_size=32, state_size=2, num_hidden_layers=1, **vocabulary)
    else:
        config = transformers.GPT2Config(n_embd=32, n_layer=1, n_head=2, n_positions=CONTEXT, **vocabulary)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()

    def logits_of(tokens):
        return model(input_ids=tokens, use_cache=False).logits

    train(model.parameters(), logits_of, tokens, starts, length=24, steps=150)
    model.save_pretrained(folder)
    core = Tokenizer(models.WordLevel(token_by_word, unk_token="<unk>"))
    core.pre_tokenizer = pre_tokenizers.Split(Regex(word_pattern), "removed", invert=True)
    core.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", eos_token="</s>", unk_token="<unk>"
    ).save_pretrained(folder)

    # For the oracle a special token ends the game, and a space comes before each square or move.
    texts = ["\n", "\n", "\n", *(word if len(word) == 1 else f" {word}" for word in words[3:])]
    longest_prompt = 10_000 if is_recurrent else LONGEST_PROMPT
    oracle = Oracle(logits_of, texts, prompt_of, longest_prompt, by_square=by_square)
    return TrainedModel(f"hf:{folder}", "uci", oracle)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    trainers = {
        "Chess-GPT": train_chess_gpt,
        "reference": train_reference,
        "reference with RoPE on neighbours": lambda folder: train_reference(folder, "neighbours"),
        "squares": lambda folder: train_hugging_face(folder, by_square=True),
        "moves": lambda folder: train_hugging_face(folder, by_square=False),
        "Mamba": lambda folder: train_hugging_face(folder, by_square=True, is_recurrent=True),
    }

    @cache
    def model_in(form):
        torch.manual_seed(0)
        return trainers[form](tmp_path_factory.mktemp("model"))

    return model_in


def connect(model, rules):
    return OutsideDreamer.connect(OutsideSettings(model=model.name, notation=model.notation), rules, None)


@pytest.mark.parametrize("form", FORMS)
def test_the_legal_rate_is_the_oracles(trained, form, tmp_path):
    model = trained(form)
    gate = daydream.examine(model.name, tmp_path, notation=model.notation, games=GAMES, only="gate")
    assert_same_legal_rate(gate, tmp_path, model.oracle)


@pytest.mark.parametrize("form", [*FORMS, "reference with RoPE on neighbours"])
def test_greedy_moves_and_probabilities_are_the_oracles(trained, form, rules_of):
    """The games run side by side. They outgrow the contexts that are counted in characters or squares."""
    model = trained(form)
    oracle = model.oracle
    dreamer = connect(model, rules_of("chess"))
    assert has_plain_kv_cache(dreamer.backend.model) == (form != "Mamba")
    games = habitual_games(count=3, seed=1)
    rows = range(len(games))
    state = dreamer.decode_state(games=len(games))
    legal_count = 0
    probabilities = []
    expected_probabilities = []
    for ply in range(32):
        next_moves = [game[ply] for game in games]
        samples = greedy_attempts(state, rows)
        scores = state.score(rows, [[move] for move in next_moves], PLAIN)
        for game, sample, [score] in zip(games, samples, scores, strict=True):
            [text] = oracle.attempts(game[:ply], 1, temperature=0)
            assert sample.written.text == text
            if legal_move := oracle.legal_move(board_after(game[:ply]), text):
                assert sample.move == legal_move
                legal_count += 1
            probabilities.append(score)
            expected_probabilities.append(oracle.probability(game[:ply], game[ply]))
        state.advance(rows, next_moves)
    assert probabilities == pytest.approx(expected_probabilities, rel=1e-3, abs=0)
    assert legal_count >= 10
    gaps = np.abs(np.subtract(probabilities, expected_probabilities)) / np.maximum(
        expected_probabilities, 1e-99
    )
    print(f"{legal_count} of {len(gaps)} greedy moves are legal. Probabilities differ by {gaps.max():.0e}.")


@pytest.mark.parametrize("form", ["Chess-GPT", "reference"])
def test_a_checkpoints_layers_can_be_read(trained, form, rules_of):
    model = trained(form)
    dreamer = connect(model, rules_of("chess"))
    moves = ["e2e4", "e7e5"]
    inspected = InspectedDreamer(dreamer.rules, dreamer.settings, dreamer.backend)
    [last_layer] = inspected.activations([moves])[inspected.layer_names[-1]]  # [plies + 1, width]
    network = model.oracle.logits_of
    logits = network.lm_head(network.transformer.ln_f(torch.from_numpy(last_layer)))
    for ply in range(len(moves) + 1):
        expected = network(torch.tensor([model.oracle.prompt_of(moves[:ply])]))[0, -1]
        torch.testing.assert_close(logits[ply], expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("characters", "line", "notation"),
    [(CHESS_GPT_CHARACTERS, ";1.e4", "pgn-compact"), (REFERENCE_CHARACTERS, "\ne2e4 ", "uci")],
    ids=["Chess-GPT", "reference"],
)
def test_the_next_games_first_move_is_no_answer(tmp_path, rules_of, characters, line, notation):
    torch.manual_seed(0)
    network = NanoGPT(len(characters))
    tokens = [characters.index(character) for character in line * 30]
    train(network.parameters(), network, tokens, range(0, len(tokens), len(line)), length=20, steps=60)
    settings = OutsideSettings(
        model=f"nanogpt:{save_nanogpt(tmp_path, network, characters)}", notation=notation
    )
    state = OutsideDreamer.connect(settings, rules_of("chess"), None).decode_state()
    assert greedy_attempts(state, [0])[0].move == "e2e4"
    state.advance([0], ["e2e4"])
    [sample] = greedy_attempts(state, [0])
    assert sample.move == ""
    assert sample.failure is None


def test_a_notation_that_a_checkpoint_cannot_read_is_named(trained, tmp_path):
    with pytest.raises(DaydreamError, match=r'nanogpt:.* cannot write "1\."\. Give the notation'):
        daydream.examine(trained("reference").name, tmp_path, notation="pgn", games=1, only="gate")
