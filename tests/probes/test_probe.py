from dataclasses import replace
from types import SimpleNamespace

import chess
import numpy as np
import pytest

import daydream
from daydream.game.games import new_game
from daydream.game.replay import boards_of
from daydream.near_misses.false_memories import legal_as_believed
from daydream.probes.belief import Probe
from daydream.probes.linear_probe import ProbeExamples, choose_best_layer, fit_linear_probe, predict_boards
from daydream.probes.positions import ProbePositions, encode_boards
from daydream.probes.probing import _predict_with_one_map, fit_probe
from daydream.probes.scores import accuracy_by_piece, accuracy_by_ply, accuracy_by_square, score_boards
from daydream.probes.study import ProbeStudy
from daydream.settings import ProbeSettings
from daydream.util.files import read_json
from daydream.util.parquet import read_rows

pytestmark = pytest.mark.slow


def test_the_probe_finds_a_board_planted_in_one_layer_as_mine_and_theirs():
    random = np.random.default_rng(0)
    boards = random.integers(3, size=(1500, 4)).astype(np.uint8)
    plies = np.arange(1500)
    as_the_mover_sees = np.where(plies[:, None] % 2 == 1, np.array([0, 2, 1])[boards], boards)
    states = random.normal(size=(3, 1500, 16)).astype(np.float32)
    states[1] = 0.1 * states[1] + np.eye(3)[as_the_mover_sees].reshape(1500, 12) @ random.normal(
        size=(12, 16)
    )
    layers = [ProbeExamples(own, plies, boards) for own in states]
    assert choose_best_layer(layers, ".Pp") == 1
    probe, blind = (fit_linear_probe(layers[layer].select(slice(1000)), ".Pp", random) for layer in (1, 2))
    assert (predict_boards(probe, layers[1])[1000:] == boards[1000:]).mean() > 0.99
    assert probe.beliefs(states[1])[1001].board == "".join(".Pp"[code] for code in boards[1001])
    assert (predict_boards(blind, layers[2])[1000:] == boards[1000:]).mean() < 0.4

    # One map for both sides reads it only if it may say "mine" and "theirs".
    study = ProbeStudy(SimpleNamespace(symbols=".Pp"), None, 0)
    absolute, relative = (
        (_predict_with_one_map(study, layers[1].select(slice(1000)), layers[1], each) == boards)[1000:].mean()
        for each in (False, True)
    )
    assert absolute < 0.72 < 0.99 < relative

    # Taking a piece's direction away takes that piece off that square.
    mine = layers[1].select((boards[:, 2] == 1) & (plies % 2 == 0))
    moved = mine._replace(activations=mine.activations - 6 * probe.direction(0, "P", 2))
    assert (predict_boards(probe, moved)[:, 2] != 1).all()


def test_one_map_reads_every_slot_of_a_memory():
    random = np.random.default_rng(0)
    boards = random.integers(3, size=(600, 5)).astype(np.uint8)
    states = (random.normal(size=(3, 4))[boards] + 0.05 * random.normal(size=(600, 5, 4))).astype(np.float32)
    examples = ProbeExamples(states, np.arange(600), boards)
    probe = fit_linear_probe(examples.select(slice(400)), ".Pp", random)
    assert (predict_boards(probe, examples)[400:] == boards[400:]).mean() > 0.99
    assert probe.beliefs(states)[501].board == "".join(".Pp"[code] for code in boards[501])


