"""Labels and fresh games from the engine, against python-chess's variants."""

import chess.variant
import numpy as np
import pytest

from daydream.corpus.schema import SCHEMA
from daydream.game.movegen.piece_codes import symbols_by_code
from daydream.pipeline.plans.model import label_shards
from daydream.pipeline.request import BuildRequest
from daydream.settings import EngineSettings, LabelsSettings, TrainingSettings
from daydream.settings.loading import load_config
from daydream.training.data.engine_dataset import EngineDataset, open_dataset
from daydream.training.data.engine_labels import write_label_shard
from daydream.training.objectives.board_labels import NO_PIECE, look_up_labels, look_up_moved_pieces
from daydream.util.parquet import read_rows, write_rows

SETTINGS = LabelsSettings(max_plies=70)
OPENINGS = {"atomic": ["g1f3", "f7f6", "f3e5", "f6e5"], "antichess": ["e2e3", "b7b5", "f1b5"]}


def shard(rules, folder, games):
    row = {"moves": OPENINGS[rules.name], "result": "*", "origin": "selfplay", "split": "train"}
    write_rows(folder / "corpus.parquet", [row], SCHEMA)
    out = folder / f"{games.start}-{games.stop}.parquet"
    write_label_shard(rules, folder / "corpus.parquet", out, games, SETTINGS, EngineSettings())
    return out


@pytest.mark.parametrize("name", OPENINGS)
def test_a_batch_has_the_labels_that_python_chess_gives(rules_of, tmp_path, name):
    rules = rules_of(name)
    dataset = EngineDataset([shard(rules, tmp_path, range(8))], rules, 70, TrainingSettings(sparring=0.85))
    games = dataset.draw(500, np.random.default_rng(0))
    labels = look_up_labels(games.shard_rows, dataset)
    moved = look_up_moved_pieces(games.shard_rows, games.lengths, dataset)
    contents = symbols_by_code(rules)[1:]
    suffixes = ["", *rules.promotions]
    assert (games.lengths.sum(), games.from_corpus.sum()) == (500, 25)
    row = 0
    for length in games.lengths:
        board = chess.variant.find_variant(name)()
        for ply in range(length):
            squares = [str(board.piece_at(square) or ".") for square in chess.SQUARES]
            assert [contents[code] for code in labels.boards[row]] == squares
            assert moved[row] == (contents.index(squares[board.peek().to_square]) if ply else NO_PIECE)
            labelled = labels.legal_moves[row][labels.is_move[row]]
            found = [rules.grid.name(a) + rules.grid.name(b) + suffixes[token] for a, b, token in labelled]
            assert sorted(found) == sorted(move.uci() for move in board.legal_moves)
            origin, target, promotion = games.moves[row]
            step = rules.grid.name(origin) + rules.grid.name(target)
            board.push_uci(step + suffixes[promotion])
            row += 1


def test_a_game_does_not_depend_on_its_shard(rules_of, tmp_path):
    rules = rules_of("atomic")
    whole = read_rows(shard(rules, tmp_path, range(5)))
    assert whole == read_rows(shard(rules, tmp_path, range(2))) + read_rows(
        shard(rules, tmp_path, range(2, 5))
    )
    assert [row["style"] for row in whole] == ["rollout", "corpus", *["sparring"] * 3, "rollout"]


def test_training_makes_the_labels_that_no_plan_foresaw(rules_of, tmp_path):
    rules = rules_of("atomic")
    shard(rules, tmp_path, range(1))
    settings = TrainingSettings(steps=5, batch=64)
    dataset = open_dataset(tmp_path / "corpus.parquet", [], rules, 32, settings, tmp_path)
    assert dataset.draw(64, np.random.default_rng(0)).lengths.sum() == 64


@pytest.mark.parametrize(
    ("rules", "jobs"),
    [("atomic", 3), ("close", 3), ("kingofthehill", 0), ("grand-12x10", 0), ("with-zebra", 0)],
)
def test_shards_are_planned_only_where_the_engine_may_be_needed(tmp_path, monkeypatch, rules, jobs):
    (tmp_path / "config").mkdir()
    fen = "rnqkbbnr/pppppppp/8/8/8/8/PPPPPPPP/RNQKBBNR w KQkq - 0 1"
    (tmp_path / "config" / "variants.ini").write_text(f"[close:chess]\nstartFen = {fen}")
    monkeypatch.chdir(tmp_path)
    config = load_config({"tiers": {"mine": {"rules": rules, "labels": {"games": 25, "shard_games": 10}}}})
    assert len(label_shards(BuildRequest(config), type("Wildcards", (), {"tier": "mine"}))) == jobs
