"""A next-move model is taught the next move, and nothing else."""

from collections import Counter
from types import SimpleNamespace

import chess
import numpy as np
import pytest
import torch

import daydream
from daydream import DaydreamError
from daydream.corpus.schema import SCHEMA
from daydream.model.dreamer import Dreamer
from daydream.model.tokenizers import build_tokenizer
from daydream.settings import ModelSettings
from daydream.settings.loading import load_config
from daydream.training.data.dataset import GameDataset
from daydream.training.objectives import next_move
from daydream.training.objectives.next_move import NextMoveBatch, NextMoveObjective, next_move_loss
from daydream.training.trainer import Trainer
from daydream.util.parquet import write_rows
from daydream.util.seeds import stream

GAME = ["e2e4", "e7e5", "g1f3", "b8c6", "f1b5", "a7a6", "b5c6", "d7c6"]
SETTINGS = load_config().tier("regular-nextmove").training.model_copy(update={"steps": 4, "batch": 128})


@pytest.fixture
def corpus(tmp_path):
    row = {"moves": GAME, "result": "*", "origin": "selfplay", "split": "train"}
    write_rows(tmp_path / "corpus.parquet", [row], SCHEMA)
    return tmp_path / "corpus.parquet"


def new_dreamer(rules):
    return Dreamer.new(rules, build_tokenizer("ply", rules), ModelSettings(width=16, heads=2, sight_width=8))


def use_dataset(monkeypatch, draw):
    monkeypatch.setattr(next_move, "open_dataset", lambda *_: SimpleNamespace(draw=draw, close=lambda: None))


def test_the_moves_alone_decide_the_weights(rules_of, corpus, tmp_path, monkeypatch):
    """A second training gets the first one's moves, with no rule set and nothing else of its batches."""
    rules = rules_of("chess")
    dataset = GameDataset(corpus, rules, 160, SETTINGS, tmp_path)
    recorded = []

    def draw_and_record(plies, random):
        games = dataset.draw(plies, random)
        recorded.append((games.moves.copy(), games.lengths.copy(), random.bit_generator.state))
        return games

    def replay(plies, random):
        moves, lengths, random.bit_generator.state = recorded.pop(0)
        return SimpleNamespace(moves=moves, lengths=lengths)

    def train(draw, rules_given):
        use_dataset(monkeypatch, draw)
        dreamer = new_dreamer(rules)
        objective = NextMoveObjective(dreamer.network, corpus, rules_given, SETTINGS, tmp_path)
        with Trainer(dreamer.network, objective, SETTINGS, 1) as trainer:
            assert [list(terms) for _, terms in trainer.steps(0)] == [["next_move"]] * 4
        return dreamer.hash

    assert train(draw_and_record, rules) == train(replay, None) != new_dreamer(rules).hash


def test_the_positions_of_the_loss_are_chosen_evenly_whatever_the_moves(rules_of, tmp_path, monkeypatch):
    network = new_dreamer(rules_of("chess")).network
    settings = SETTINGS.model_copy(update={"focus": 0.25})

    def focuses(moves):
        games = SimpleNamespace(moves=moves, lengths=np.array([32]))
        use_dataset(monkeypatch, lambda *_: games)
        objective = NextMoveObjective(network, None, None, settings, tmp_path)
        return [objective.batch(32, stream(0, "test", batch)).focus.tolist() for batch in range(1000)]

    chosen = focuses(network.tokenizer.encode(GAME * 4))
    assert chosen == focuses(np.ones((32, 3), np.int64))
    assert np.bincount(np.ravel(chosen)) / 1000 == pytest.approx([0.25] * 32, abs=0.05)


def test_the_loss_is_the_log_probability_that_a_user_is_given(rules_of):
    dreamer = new_dreamer(rules_of("chess"))
    moves = [*GAME, "h7a1q"]  # Nothing asks whether a move is legal.
    batch = NextMoveBatch(dreamer.tokenizer.encode(moves), np.array([9]), focus=np.arange(9))
    loss = next_move_loss(dreamer.network, batch)
    probabilities = [dreamer.probabilities(moves[:ply], [move])[0] for ply, move in enumerate(moves)]
    assert loss.item() == pytest.approx(-np.log(probabilities).mean(), rel=1e-4)

    head = dreamer.network.head
    for_labels = [dreamer.network.board_head.occupant, head.danger, head.check]
    assert torch.autograd.grad(loss, for_labels, allow_unused=True) == (None, None, None)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"training": {"boards": 1}}, "taught only the next move. Set training.boards to 0"),
        ({"training": {"legal_mass": 1}}, "Set training.legal_mass to 0"),
        ({"tokenizer": "square"}, "next_move_only comes with family: nextmove"),
    ],
)
def test_a_tier_cannot_call_itself_a_next_move_model_and_be_something_else(changes, cause):
    with pytest.raises(DaydreamError, match=cause):
        load_config({"tiers": {"mine": {"extends": "micro-nextmove", **changes}}})


def test_a_tier_that_changes_family_leaves_the_recipe_behind():
    config = load_config({"tiers": {"mine": {"extends": "micro-nextmove", "family": "board"}}})
    assert (config.tier("micro-nextmove").family, config.tier("mine").family) == ("nextmove", "board")
    assert config.tier("mine").training.boards == config.tier("micro").training.boards > 0


def test_chases_are_legal_games_that_are_rich_in_checks_and_pins(rules_of, corpus, tmp_path):
    rules = rules_of("chess")
    tokenizer = build_tokenizer("ply", rules)

    def met(chases):
        changes = {"rollouts": 0.99, "sparring": 0, "drills": 0, "chases": chases}
        dataset = GameDataset(corpus, rules, 100, SETTINGS.model_copy(update=changes), tmp_path)
        games = dataset.draw(8000, stream(0, "test"))
        found = Counter()
        for moves in np.split(games.moves, np.cumsum(games.lengths)[:-1]):
            board = chess.Board()
            for move in tokenizer.decode(moves.tolist()):
                own_squares = chess.SquareSet(board.occupied_co[board.turn])
                found["check"] += board.is_check()
                found["pin"] += any(board.is_pinned(board.turn, square) for square in own_squares)
                board.push_uci(move)
        return found

    in_random_games = met(0)
    in_chases = met(1)
    assert in_chases["check"] > 2 * in_random_games["check"] > 0
    assert in_chases["pin"] > 1.2 * in_random_games["pin"] > 0


@pytest.mark.slow
def test_a_trained_one_says_what_it_is_and_stores_its_probe_outside_the_weights(built):
    folder = built("micro-nextmove") / "model"
    dreamer = daydream.load(folder)
    assert (dreamer.description.kind, dreamer.description.taught) == ("next-move model", "only the next move")
    assert dreamer.has_beliefs
    assert not dreamer.trained_on_boards
    assert np.shape(dreamer.metadata["slot_probe"]["weight"]) == (dreamer.network.settings.memory, 13)

    # A model that was kept during training has no probe yet, and fits one on first use.
    kept = daydream.load(folder / "checkpoints" / "30")
    before = {name: weight.clone() for name, weight in kept.network.state_dict().items()}
    assert "slot_probe" not in kept.metadata
    assert kept.belief([]).count("/") == 4
    torch.testing.assert_close(kept.network.state_dict(), before, rtol=0, atol=0)
