"""Which legal moves castle. UCI does not say: the king may go to its new square, or onto its rook."""

from typing import NamedTuple

from daydream.game.games import Game
from daydream.game.notation import Move


class Castling(NamedTuple):
    wing: int  # 1 towards the last file, -1 towards the first
    rook: int  # where the rook stood
    landing: int  # where the king ends


def castling_of(game: Game, move: Move) -> Castling | None:
    """For a legal move. Kings may leap, slide or take their own pieces, so it is told by what it does."""
    grid, before = game.rules.grid, game.board
    is_own = str.isupper if game.white_to_move else str.islower
    right, up = grid.offset(move.origin, move.target)
    if up or not any(map(is_own, game.fen.split()[2])) or not (abs(right) > 1 or is_own(before[move.target])):
        return None
    if before[move.origin].lower() == game.rules.letter("rook"):
        return None
    after = game.copy().extend([grid.uci(move)]).board
    if sorted(after) != sorted(before):
        return None
    first = move.origin - move.origin % grid.files
    rank = [square for square in range(first, first + grid.files) if square != move.origin]
    vacated = [square for square in rank if is_own(before[square]) and after[square] != before[square]]
    arrived = [square for square in rank if after[square] == before[move.origin] != before[square]]
    # A rook that already stands beside the king's new square stays there.
    beside = move.target if is_own(before[move.target]) else move.target - (1 if right > 0 else -1)
    stays = is_own(before[beside]) and before[beside].lower() == game.rules.letter("rook")
    if not vacated and not (stays and before[move.origin].lower() == (game.rules.letter("king") or "k")):
        return None
    rook = vacated[0] if vacated else beside
    return Castling(1 if rook > move.origin else -1, rook, arrived[0] if arrived else move.origin)
