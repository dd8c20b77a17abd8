import json
import shutil
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from scipy.stats import chisquare

import daydream
from daydream import DaydreamError
from daydream.corpus.schema import read_games
from daydream.model.description import describe
from daydream.model.layers.packing import PackedBatch
from daydream.model.sampling import Sampling
from daydream.results.gate import Gate
from daydream.settings import TrainingSettings
from daydream.training.validation import sampled_legal_rates

pytestmark = pytest.mark.slow

OPENING = ["b2b3", "a4a3"]


def every_move(dreamer):
    names = [dreamer.rules.grid.name(square) for square in range(dreamer.rules.grid.squares)]
    return ["".join(parts) for parts in product(names, names, ["", *dreamer.rules.promotions])]


@pytest.mark.parametrize("soft_cap", [None, 2])
def test_every_origin_target_and_promotion_can_be_dreamt(built, soft_cap):
    dreamer = daydream.load(built("micro") / "model")
    chances = dreamer.probabilities(OPENING, every_move(dreamer), soft_cap=soft_cap)
    assert min(chances) > 0
    assert sum(chances) == pytest.approx(1)


@pytest.mark.parametrize(("tier", "n"), [("micro", 20_000), ("micro-gpt", 20_000), ("micro-reference", 3000)])
def test_samples_follow_the_stated_probabilities(built, tier, n):
    dreamer = daydream.load(built(tier) / "model")
    knobs = {"temperature": 0.7, "soft_cap": 6}
    counts = Counter(dreamer.sample(OPENING, n, seed=1, **knobs))
    candidates = [move for move in every_move(dreamer) if len(move) == 4]
    expected = dict(
        zip(candidates, n * np.array(dreamer.probabilities(OPENING, candidates, **knobs)), strict=True)
    )
    common = [move for move in candidates if expected[move] > 8]
    assert len(common) > 5
    seen = [counts[move] for move in common]
    due = [expected[move] for move in common]
    assert chisquare([*seen, n - sum(seen)], [*due, n - sum(due)]).pvalue > 1e-4


@torch.no_grad()
def test_cached_spelling_equals_a_full_pass_for_each_character(built):
    dreamer = daydream.load(built("micro-reference") / "model")
    text = "\nb2b3 a4a3 "
    chance = 1.0
    for letters in [*"b1a3", " \n"]:
        tokens = torch.from_numpy(dreamer.tokenizer.encode(text))
        hidden = dreamer.network.run_layers(tokens, PackedBatch(np.array([len(text)]), tokens.device)).hidden[
            -1
        ]
        chance *= float(dreamer.network.logits(hidden).softmax(0)[dreamer.tokenizer.encode(letters)].sum())
        text += letters
    assert dreamer.probabilities(OPENING, ["b1a3"]) == pytest.approx([chance], rel=1e-4)


@pytest.mark.parametrize("tier", ["micro", "micro-gpt", "micro-reference"])
def test_games_advanced_together_score_as_each_read_alone_even_past_the_context(built, tier):
    dreamer = daydream.load(built(tier) / "model")
    games = [(OPENING * 20)[first:] for first in (0, 1, 2)]
    games[2][3] = "e2e5q"
    candidates = ["a2a3", "b1a3", "e4e5q"]
    state = dreamer.decode_state(games=3)
    for ply in range(36):
        rows = [2, 0] if ply == 20 else range(len(games))
        games = [games[row] for row in rows]
        state.advance(rows, [game[ply] for game in games])
        scored = state.score([1], [candidates], Sampling(1))[0]
        assert scored == pytest.approx(dreamer.probabilities(games[1][: ply + 1], candidates), rel=2e-3)


@pytest.mark.parametrize(
    ("tier", "kind", "taught", "read"),
    [
        ("micro", "board model", "the next move, legal moves and boards", "corpus and generated games"),
        ("micro-gpt", "GPT", "only the next token", "corpus and generated games"),
        ("micro-reference", "GPT", "only the next token", "corpus games"),
    ],
)
def test_the_gate_says_what_kind_of_model_it_judged(built, tier, kind, taught, read):
    gate = json.loads((built(tier) / "gate.json").read_text())
    assert gate["dreamer"] == {"kind": kind, "given": "only moves", "taught": taught, "read": read}
    assert f"It is a {kind}." in Gate(**gate).verdict()
    assert f"with {gate['forced_moves']} forced move" in Gate(**gate).verdict()


