"""What a position is worth to the alpha-beta player, in centipawns. `w` comes from `build_weights`.

Nothing here is tuned to a rule set: a piece's worth follows from how it moves.
"""

import numpy as np

from daydream.game.movegen.jit import bare_kernel, wide
from daydream.game.movegen.tables import CAPTURES, CODES, MOVES, SQUARES, Record

PAWN = 100
_PER_SQUARE, _OPEN = 58, 0.75  # centipawns for a square in reach; the chance that a rider can pass a square
_ADVANCE = np.array([70, 70, 36, 20, 11, 5, 0])  # for a pawn, by its distance from promotion
_MATING_FORCE = 4 * PAWN

WEIGHTS = np.dtype(
    [
        ("force", "i8", CODES),  # a piece's worth: White's in the low half, Black's in the high. No pawns.
        ("worth", "i4", CODES),
        ("per_move", "i4", CODES),
        ("placed", "i2", (CODES, SQUARES)),  # worth and placement, for White
        ("centre", "i4", SQUARES),  # 0 in a corner
        ("file", "i4", SQUARES),
        ("rank", "i4", SQUARES),
        ("span", "i4"),  # files and ranks together
        ("army", "i4"),  # a side's force at the start
    ],
    align=True,
)


def build_weights(t: Record, start: Record) -> Record:
    w: Record = np.zeros(1, WEIGHTS)[0]
    files, squares = int(t["files"]), int(t["squares"])
    ranks, (rank, file) = squares // files, np.divmod(np.arange(squares), files)
    inward = np.minimum(file, files - 1 - file)
    centre = inward + np.minimum(rank, ranks - 1 - rank)
    w["centre"][:squares], w["file"][:squares], w["rank"][:squares] = centre, file, rank
    for code in range(2, 2 * t["kinds"] + 2):
        kind, colour = divmod(code, 2)
        if kind == t["pawn"]:
            goals = rank[t["promotes"][colour, :squares] > 0]
            distance = np.abs(rank[:, None] - goals).min(axis=1, initial=len(_ADVANCE) - 1)
            worth, placement = PAWN, _ADVANCE[distance] + centre * inward // 2
        elif kind != t["king"]:
            worth, placement = max(PAWN // 2, round(_PER_SQUARE * _reach(t, code))), 2 * centre
            w["force"][code], w["per_move"][code] = worth << 32 * colour, np.clip(round(1400 / worth), 1, 5)
        else:
            continue
        w["worth"][code], w["placed"][code, :squares] = worth, (1 - 2 * colour) * (worth + placement)
    force = int(w["force"][start["board"]].sum())
    w["span"], w["army"] = files + ranks, max(force & 0xFFFFFFFF, force >> 32, 1)
    return w


def _reach(t: Record, code: int) -> float:
    """The squares that a piece can expect to reach. Capturing there counts twice as much as moving there."""
    total = 0.0
    for direction, reach, mode in t["strides"][code, : t["stride_count"][code]].tolist():
        at = np.arange(t["squares"])
        for passed in range(reach):
            at = t["step"][direction, at]
            at = at[at >= 0]
            total += (bool(mode & MOVES) + 2 * bool(mode & CAPTURES)) / 3 * _OPEN**passed * len(at)
    return total / int(t["squares"])


@bare_kernel
def _king(w: Record, king: int, other: int, force: int, enemy_force: int) -> int:
    """A king hides from an army and comes out as it thins. With force enough to mate, it joins the hunt."""
    score = w.centre[king] * (8 - 20 * min(enemy_force, w.army) // w.army)
    if enemy_force < _MATING_FORCE <= force - enemy_force + PAWN:
        apart = abs(w.file[king] - w.file[other]) + abs(w.rank[king] - w.rank[other])
        score += 10 * (w.span - apart - w.centre[other]) - 6 * w.centre[king]
    return score


@bare_kernel
def material(t: Record, w: Record, p: Record) -> int:
    """Material and placement, for the side to move. It fades as the move rule nears, to urge progress."""
    score = forces = 0
    for square in range(t.squares):
        score += w.placed[p.board[square], square]
        forces += w.force[p.board[square]]
    white, black, white_king, black_king = (
        forces & 0xFFFFFFFF,
        forces >> 32,
        wide(p.kings[0]),
        wide(p.kings[1]),
    )
    score += _king(w, white_king, black_king, white, black) - _king(w, black_king, white_king, black, white)
    return (-score if p.side else score) * (512 - min(p.clock, 100)) >> 9


@bare_kernel
def mobility(t: Record, w: Record, p: Record) -> int:
    """For the side to move: the empty squares that its pieces reach, less the other side's."""
    score = 0
    for origin in range(t.squares):
        code = p.board[origin]
        if w.per_move[code] == 0:
            continue
        free = 0
        for slot in range(t.stride_count[code]):
            direction, target = t.strides[code, slot, 0], origin
            for _ in range(t.strides[code, slot, 1]):
                target = t.step[direction, target]
                if target < 0 or p.board[target]:
                    break
                free += 1
        score += free * w.per_move[code] * (1 if code & 1 == p.side else -1)
    return score
