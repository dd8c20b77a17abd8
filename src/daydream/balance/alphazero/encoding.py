"""Positions and moves as the network sees them: from the mover's side of the board."""

from typing import NamedTuple

import numpy as np

from daydream.game.movegen.jit import bare_kernel, wide
from daydream.game.movegen.moves import origin_of, promotion_of, target_of
from daydream.game.movegen.tables import Record, kind_of
from daydream.game.notation import MAX_FILES, MAX_RANKS
from daydream.game.rules import Rules
from daydream.util.errors import DaydreamError

# After the pieces: the board itself, colour, four castling rights, en passant, repetition, clock and ply.
_STATE_PLANES = 10
ON = 255


class Encoding(NamedTuple):
    inputs: int  # planes that describe a position
    outputs: int  # planes of the policy, which has a logit for each plane and origin
    planes: np.ndarray  # a move's plane, by ranks up, files right (both offset to be positive) and promotion


def build_encoding(rules: Rules) -> Encoding:
    if not rules.backend.is_compiled:
        raise DaydreamError(
            f'AlphaZero needs the move generator, which cannot play and end rule set "{rules.name}". '
            f"`daydream rules {rules.name}` says why. Choose another player or rule set."
        )
    grid, moves = rules.grid, set()
    for piece in rules.pieces.values():
        steps = {(s.up * n, s.right * n) for s in piece.strides or [] for n in range(1, s.reach + 1)}
        promotions = [""]
        if piece.name == "pawn":
            steps, promotions = steps | {(2, 0)}, ["", *rules.promotions]
        elif piece.name == "king" and rules.flag("castling"):
            steps |= {(0, right) for right in range(-grid.files, grid.files) if right}
        moves |= {(up, right, kind_of(rules, letter)) for up, right in steps for letter in promotions}
    fitting = sorted(move for move in moves if abs(move[0]) < grid.ranks and abs(move[1]) < grid.files)
    planes = np.zeros((2 * MAX_RANKS, 2 * MAX_FILES, len(rules.pieces) + 1), np.int32)
    for plane, (up, right, kind) in enumerate(fitting):
        planes[MAX_RANKS + up, MAX_FILES + right, kind] = plane
    return Encoding(2 * len(rules.pieces) + _STATE_PLANES, len(fitting), planes)


@bare_kernel
def _seen(t: Record, p: Record, square: int) -> int:
    """Black sees the board in a mirror."""
    return t.squares - t.files * (square // t.files + 1) + square % t.files if p.side else square


@bare_kernel
def action(t: Record, p: Record, planes: np.ndarray, outputs: int, move: int) -> int:
    """A move's place in the policy."""
    origin, target = _seen(t, p, origin_of(move)), _seen(t, p, target_of(move))
    up, right = target // t.files - origin // t.files, target % t.files - origin % t.files
    return origin * outputs + planes[MAX_RANKS + up, MAX_FILES + right, promotion_of(move)]


@bare_kernel
def encode(t: Record, p: Record, repeated: bool, out: np.ndarray) -> None:
    """Fill `out`, which is bytes by square and plane."""
    state, side = 2 * t.kinds, wide(p.side)
    for square in range(t.squares):
        at, code = _seen(t, p, square), wide(p.board[square])
        for plane in range(state):
            out[at, plane] = 0
        if code:
            out[at, (code ^ side) - 2] = ON
        out[at, state], out[at, state + 1] = ON, ON * side
        for right in range(4):
            out[at, state + 2 + right] = ON * (p.rights >> (right ^ 2 * side) & 1)
        out[at, state + 6], out[at, state + 7] = ON * (square == p.en_passant), ON * repeated
        out[at, state + 8], out[at, state + 9] = min(2 * p.clock, ON), min(p.ply, ON)
