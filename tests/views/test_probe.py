from dataclasses import replace

import chess
import numpy as np
import pytest

import daydream
from daydream._files import read_json
from daydream._tables import read_rows
from daydream.dream.belief import Probe, legal_as_believed
from daydream.dream.probe import fit_probe
from daydream.dream.regression import Positions, fit, predict
from daydream.game.games import new_game
from daydream.settings import ProbeSettings


def test_the_probe_finds_a_board_planted_in_one_layer_as_mine_and_theirs():
    random = np.random.default_rng(0)
    boards, plies = random.integers(3, size=(1500, 4)).astype(np.uint8), np.arange(1500)
    as_the_mover_sees = np.where(plies[:, None] % 2 == 1, np.array([0, 2, 1])[boards], boards)
    states = random.normal(size=(3, 1500, 16)).astype(np.float32)
    states[1] = 0.1 * states[1] + np.eye(3)[as_the_mover_sees].reshape(1500, 12) @ random.normal(
        size=(12, 16)
    )
    seen, unseen = (Positions(states, plies, boards).rows(rows) for rows in (slice(1000), slice(1000, None)))

    probe = fit(seen, ".Pp", random)
    assert probe.layer == 1
    assert (predict(probe, unseen) == unseen.boards).mean() > 0.99
    assert probe.beliefs(states)[1001].board == "".join(".Pp"[code] for code in boards[1001])

    blind = fit(seen._replace(states=seen.states[::2]), ".Pp", random)
    assert (predict(blind, unseen._replace(states=unseen.states[::2])) == unseen.boards).mean() < 0.4


def test_one_map_reads_every_slot_of_a_memory():
    random = np.random.default_rng(0)
    boards = random.integers(3, size=(600, 5)).astype(np.uint8)
    states = (random.normal(size=(3, 4))[boards] + 0.05 * random.normal(size=(600, 5, 4))).astype(np.float32)[
        None
    ]
    positions = Positions(states, np.arange(600), boards)
    probe = fit(positions.rows(slice(400)), ".Pp", random)
    assert (predict(probe, positions)[400:] == boards[400:]).mean() > 0.99
    assert probe.beliefs(states)[501].board == "".join(".Pp"[code] for code in boards[501])


def test_legal_moves_on_a_believed_board(rules_of):
    game = new_game(rules_of("chess")).extend(["e2e4", "e7e5"])
    without_d2 = game.board[:11] + "." + game.board[12:]
    assert "c1h6" in set(legal_as_believed(game, without_d2)) - set(game.legal)
    assert "d1e1" in legal_as_believed(game, game.board.replace("K", "."))
    atomic = new_game(rules_of("atomic"))
    assert legal_as_believed(atomic, atomic.board) is None


def test_the_report_counts_near_misses_that_python_chess_allows_on_the_believed_board(built, probed):
    tier, folder = built("regular"), probed("regular")
    dreamer, report = daydream.load(tier / "model"), read_json(folder / "probe.json")
    probe = Probe.read(folder / "probe.safetensors", dreamer.hash)
    games = {row["game"]: row["moves"] for row in read_rows(tier / "games.parquet")}
    beliefs = {number: probe.beliefs(dreamer.probed(moves)) for number, moves in games.items()}
    misses, sure, doubtful = [row for row in read_rows(tier / "attempts.parquet") if not row["legal"]], 0, 0
    for miss in misses:
        board = chess.Board()
        for move in games[miss["game"]][: miss["ply"]]:
            board.push_uci(move)
        believed = dreamer.rules.grid.placement(beliefs[miss["game"]][miss["ply"]].board)
        board = chess.Board(f"{believed} {board.fen().split(maxsplit=1)[1]}")
        if board.kings.bit_count() == 2 and board.king(board.turn) is not None:
            sure += miss["move"] in {move.uci() for move in board.legal_moves}
        else:  # the two libraries differ on which of several kings is royal
            doubtful += miss["move"] in {move.uci() for move in board.pseudo_legal_moves}
    assert report["near_misses"]["judged"] == len(misses) > 0
    assert sure <= report["near_misses"]["legal_as_believed"] <= sure + doubtful
    assert report["trained_on_boards"] == dreamer.trained_on_boards
    assert report["reads"] == "memory"
    assert report["accuracy"] != report["untrained_accuracy"]
    assert report["changed_squares"]["majority_accuracy"] < report["majority_accuracy"] < 1


def test_a_character_model_gives_the_same_probe_twice(built, probed, tmp_path):
    tier, first = built("micro-reference"), probed("micro-reference")
    inputs = [tier / file for file in ("model", "corpus.parquet", "attempts.parquet", "games.parquet")]
    fit_probe(*inputs, tmp_path / "probe.safetensors", tmp_path / "probe.json", ProbeSettings(positions=200))
    for name in ("probe.safetensors", "probe.json"):
        assert (tmp_path / name).read_bytes() == (first / name).read_bytes()
    assert read_json(first / "probe.json")["trained_on_boards"] is False


def test_a_probe_that_is_damaged_or_of_another_model_is_refused(tmp_path):
    path, probe = tmp_path / "probe", Probe(0, ".P", np.ones((2, 3, 2, 4), "f4"), np.ones((2, 2, 4), "f4"))
    replace(probe, layer=2).write(path, "one")
    assert Probe.read(path, "one").layer == 2
    with pytest.raises(daydream.DaydreamError, match="another model"):
        Probe.read(path, "two")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(daydream.DaydreamError, match="damaged"):
        Probe.read(path, "one")
