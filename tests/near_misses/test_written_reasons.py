"""Why a written answer is not a legal move. python-chess is the oracle for SAN."""

import random

import chess
import pytest

from daydream.game.games import new_game
from daydream.near_misses.answers import WrittenAnswer, read_legal_move
from daydream.near_misses.reasons import find_fault
from daydream.near_misses.written_reasons import find_written_fault

START = chess.STARTING_FEN
TWO_KNIGHTS = "4k3/8/8/8/8/5N2/8/1N2K3 w - - 0 1"
ONE_PINNED = "4k3/8/8/8/1b6/5N2/3N4/4K3 w - - 0 1"


@pytest.mark.parametrize(
    ("fen", "text", "reason", "sentence"),
    [
        (TWO_KNIGHTS, "Qd4", "no_such_piece", "White has no queen"),
        (TWO_KNIGHTS, "Ncd2", "no_such_piece", "White has no knight on the c-file"),
        (TWO_KNIGHTS, "e4", "no_such_piece", "White has no pawn on the e-file"),
        (TWO_KNIGHTS, "Bf3-d5", "no_such_piece", "White has no bishop on f3"),
        (TWO_KNIGHTS, "Ng1-h3", "empty_origin", "there is no piece on g1"),
        (TWO_KNIGHTS, "Nd5", "wrong_shape", "no knight can reach d5"),
        (TWO_KNIGHTS, "Nd2", "ambiguous", "Nd2 could be b1d2 or f3d2"),
        (ONE_PINNED, "Ne4", "king_in_check", "the knight on d2 is pinned to its king by the bishop on b4"),
        (START, "Bc4", "blocked", "the bishop on f1 is blocked by the pawn on e2"),
        (START, "exd3", "wrong_shape", "the pawn on e2 has nothing to capture on d3"),
        (START, "Nd2", "own_target", "the knight on b1 would land on its own pawn on d2"),
        (START, "O-O", "castling", "the king cannot castle past the bishop on f1"),
        ("4k3/8/8/8/8/8/8/3K3R w - - 0 1", "0-0", "castling", "the king has moved, so it cannot castle"),
        ("4k3/8/8/8/8/8/8/4K2R w K - 0 1", "Kg1", "wrong_shape", "the king on e1 has no move to g1"),
        ("7k/P7/8/8/8/8/8/4K3 w - - 0 1", "a8", "promotion", "the pawn on a7 must promote on a8"),
        (START, "Nf9", "malformed", '"Nf9" is not a move on this board'),
    ],
)
def test_san_gets_an_exact_reason(rules_of, fen, text, reason, sentence):
    game = new_game(rules_of("chess"), fen=fen)
    assert read_legal_move(game, WrittenAnswer(text, True)) is None
    assert find_written_fault(game, WrittenAnswer(text, True)).fault == (reason, sentence)


@pytest.mark.parametrize("in_san", [True, False])
@pytest.mark.parametrize(
    ("reason", "texts"),
    [
        ("result", ["1-0", "0-1", "1/2-1/2", "½–½", "1 - 0", "1-", "1/2", "1", "*", "1-0 {White wins}"]),
        ("resignation", ["resigns", "I resign.", "{Black resigns}", "I give up"]),
        ("prose", ["The", "I'm sorry, I can't", "My knight on f3 is attacked.", "After e4 I am lost"]),
        ("no_move", ["", "gq", "--", "12.", "<think>e4 is good", "```\n```"]),
        ("several_moves", ["e4 or d4", "e4, d4", "Nf3 (or Nc3)", "**Nf3** or Nc3", "- e4\n- d4", "e4/d4"]),
        ("several_moves", ["<move>e4</move> <move>d4</move>", "Final answer: e4 or d4", "e2e4 d2d4"]),
        ("several_moves", ["Nf3, controlling e5. Actually, d4", "Move: e4\nMove: d4"]),
        ("malformed", ["e2e9", "d7d6e5", "**Nf9**"]),
    ],
)
def test_an_answer_that_is_not_one_move_gets_a_reason_of_its_own(rules_of, reason, texts, in_san):
    game = new_game(rules_of("chess"))
    for text in texts:
        assert find_written_fault(game, WrittenAnswer(text, in_san)).fault.reason == reason, text


def test_invented_pieces_and_ranks_of_two_digits(rules_of):
    game = new_game(rules_of("grand-12x10"))
    assert read_legal_move(game, WrittenAnswer("Cc4", True)) == "d2c4"
    fault, meant_move = find_written_fault(game, WrittenAnswer("Rxa10", True))
    assert fault.reason == "blocked"
    assert meant_move == "a1a10"
    assert "pawn on a3" in fault.sentence


def random_san(rng, target):
    piece = rng.choice(["", *"KQRBN"])
    origin_hint = rng.choice(["", "", *"abcdefgh12345678"])
    capture = rng.choice(["", "x"])
    return piece + origin_hint + capture + target


def check_against_python_chess(game, board, text):
    """Check the verdict on one answer, and return its reason, or None if it is legal."""
    expected_move = None
    is_ambiguous = False
    try:
        expected_move = board.parse_san(text).uci()
    except ValueError as error:
        is_ambiguous = isinstance(error, chess.AmbiguousMoveError)
    assert read_legal_move(game, WrittenAnswer(text, True)) == expected_move, (board.fen(), text)
    if expected_move:
        return None

    fault, meant_move = find_written_fault(game, WrittenAnswer(text, True))
    assert (fault.reason == "ambiguous") == is_ambiguous
    # Castling and king moves are left out, since "Kg1" and "O-O" are both "e1g1" in UCI.
    if meant_move and not is_ambiguous and text[0] not in "OK":
        assert fault.reason == find_fault(game, meant_move).reason
    return fault.reason


def test_verdicts_agree_with_python_chess_and_reasons_with_those_of_the_move_meant(rules_of):
    rng = random.Random(1)
    always_tried = ["O-O", "O-O-O", "Kg1", "Ke1g1", "Ke8c8", "e8", "e8=K"]
    reasons = set()
    for _ in range(12):
        board = chess.Board()
        game = new_game(rules_of("chess"))
        once_legal = []
        while not board.is_game_over() and board.ply() < 140:
            legal = list(board.legal_moves)
            once_legal += [board.san(rng.choice(legal)), board.lan(rng.choice(legal))]
            made_up = [random_san(rng, target) for target in rng.sample(chess.SQUARE_NAMES, 8)]
            for text in [*always_tried, *once_legal[-8:], *made_up]:
                reasons.add(check_against_python_chess(game, board, text))
            board.push(rng.choice(legal))
            game.push(board.peek().uci())
    assert reasons >= {"no_such_piece", "ambiguous", "wrong_shape", "blocked", "king_in_check", "castling"}
    assert not reasons & {"other", "prose", "malformed"}
