"""Telling which legal moves castle.

UCI does not say. A castling is written as the king's move to its new square, or onto its own rook.
"""

from typing import NamedTuple

from daydream.game.games import Game
from daydream.game.notation import Move

KINGSIDE = 1  # towards the last file
QUEENSIDE = -1  # towards the first file


class Castling(NamedTuple):
    """What a castling move does."""

    side: int  # KINGSIDE or QUEENSIDE
    rook_origin: int
    king_target: int


def castling_of(game: Game, move: Move) -> Castling | None:
    """Return the castling that a legal move makes, or None if it is an ordinary move.

    In some rule sets a king leaps, slides or captures its own pieces, so the move's squares prove nothing.
    The move is therefore played on a copy of the game, and judged by what it does to the board.
    """
    if not _may_be_castling(game, move):
        return None
    grid = game.rules.grid
    before = game.board
    after = game.after(grid.uci(move)).board
    if sorted(after) != sorted(before):  # A castling neither captures nor promotes.
        return None

    rank_start = move.origin - move.origin % grid.files
    others = [square for square in range(rank_start, rank_start + grid.files) if square != move.origin]
    changed = [square for square in others if after[square] != before[square]]
    vacated = [square for square in changed if game.is_own_piece(before[square])]
    rook_origin = vacated[0] if vacated else _rook_that_stays(game, move)
    if rook_origin is None:
        return None
    # The king need not move either, as in some positions of Chess960.
    king_target = next((square for square in changed if after[square] == before[move.origin]), move.origin)
    return Castling(KINGSIDE if rook_origin > move.origin else QUEENSIDE, rook_origin, king_target)


def _may_be_castling(game: Game, move: Move) -> bool:
    """Tell whether a move passes the tests for a castling that need no move to be played."""
    right, up = game.rules.grid.offset(move.origin, move.target)
    if up != 0:
        return False
    castling_rights = game.fen.split()[2]
    return (
        any(map(game.is_own_piece, castling_rights))  # A FEN writes a side's rights in its pieces' case.
        and (abs(right) > 1 or game.is_own_piece(game.board[move.target]))
        and game.board[move.origin].lower() != game.rules.letter("rook")
    )


def _rook_that_stays(game: Game, move: Move) -> int | None:
    """Return the square of a rook that the king castles with, but that already stands where it belongs."""
    board = game.board
    if board[move.origin].lower() != (game.rules.letter("king") or "k"):
        return None
    if game.is_own_piece(board[move.target]):
        square = move.target
    elif move.target > move.origin:
        square = move.target - 1
    else:
        square = move.target + 1
    is_own_rook = game.is_own_piece(board[square]) and board[square].lower() == game.rules.letter("rook")
    return square if is_own_rook else None
