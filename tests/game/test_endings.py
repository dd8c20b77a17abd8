"""Every ending is the engine's. The oracles are pyffish's own functions, and python-chess."""

import random

import chess.variant
import pyffish
import pytest

from daydream.game.engine.xboard import XBoardClient
from daydream.game.games import new_game
from daydream.game.rules import Backend
from daydream.game.variants.agreement import find_ending_disagreement

SHUFFLE = ["g1f3", "g8f6", "f3g1", "f6g8"] * 2
FOOLS_MATE = ["f2f3", "e7e5", "g2g4", "d8h4"]


@pytest.mark.parametrize(
    ("name", "fen", "moves", "outcome"),
    [
        ("armageddon", None, SHUFFLE, ("repetition", "0-1")),
        ("armageddon", "7k/8/6K1/5Q2/8/8/8/8 w - - 0 1", ["f5f7"], ("stalemate", "0-1")),
        ("armageddon", "7k/8/8/8/8/8/8/K7 w - - 99 80", ["a1a2"], ("fifty_moves", "0-1")),
        ("misere", None, FOOLS_MATE, ("checkmate", "1-0")),
        ("3check", None, FOOLS_MATE, ("checkmate", "0-1")),
        ("3check", "7k/8/8/8/8/8/8/KR6 w - - 1+3 0 1", ["b1b8"], ("variant_end", "1-0")),
        ("shatranj", "7k/6r1/8/8/8/8/8/KR6 w - - 139 80", ["b1b2"], ("fifty_moves", "1/2-1/2")),
        ("shatranj", "7k/8/8/8/8/8/1r6/KR6 w - - 0 1", ["b1b2", "h8h7"], ("variant_end", "1-0")),
        ("makruk", "7k/8/8/8/8/8/8/KR6 w - 32 32 80", ["b1b2"], ("variant_end", "1/2-1/2")),
        ("atomic", None, ["g1f3", "a7a6", "f3e5", "a6a5", "e5f7"], ("variant_end", "1-0")),
        ("atomic", "k7/p7/8/8/8/8/8/1R4RK w - - 0 1", ["g1g8"], ("checkmate", "1-0")),
        ("antichess", "8/8/8/8/8/8/r7/R7 w - - 0 1", ["a1a2"], ("variant_end", "0-1")),
        ("antichess", "8/8/8/p7/8/P7/8/8 w - - 0 1", ["a3a4"], ("stalemate", "0-1")),
        # Perpetual check loses, on a board whose ranks the referee numbers from 0.
        (
            "xiangqi",
            "3k5/R8/9/9/9/9/9/9/9/5K3 w - - 0 1",
            ["a9a10", "d10d9", "a10a9", "d9d10"] * 2,
            ("repetition", "0-1"),
        ),
        ("janggi", None, ["e2e2", "e9e9"], ("variant_end", "0-1")),
    ],
)
@pytest.mark.slow
def test_a_game_ends_by_its_own_rules_and_no_sooner(rules_of, name, fen, moves, outcome):
    game = new_game(rules_of(name), fen=fen)
    for move in moves:
        assert game.outcome() is None
        game.push(move)
    assert game.outcome() == outcome


@pytest.mark.parametrize(
    ("name", "fen"),
    [("shatranj", "7k/6r1/8/8/8/8/8/KR6 w - - 99 80"), ("makruk", "7k/r7/p7/8/8/P7/8/KR6 w - - 199 180")],
)
def test_chess_s_move_limit_is_not_imposed(rules_of, name, fen):
    assert new_game(rules_of(name), fen=fen).extend(["b1b2"]).outcome() is None


@pytest.mark.parametrize(("value", "result"), [("loss", "0-1"), ("win", "1-0")])
@pytest.mark.slow
def test_a_repetition_can_be_decisive(written_rules, value, result):
    rules = written_rules(f"[mine:chess]\nnFoldValue = {value}")
    assert rules.backend is Backend.MIXED
    assert new_game(rules).extend(SHUFFLE).outcome() == ("repetition", result)


@pytest.mark.parametrize("name", ["kingofthehill", "3check", "atomic", "antichess", "horde", "racingkings"])
def test_random_games_end_as_python_chess_has_it(rules_of, name):
    choose = random.Random(5).choice
    ended = 0
    for _ in range(4):
        game = new_game(rules_of(name))
        board = chess.variant.find_variant(name)()
        while not (outcome := game.outcome()) and len(game.moves) < 250:
            assert game.legal == sorted(move.uci() for move in board.legal_moves)
            game.push(choose(game.legal))
            board.push_uci(game.moves[-1])
        if outcome and not game.legal:
            assert outcome.result == board.result()
            ended += 1
    assert ended


def test_a_count_runs_out_on_the_ply_that_the_library_names(rules_of):
    fen = "7k/8/8/8/8/8/1m6/KRR5 w - - 0 1"
    choose = random.Random(1).choice
    game = new_game(rules_of("makruk"), fen=fen).extend(["b1b2"])
    while not game.outcome():
        assert not pyffish.is_optional_game_end("makruk", fen, game.moves)[0]
        game.push(choose(game.legal))
    assert pyffish.is_optional_game_end("makruk", fen, game.moves) == (True, 0)
    assert len(game.moves) < 20


@pytest.mark.parametrize(
    "option",
    [
        "nFoldValue = loss",
        "nFoldRule = 4",
        "nFoldRule = 2",
        "nMoveRule = 70",
        "stalemateValue = win",
        "checkmateValue = draw",
    ],
)
@pytest.mark.slow
def test_the_agreement_check_reaches_each_ending(rules_of, written_rules, option):
    with XBoardClient(written_rules(f"[mine:chess]\n{option}").definition) as referee:
        assert "differently" in find_ending_disagreement(rules_of("chess"), referee)


def test_a_verdict_owes_nothing_to_the_games_before_it(rules_of):
    with XBoardClient(rules_of("kingofthehill").definition) as referee:
        for file in "abcdefgh" * 2:
            fen = f"8/8/4k3/8/8/8/{ord(file) - 97 or ''}P{104 - ord(file) or ''}/K7 w - - 0 1"
            for first in ("a1b1", f"{file}2{file}3"):
                assert referee.result(fen, [first]) is None
                assert referee.result(fen, [first, "e6d5"]) == "0-1"


def test_a_new_game_is_not_taken_for_a_pass_in_the_last(rules_of):
    with XBoardClient(rules_of("janggi").definition) as referee:
        start = referee.start_fen
        for fen in (start, start.replace(" 0 1", " 0 2")):
            assert referee.result(start, ["e2e2"]) is None
            assert referee.result(fen, ["a4b4"]) is None


def test_games_that_take_turns_end_as_they_do_alone(rules_of):
    choose = random.Random(0).choice
    games = [(new_game(rules_of("3check")), chess.variant.ThreeCheckBoard()) for _ in range(6)]
    while going := [(game, board) for game, board in games if not board.is_game_over() and board.ply() < 120]:
        for game, board in going:
            assert game.outcome() is None
            game.push(choose(game.legal))
            board.push_uci(game.moves[-1])
    ended = [(game.outcome().result, board.result()) for game, board in games if board.is_game_over()]
    assert ended
    assert all(ours == theirs for ours, theirs in ended)
