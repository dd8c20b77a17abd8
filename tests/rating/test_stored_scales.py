"""The scales of a format 2 calibration."""

import chess
import numpy as np
import pytest

from daydream.rating.analysis.schema import AnalysisMethod, as_table, turn_row
from daydream.rating.turns import Turns


def test_a_position_earns_nothing_without_a_choice(stored):
    values = np.repeat([[0.0], [2.5], [-2.5]], 4, axis=1)
    forced = Turns(values, np.ones(3, int), np.zeros(3, int), np.arange(3), np.array([16, 60, 119]))
    assert stored("calibration-format-2.json").scales["values"].score(forced) == pytest.approx([0, 0, 0])


def test_the_kinds_of_move_agree_with_python_chess(games):
    rows = []
    expected = []
    for number, moves in enumerate(games):
        board = chess.Board()
        for ply, played in enumerate(moves):
            if ply >= 16 and board.legal_moves.count() > 1:
                place = {"game": number, "ply": ply, "fen": board.fen(), "played": played, "repeats": 0}
                follows = bool(rows) and rows[-1]["ply"] == ply - 1
                rows.append(turn_row(place, {move.uci(): [0] for move in board.legal_moves}))
                expected += [kinds(board, move, follows) for move in board.legal_moves]
            board.push_uci(played)
    found = Turns.of(as_table(rows), AnalysisMethod("any", 1), kinds=True).kinds
    for name in expected[0]:
        assert found[name].tolist() == [one[name] for one in expected], name
        assert found[name].any()


def kinds(board, move, follows):
    mover = board.piece_type_at(move.from_square)
    taken = board.piece_type_at(move.to_square)
    hit = chess.SquareSet()
    for pawn in board.pieces(chess.PAWN, not board.turn):
        hit |= board.attacks(pawn)
    threatened = chess.SquareSet(chess.BB_PAWN_ATTACKS[board.turn][move.to_square])
    threatened &= board.occupied_co[not board.turn] & ~board.pawns & ~board.kings
    rank = chess.square_rank(move.to_square)
    return {
        "knight": mover == chess.KNIGHT,
        "capture": taken is not None,
        "takes_its_like": taken == mover,
        "takes_last_mover": follows and move.to_square == board.peek().to_square,
        "from_enemy_king": chess.square_distance(move.to_square, board.king(not board.turn)),
        "target_rank": rank if board.turn else 7 - rank,
        "castling": board.is_castling(move),
        "into_pawn_attack": move.to_square in hit,
        "out_of_pawn_attack": mover != chess.PAWN and move.from_square in hit,
        "pawn_threat": mover == chess.PAWN and not board.is_capture(move) and bool(threatened),
    }
