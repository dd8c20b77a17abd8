"""Positions and moves as the network sees them.

The network always sees the board from the side of the player to move, so Black sees it mirrored from top to
bottom. A *plane* is a value for each square.

A position is a stack of input planes, with a byte for each square. For each piece type there is a plane of
the mover's pieces and then a plane of the opponent's. Ten planes for the rest of the state follow.

A move's *type* is its displacement and its promotion. The policy has a plane for each move type, and so a
logit for each pair of an origin square and a move type. The index of a move's logit is its *action*.
"""

from typing import NamedTuple

import numpy as np

from daydream.game.movegen.jit import bare_kernel, wide
from daydream.game.movegen.moves import origin_of, promotion_of, target_of
from daydream.game.movegen.piece_codes import colour_of, kind_of, kind_of_letter
from daydream.game.movegen.tables import Record
from daydream.game.notation import MAX_FILES, MAX_RANKS
from daydream.game.rules import WHITE, Piece, Rules
from daydream.util.errors import DaydreamError

PLANE_ON = 255  # the byte that the network reads as 1

# The state planes, numbered from the first plane after those of the pieces.
_ON_BOARD_PLANE = 0  # It is on everywhere, so that a convolution can tell the board from its zero padding.
_BLACK_TO_MOVE_PLANE = 1
_FIRST_CASTLING_PLANE = 2  # There are four: the mover's two rights, and then the opponent's.
_EN_PASSANT_PLANE = 6
_REPETITION_PLANE = 7
_HALFMOVE_CLOCK_PLANE = 8
_PLY_PLANE = 9
_STATE_PLANE_COUNT = 10


class PlaneEncoding(NamedTuple):
    """The shapes of the network's input and policy for one rule set."""

    input_plane_count: int
    policy_plane_count: int
    # A move's policy plane, at [MAX_RANKS + ranks up, MAX_FILES + files right, kind of piece promoted to].
    policy_plane_by_move_type: np.ndarray


class _MoveType(NamedTuple):
    """A move without its origin, as the mover sees it."""

    up: int
    right: int
    promotion: int  # the kind of piece promoted to, or 0 for none


def build_encoding(rules: Rules) -> PlaneEncoding:
    """Give a policy plane to every type of move that the rule set's pieces can make on its board."""
    if not rules.backend.is_compiled:
        raise DaydreamError(
            f'AlphaZero needs the move generator, which cannot play and end rule set "{rules.name}". '
            f"`daydream rules {rules.name}` says why. Choose another player or rule set."
        )
    move_types: set[_MoveType] = set()
    for piece in rules.pieces.values():
        move_types |= _move_types_of(rules, piece)
    grid = rules.grid
    on_board = [move for move in move_types if abs(move.up) < grid.ranks and abs(move.right) < grid.files]

    plane_by_move_type = np.zeros((2 * MAX_RANKS, 2 * MAX_FILES, len(rules.pieces) + 1), np.int32)
    for plane, move in enumerate(sorted(on_board)):
        plane_by_move_type[MAX_RANKS + move.up, MAX_FILES + move.right, move.promotion] = plane
    return PlaneEncoding(
        input_plane_count=2 * len(rules.pieces) + _STATE_PLANE_COUNT,
        policy_plane_count=len(on_board),
        policy_plane_by_move_type=plane_by_move_type,
    )


def _move_types_of(rules: Rules, piece: Piece) -> set[_MoveType]:
    """Return every type of move that a piece might make. Some may be too long for the board."""
    displacements = set()  # as (ranks up, files right)
    for vector in piece.vectors or []:
        for steps in range(1, vector.reach + 1):
            displacements.add((vector.up * steps, vector.right * steps))
    promotions = [0]
    if piece.name == "pawn":
        displacements.add((2, 0))  # the double step
        promotions += [kind_of_letter(rules, letter) for letter in rules.promotions]
    elif piece.name == "king" and rules.flag("castling"):
        # The rule set decides where the king lands, so any move along its rank might be a castling.
        files = rules.grid.files
        displacements |= {(0, right) for right in range(-files, files) if right != 0}
    return {_MoveType(up, right, promotion) for up, right in displacements for promotion in promotions}


@bare_kernel
def _from_movers_side(tables: Record, position: Record, square: int) -> int:
    """Return a square as the side to move sees it."""
    if position.side == WHITE:
        return square
    rank = square // tables.files
    file = square % tables.files
    return tables.squares - tables.files * (rank + 1) + file


@bare_kernel
def encode_move(
    tables: Record, position: Record, plane_by_move_type: np.ndarray, policy_plane_count: int, move: int
) -> int:
    """Return a packed move's action, which is the index of its logit in the policy."""
    origin = _from_movers_side(tables, position, origin_of(move))
    target = _from_movers_side(tables, position, target_of(move))
    up = target // tables.files - origin // tables.files
    right = target % tables.files - origin % tables.files
    plane = plane_by_move_type[MAX_RANKS + up, MAX_FILES + right, promotion_of(move)]
    return origin * policy_plane_count + plane


@bare_kernel
def encode_position(tables: Record, position: Record, is_repetition: bool, planes: np.ndarray) -> None:
    """Write a position into `planes`, which is [squares, input planes]."""
    side = wide(position.side)
    state = 2 * tables.kinds  # the index of the first state plane
    for board_square in range(tables.squares):
        square = _from_movers_side(tables, position, board_square)
        for plane in range(state):
            planes[square, plane] = 0
        piece_code = wide(position.board[board_square])
        if piece_code:
            # A piece's code is 2 × kind + colour, and kinds count from 1.
            kind = kind_of(piece_code)
            is_opponents = colour_of(piece_code) ^ side
            planes[square, 2 * (kind - 1) + is_opponents] = PLANE_ON

        planes[square, state + _ON_BOARD_PLANE] = PLANE_ON
        planes[square, state + _BLACK_TO_MOVE_PLANE] = PLANE_ON * side
        for right in range(4):
            # The bits of `rights` stand for K, Q, k and q. Black's own two are therefore two bits further on.
            bit = (right + 2 * side) % 4
            has_right = (position.rights >> bit) & 1
            planes[square, state + _FIRST_CASTLING_PLANE + right] = PLANE_ON * has_right
        planes[square, state + _EN_PASSANT_PLANE] = PLANE_ON if board_square == position.en_passant else 0
        planes[square, state + _REPETITION_PLANE] = PLANE_ON if is_repetition else 0
        planes[square, state + _HALFMOVE_CLOCK_PLANE] = min(2 * position.clock, PLANE_ON)
        planes[square, state + _PLY_PLANE] = min(position.ply, PLANE_ON)
