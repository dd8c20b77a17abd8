from itertools import product

import numpy as np
import pytest
import torch
from transformers import MistralConfig, MistralForCausalLM

import daydream
from daydream import DaydreamError
from daydream.publishing.mistral import mistral_config, mistral_weights
from daydream.settings.loading import load_config
from daydream.training.objectives.gpt import next_token_loss

GAME = ["b2b3", "a4a3", "b3c4", "a3a2", "c4d5q"] * 4  # longer than the tiny tier's window


@pytest.fixture(scope="module")
def dreamer(built):
    return daydream.load(built("micro-gpt") / "model")


@pytest.fixture(scope="module")
def peer(dreamer):
    model = MistralForCausalLM(MistralConfig(**mistral_config(dreamer.network)))
    model.load_state_dict(mistral_weights(dreamer.network))
    return model.eval().requires_grad_(False)


def tokens_of(dreamer, moves):
    return torch.tensor([[dreamer.tokenizer.START, *dreamer.tokenizer.encode(moves)]])


@pytest.mark.parametrize("plies", [0, 4, 19])
def test_transformers_gives_the_same_probability_with_no_custom_code(dreamer, peer, plies):
    tokens = tokens_of(dreamer, GAME[: plies + 1])
    probabilities = peer(tokens).logits[0].softmax(1)
    expected = probabilities[-3, tokens[0, -2]] * probabilities[-2, tokens[0, -1]]
    assert dreamer.probabilities(GAME[:plies], [GAME[plies]]) == pytest.approx([float(expected)], rel=1e-3)


@torch.no_grad()
def test_the_loss_is_transformers_next_token_loss_game_by_game(dreamer, peer):
    games = [GAME, GAME[1:4]]
    plies = np.array([len(game) for game in games])
    theirs = [
        float(peer(tokens, labels=tokens).loss) for tokens in (tokens_of(dreamer, game) for game in games)
    ]
    ours = next_token_loss(dreamer.network, dreamer.tokenizer.plies.encode([*games[0], *games[1]]), plies)
    assert float(ours) == pytest.approx(np.average(theirs, weights=plies), rel=1e-4)


def test_nothing_is_masked_so_an_attempt_may_be_no_move_at_all(dreamer):
    tokens = range(len(dreamer.tokenizer.vocabulary))
    attempts = sorted({dreamer.tokenizer.decode_attempt(*pair) for pair in product(tokens, tokens)})
    assert {"", "a2", "a2…", "a2a3…", "a2a3", "a2a2q"} <= set(attempts)
    probabilities = dreamer.probabilities(GAME[:2], attempts)
    assert min(probabilities) > 0
    assert sum(probabilities) == pytest.approx(1)
    assert set(dreamer.sample(GAME[:2], 500, soft_cap=0.1, seed=0)) <= set(attempts)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"training": {"boards": 1}}, "only the next token. Set training.boards to 0"),
        ({"model": {"layers": ["recurrence"]}}, "only attention"),
    ],
)
def test_a_gpt_cannot_be_taught_the_board(change, message):
    with pytest.raises(DaydreamError, match=message):
        load_config({"tiers": {"micro-gpt": change}})
