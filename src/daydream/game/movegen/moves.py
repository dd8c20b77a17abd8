"""A move packed into one integer, as compiled code holds it.

From the lowest byte up it holds the origin square, the target square and the kind of piece promoted to.
These functions take an integer or an array of them, and work both in Python and inside a kernel.
"""

from typing import TypeVar

import numpy as np
from numba.extending import register_jitable

Packed = TypeVar("Packed", int, np.ndarray)

CASTLES = 1 << 24  # the flag that marks a castling


@register_jitable
def pack_move(origin: int, target: int, promotion: int) -> int:
    """`promotion` is a kind of piece, or 0 for none."""
    return origin | target << 8 | promotion << 16


@register_jitable
def origin_of(move: Packed) -> Packed:
    return move & 255


@register_jitable
def target_of(move: Packed) -> Packed:
    return move >> 8 & 255


@register_jitable
def promotion_of(move: Packed) -> Packed:
    return move >> 16 & 255