def test_a_description_claims_nothing_that_training_lacked(rules_of):
    recipe = TrainingSettings().model_dump()
    unlabelled_rules = replace(rules_of("atomic"), betza_by_piece={})
    on_the_engine = describe("ply", ["recurrence"], {"training": recipe}, unlabelled_rules)
    assert (on_the_engine.taught, on_the_engine.read) == ("the next move", "corpus games")
    without_boards = describe("ply", ["attention"], {"training": recipe | {"boards": 0}}, rules_of("chess"))
    assert (without_boards.kind, without_boards.taught) == (
        "board model",
        "the next move and legal moves",
    )
    assert "GPT" not in describe("character", ["recurrence"], {}, rules_of("chess")).kind


def test_logits_are_centred_then_capped_then_divided():
    weights = np.exp(2 * np.tanh(np.array([-4.0, -1, 5]) / 2) / 0.5)
    assert Sampling(0.5, 2).probabilities(torch.tensor([96.0, 99, 105])) == pytest.approx(
        weights / weights.sum()
    )
    assert Sampling(0).probabilities(torch.tensor([1.0, 3, 2])).tolist() == [0, 1, 0]


@pytest.mark.parametrize("tier", ["micro", "micro-gpt", "micro-reference"])
def test_the_python_interface_on_a_moved_model(built, tier, tmp_path):
    dreamer = daydream.load(shutil.copytree(built(tier) / "model", tmp_path / "mon modèle"))
    assert (
        dreamer.sample(OPENING, n=20, seed=0)
        == dreamer.sample(OPENING, n=20, seed=0)
        != dreamer.sample(OPENING, n=20, seed=1)
    )
    assert dreamer.probabilities(OPENING, ["nonsense!"]) == [0]
    long = OPENING * 30  # past the context, and no legal game: the dreamer has no board to tell it so
    states = dreamer.hidden_states(long)
    assert states.shape == (len(dreamer.network.blocks) + 1, 61, 32)
    np.testing.assert_allclose(states[:, :3], dreamer.hidden_states(OPENING), atol=1e-4)
    assert len(dreamer.sample(long, n=3)) == 3


@torch.no_grad()
def test_a_character_models_states_are_those_that_it_samples_from(built):
    dreamer = daydream.load(built("micro-reference") / "model")
    moves = OPENING * 5
    for ply, state in enumerate(dreamer.hidden_states(moves)[-1]):
        np.testing.assert_allclose(state, dreamer.network.read(moves[:ply]).layers[-1][-1], atol=1e-4)


def test_dreaminess_takes_the_legal_rate_evenly_down_to_almost_nothing(built):
    dreamer = daydream.load(built("micro") / "model")
    games = read_games(built("micro") / "corpus.parquet", "train", 30)
    lucid, half, dreaming = sampled_legal_rates(
        dreamer, games, [dreamer.sampling(dreaminess=d) for d in (0, 0.5, 1)], 40
    )
    assert lucid > 0.3
    assert dreaming < 0.1
    assert half == pytest.approx((lucid + dreaming) / 2, abs=0.1)


@pytest.mark.parametrize(
    "knob",
    [{"temperature": -1}, {"soft_cap": 0}, {"dreaminess": 2}, {"n": -1}, {"temperature": float("nan")}],
)
def test_bad_knobs_are_refused(built, knob):
    with pytest.raises(DaydreamError, match=r"Give|Ask"):
        daydream.load(built("micro") / "model").sample([], **knob)


def test_a_missing_damaged_or_newer_model_is_refused(built, tmp_path):
    with pytest.raises(DaydreamError, match="is not a model"):
        daydream.load(tmp_path)
    model = shutil.copytree(built("micro") / "model", tmp_path / "copy")
    weights = model / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"\1\2\3\4")
    with pytest.raises(DaydreamError, match="damaged"):
        daydream.load(model)
    (model / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(DaydreamError, match="Upgrade"):
        daydream.load(model)


def test_a_request_past_a_limit_is_refused():
    dreamer = daydream.load("micro")
    endless = ["b1a3", "b5c3", "a3b1", "c3b5"] * 5001
    with pytest.raises(DaydreamError, match="0 to 1,000,000 attempts"):
        dreamer.sample([], n=10**9)
    for ask in (dreamer.sample, dreamer.belief, dreamer.hidden_states, lambda game: daydream.boards([game])):
        with pytest.raises(DaydreamError, match="20,004 plies, and the limit is 20,000"):
            ask(endless)
