"""A random mover that steers for what other games seldom hold: double checks, en passant, and castling
that is barred by a lost right or by an attack."""

import numpy as np

from daydream.game.movegen.generator import attacked, play
from daydream.game.movegen.jit import kernel, wide
from daydream.game.movegen.moves import CASTLES, origin_of, target_of
from daydream.game.movegen.situations import checkers
from daydream.game.movegen.tables import Record

# How much likelier than another move each is.
DOUBLE_CHECK = 3000.0
MASKS_A_CHECK = 25.0
CAPTURE = 0.4
PUSHES_A_PAWN_ON = 4.0
OFFERS_EN_PASSANT = 60.0
CLEARS_A_WING = 5.0
RETURNS_HOME = 15.0
ATTACKS_THE_PATH = 4.0
SPOILS_A_WING = 0.15


@kernel
def _for_castling(t: Record, start: Record, p: Record, after: Record, origin: int, target: int) -> float:
    weight = 1.0
    for right in range(4):
        if not start.rights >> right & 1:
            continue
        king, king_to, rook = wide(t.castles[right, 0]), wide(t.castles[right, 1]), wide(t.castles[right, 2])
        low, high = min(king, rook), max(king, rook)
        at_home = after.board[king] == start.board[king] and after.board[rook] == start.board[rook]
        if right // 2 != p.side:
            passed = (king + king_to) // 2
            if at_home and not after.board[passed] and attacked(t, after, passed, wide(p.side)):
                weight *= ATTACKS_THE_PATH
        elif target in (king, rook) and after.board[target] == start.board[target]:
            weight *= RETURNS_HOME**0.5 if target == king else RETURNS_HOME  # the king has two wings
        elif origin in (king, rook):
            weight *= 0.5
        elif low < target < high:
            weight *= SPOILS_A_WING
        elif low < origin < high and at_home:
            weight *= CLEARS_A_WING
    return weight


@kernel
def _masks_a_check(t: Record, p: Record, side: int) -> bool:
    """Whether a piece of `side` alone stands between one of its riders and the other king."""
    for direction in range(t.directions if p.kings[1 - side] >= 0 else 0):
        at = wide(p.kings[1 - side])
        masked = False
        for distance in range(1, t.army_reach[side, direction] + 1):
            at = wide(t.step[t.opposite[direction], at])
            if at < 0 or (p.board[at] and p.board[at] & 1 != side):
                break
            if p.board[at] and masked:
                if t.capture_reach[p.board[at], direction] >= distance:
                    return True
                break
            masked = masked or p.board[at] != 0
    return False


@kernel
def drill(
    t: Record, start: Record, p: Record, after: np.ndarray, moves: np.ndarray, random: np.random.Generator
) -> int:
    """An index in `moves`. `after` is room for one position."""
    total = 0.0
    chosen = 0
    for index in range(len(moves)):
        move = wide(moves[index])
        after[0] = p
        play(t, after[0], move)
        weight = _for_castling(t, start, p, after[0], origin_of(move), target_of(move))
        if p.board[target_of(move)]:
            weight *= CAPTURE
        behind = target_of(move) + (-2 if p.side else 2) * t.files
        if (
            p.board[origin_of(move)] >> 1 == t.pawn
            and 0 <= behind < t.squares
            and t.double_step[1 - p.side, behind]
        ):
            weight *= PUSHES_A_PAWN_ON  # to where it may take en passant
        if _masks_a_check(t, after[0], 0) or _masks_a_check(t, after[0], 1):
            weight *= MASKS_A_CHECK
        if move & CASTLES:
            weight *= SPOILS_A_WING
        if after[0].en_passant >= 0:
            weight *= OFFERS_EN_PASSANT
        if checkers(t, after[0]) > 1:
            weight *= DOUBLE_CHECK
        total += weight
        if random.random() * total < weight:
            chosen = index
    return chosen