def test_scores_of_a_reader_that_never_sees_a_move(rules_of):
    rules = rules_of("chess")
    moves = (["g1f3", "g8f6", "f3g1", "f6g8"] * 3)[:10]
    boards = encode_boards(rules, boards_of(rules, moves))
    plies = np.array([1, 4, 10])
    positions = ProbePositions(rules, [moves] * 3, np.arange(3), plies, boards[plies])
    found = {
        "all": dict(score_boards(positions, boards[0])),
        "by_square": accuracy_by_square(positions, boards[0]),
        "by_piece": accuracy_by_piece(positions, boards[0]),
        "by_ply": accuracy_by_ply(positions, boards[0]),
    }
    rates = {table: {name: share.rate for name, share in own.items()} for table, own in found.items()}
    assert rates["all"] == {"squares": 186 / 192, "changed_squares": 0, "whole_board": 1 / 3}
    assert [rates["by_square"][name] for name in ("g1", "f6", "a1")] == [1 / 3, 2 / 3, 1]
    assert [rates["by_piece"][symbol] for symbol in "NnQ"] == [4 / 6, 5 / 6, 1]
    assert rates["by_ply"] == {"0-9": 126 / 128, "10-19": 60 / 64}


def test_legal_moves_on_a_believed_board(rules_of):
    game = new_game(rules_of("chess")).extend(["e2e4", "e7e5"])
    without_d2 = game.board[:11] + "." + game.board[12:]
    assert "c1h6" in set(legal_as_believed(game, without_d2)) - set(game.legal)
    assert "d1e1" in legal_as_believed(game, game.board.replace("K", "."))
    atomic = new_game(rules_of("atomic"))
    assert legal_as_believed(atomic, atomic.board) is None


def test_the_report_counts_near_misses_that_python_chess_allows_on_the_believed_board(built, probed):
    tier = built("regular")
    folder = probed("regular")
    dreamer = daydream.load(tier / "model")
    report = read_json(folder / "probe.json")
    games = {row["game"]: row["moves"] for row in read_rows(tier / "games.parquet")}
    misses = [row for row in read_rows(tier / "attempts.parquet") if not row["legal"]]
    sure = 0
    doubtful = 0
    for miss in misses:
        board = chess.Board()
        for move in games[miss["game"]][: miss["ply"]]:
            board.push_uci(move)
        believed = dreamer.belief(games[miss["game"]][: miss["ply"]])
        board = chess.Board(f"{believed} {board.fen().split(maxsplit=1)[1]}")
        if board.kings.bit_count() == 2 and board.king(board.turn) is not None:
            sure += miss["move"] in {move.uci() for move in board.legal_moves}
        else:  # the two libraries differ on which of several kings is royal
            doubtful += miss["move"] in {move.uci() for move in board.pseudo_legal_moves}
    assert report["near_misses"]["judged"] == len(misses) > 0
    assert sure <= report["near_misses"]["legal_as_believed"] <= sure + doubtful
    assert report["trained_on_boards"] == dreamer.trained_on_boards
    assert report["reads"] == "memory"
    assert (
        list(report["trained"]["layers"])
        == list(report["untrained"]["layers"])
        == ["layer.0", "layer.1", "layer.2", "memory"]
    )
    assert report["trained"]["layers"]["memory"]["squares"]["rate"] == report["accuracy"]
    assert report["accuracy"] != report["untrained_accuracy"]
    assert report["changed_squares"]["majority_accuracy"] < report["majority_accuracy"] < 1


def test_a_character_model_gives_the_same_probe_twice(built, probed, tmp_path):
    tier = built("micro-reference")
    first = probed("micro-reference")
    inputs = [tier / file for file in ("model", "corpus.parquet", "attempts.parquet", "games.parquet")]
    fit_probe(*inputs, tmp_path / "probe.safetensors", tmp_path / "probe.json", ProbeSettings(positions=200))
    for name in ("probe.safetensors", "probe.json"):
        assert (tmp_path / name).read_bytes() == (first / name).read_bytes()
    assert read_json(first / "probe.json")["trained_on_boards"] is False


def test_a_probe_that_is_damaged_or_of_another_model_is_refused(tmp_path):
    path = tmp_path / "probe"
    probe = Probe(0, ".P", np.ones((2, 3, 2, 4), "f4"), np.ones((2, 2, 4), "f4"))
    replace(probe, layer=2).write(path, "one")
    assert Probe.read(path, "one").layer == 2
    with pytest.raises(daydream.DaydreamError, match="another model"):
        Probe.read(path, "two")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(daydream.DaydreamError, match="damaged"):
        Probe.read(path, "one")
