"""The warnings about a start position."""

import chess
import pytest

from daydream.balance.review import review_start
from daydream.balance.start_checks import find_losing_first_moves
from daydream.balance.start_pieces import StartingPieces
from daydream.game.engine.uci import Engine

pytestmark = pytest.mark.slow

LADDER_MATE = "7k/8/8/8/8/8/R7/1R2K3 w - - 0 1"


def review(rules):
    with Engine(rules.definition) as engine:
        return review_start(rules, engine)


@pytest.mark.parametrize("name", ["chess", "gardner", "self-capture", "atomic", "antichess", "horde"])
def test_sound_games_get_no_warning(rules_of, name):
    assert review(rules_of(name)).warnings == []


@pytest.mark.parametrize("options", [{}, {"daydream.selfCapture": "true"}])
def test_a_forced_mate_is_played_out_by_whoever_knows_the_rules(invent, options):
    found = review(invent("chess", startFen=LADDER_MATE, **options))
    board = chess.Board(LADDER_MATE)
    for move in found.forced_win.moves:
        board.push_uci(move)
    assert board.is_checkmate()
    assert found.warnings[0] == f"White can force mate in 2 moves: {' '.join(found.forced_win.moves)}."


def test_a_mate_that_white_cannot_escape_is_blacks(invent):
    found = review(invent("chess", startFen="1r2k3/r7/8/8/8/8/8/7K w - - 0 1"))
    assert found.warnings[0].startswith("Black can force mate in ")


def test_the_first_moves_that_lose_are_those_that_python_chess_finds(invent):
    fen = "3r2k1/5ppp/8/8/8/8/5PPP/R5K1 w - - 0 1"
    board = chess.Board(fen)
    expected = set()
    for first in list(board.legal_moves):
        board.push(first)
        for reply in list(board.legal_moves):
            board.push(reply)
            if board.is_checkmate():
                expected.add((first.uci(), reply.uci()))
            board.pop()
        board.pop()
    rules = invent("chess", startFen=fen)
    with Engine(rules.definition) as engine:
        assert {tuple(loss.moves) for loss in find_losing_first_moves(rules, engine)} == expected
    assert (
        review(rules).warnings[0].startswith(f"{len(expected)} first moves lose at once: a1a2 d8d1 is mate;")
    )


def test_a_loss_by_another_goal_is_not_called_mate(invent):
    found = review(invent("kingofthehill", startFen="8/8/4k3/8/8/8/7P/K7 w - - 0 1"))
    assert found.warnings[0].startswith("Black can force a win in 1 move")
    assert found.warnings[1].startswith("5 first moves lose at once")
    assert "mate" not in " ".join(found.warnings)


def test_undefended_pieces_are_those_that_python_chess_finds(invent):
    fen = "nrbkqbrn/pppppppp/8/8/8/8/PPPPPPPP/NRBKQBRN w - - 0 1"
    board = chess.Board(fen)
    expected = [
        square
        for square, piece in sorted(board.piece_map().items())
        if piece.piece_type != chess.KING and not board.attackers(piece.color, square)
    ]
    rules = invent("chess", startFen=fen)
    with Engine(rules.definition) as engine:
        loose = StartingPieces(rules, engine).find_undefended()
    assert [piece.square for piece in loose] == expected
    assert {chess.square_name(piece.square) for piece in loose if piece.is_exposed} == {
        "a2",
        "h2",
        "a7",
        "h7",
    }


def test_capablancas_known_flaw_is_named_with_its_threat(rules_of):
    (warning,) = review(rules_of("capablanca")).warnings
    assert "Black's pawn on i7 (d2d3 threatens c1i7)" in warning


def test_a_piece_that_walls_shut_in_is_named_and_one_behind_pawns_is_not(invent):
    found = review(invent("chess", startFen="rnbqkbnr/pppppppp/8/8/8/8/P*P*PPPP/RNBQKBNR w KQkq - 0 1"))
    assert found.warnings[-1].startswith("Cannot move")
    assert found.warnings[-1].endswith(": White's bishop on c1.")
