"""The nine variants of the AlphaZero study, each on positions that exercise its rule."""

import random

import chess
import pytest

from daydream import DaydreamError
from daydream.game.engine.uci import Engine
from daydream.game.games import GeneratorGame

CASTLES = "r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 0 {}"
PAWNS = "4k3/8/8/6P1/8/2P5/P7/4K3 w - - 0 1"


@pytest.mark.parametrize(
    ("name", "fen", "gained", "lost"),
    [
        ("no-castling", CASTLES.format(30), "", "e1c1 e1g1"),
        ("no-castling-10", CASTLES.format(10), "", "e1c1 e1g1"),
        ("no-castling-10", CASTLES.format(11), "", ""),
        ("pawn-one-square", PAWNS, "", "a2a4"),
        ("semi-torpedo", PAWNS, "c3c5", ""),
        ("torpedo", PAWNS, "c3c5 g5g7", ""),
        ("torpedo", "4k3/8/P5n1/6P1/8/8/8/4K3 w - - 0 1", "a6a8b a6a8n a6a8q a6a8r", ""),
        ("pawn-back", PAWNS, "c3c2 g5g4", ""),
        ("pawn-sideways", PAWNS, "a2b2 c3b3 c3d3 g5f5 g5h5", ""),
        ("pawn-sideways", "4k3/8/8/8/2nP4/8/8/4K3 w - - 0 1", "d4e4", ""),
        ("self-capture", "7k/8/8/8/8/1P6/P7/KR6 w - - 0 1", "a1a2 a1b1 a2b3 b1b3", ""),
        ("self-capture", "7k/8/8/8/8/8/PP6/K6r w - - 0 1", "a1a2 a1b2", ""),
    ],
)
def test_a_variant_differs_from_chess_by_these_moves(rules_of, tiny, name, fen, gained, lost):
    ours = set(GeneratorGame(rules_of(tiny.tier(name).rules), fen).legal)
    classical = {move.uci() for move in chess.Board(fen).legal_moves}
    assert (sorted(ours - classical), sorted(classical - ours)) == (gained.split(), lost.split())


@pytest.mark.parametrize(
    ("name", "fen", "moves"),
    [
        ("torpedo", "4k3/8/3p4/8/4P3/8/8/4K3 w - - 0 1", ["e4e6", "d6e5"]),
        ("semi-torpedo", "4k3/8/8/3p4/8/4P3/8/4K3 w - - 0 1", ["e3e5", "d5e4"]),
    ],
)
def test_a_late_double_step_can_be_taken_en_passant(rules_of, name, fen, moves):
    assert "P" not in GeneratorGame(rules_of(name), fen).extend(moves).board


@pytest.mark.parametrize(
    ("name", "move", "drawn"),
    [
        ("pawn-back", "c3c4", True),
        ("pawn-back", "c3c2", True),
        ("pawn-sideways", "c3d3", True),
        ("pawn-sideways", "c3c4", False),
    ],
)
def test_which_pawn_moves_leave_the_fifty_move_counter_running(rules_of, name, move, drawn):
    game = GeneratorGame(rules_of(name), "4k3/8/8/8/8/2P5/8/4K3 w - - 99 80").extend([move])
    assert game.outcome() == (("fifty_moves", "1/2-1/2") if drawn else None)


def test_giving_stalemate_wins_for_either_side(rules_of):
    rules = rules_of("stalemate-win")
    assert GeneratorGame(rules, "k7/P7/2K5/8/8/8/8/8 w - - 0 1").extend(["c6b6"]).outcome().result == "1-0"
    assert GeneratorGame(rules, "8/8/8/8/8/2k5/p7/K7 b - - 0 1").extend(["c3b3"]).outcome().result == "0-1"


def late_castling(board):
    """Each legal move, with the board that python-chess can make it on."""
    moves = [move for move in board.legal_moves if board.fullmove_number > 10 or not board.is_castling(move)]
    return {move.uci(): board for move in moves}


def self_capture(board):
    moves = {move.uci(): board for move in board.legal_moves}
    for square in chess.SquareSet(board.occupied_co[board.turn] & ~board.kings):
        other = board.copy()
        other.set_piece_at(square, chess.Piece(chess.KNIGHT, not board.turn))
        moves |= {move.uci(): other for move in other.legal_moves if move.to_square == square}
    return moves


@pytest.mark.parametrize(
    ("name", "oracle"), [("no-castling-10", late_castling), ("self-capture", self_capture)]
)
def test_the_rules_that_the_engine_lacks_follow_an_independent_implementation(rules_of, name, oracle):
    """The oracle keeps its own board, so rights, clocks and en passant are checked as well as moves."""
    start = "r3k2r/pPp2ppp/2n5/3pP3/8/5N2/PPP2PpP/R3K2R b KQkq - 0 8"
    choose = random.Random(3)
    unlike_chess = 0
    for _ in range(30):
        game = GeneratorGame(rules_of(name), start)
        board = chess.Board(start)
        while game.legal and len(game.moves) < 14:
            moves = oracle(board)
            assert (game.legal, game.fen) == (sorted(moves), board.fen(en_passant="xfen"))
            unlike_chess += len(moves) != board.legal_moves.count()
            game.push(move := choose.choice(game.legal))
            board = moves[move]
            board.push_uci(move)
    assert unlike_chess > 20


@pytest.mark.parametrize("moves", ["CC", "Z2", "DD", "A0", "HH", "pN", "gD", "nC", "nW"])
@pytest.mark.slow
def test_moves_that_the_engine_drops_are_refused(written_rules, moves):
    fen = "7k/8/8/8/8/8/1PP5/1MP4K w - - 0 1"
    for position in (fen, "7k/8/8/8/8/8/8/1M5K w - - 0 1"):
        definition = {"name": "mine", "base": "chess", "options": {"customPiece1": f"m:{moves}"}}
        with Engine(definition) as engine:
            assert not [move for move in engine.legal_moves(position) if move.startswith("b1")]
    with pytest.raises(DaydreamError, match=f'the engine would ignore "{moves}"'):
        written_rules(f"[mine:chess]\ncustomPiece1 = m:F{moves}\nstartFen = {fen}\n")
