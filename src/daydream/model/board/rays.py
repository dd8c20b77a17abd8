"""How a square of the sight head looks along the board's lines.

Every square shows a *value* and has an *openness* from 0 to 1. From each square, in each direction:

    seen[square] = value[next] + openness[next] · seen[next]

So a square sees its neighbour, and sees past it as far as the neighbour is open. If the value meant "a rook
stands here" and the openness "this square is empty", then `seen` would say whether a rook is the first piece
in that direction. Both are learned, so nothing here says what is worth seeing or what is in the way.

A CPU runs compiled loops, and other devices run `scan_rays_by_doubling`.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from daydream.game.movegen.jit import bare_kernel
from daydream.model.layers.recurrence import as_arrays

_DOUBLINGS = 4  # A square then sees 16 squares far, which covers every board.


def scan_rays(value: Tensor, openness: Tensor, next_squares: Tensor) -> Tensor:
    """Return what each square sees, as [channels, directions, squares, positions].

    `value` and `openness` are [channels, squares, positions]. `next_squares` holds rows of the table in
    `geometry.py`, of which the first half must lead to lower squares.
    """
    if value.is_cpu:
        return _CompiledRayScan.apply(value.contiguous(), openness.contiguous(), next_squares)
    return scan_rays_by_doubling(value, openness, next_squares)


def scan_rays_by_doubling(value: Tensor, openness: Tensor, next_squares: Tensor) -> Tensor:
    """Compute `scan_rays` in tensor operations for a GPU. Each round doubles how far a square sees."""
    squares = value.shape[1]
    direction = torch.arange(len(next_squares), device=value.device)[:, None]
    # One more square stands for "off the board". It shows nothing, is not open, and leads to itself.
    farthest = F.pad(next_squares, (0, 1), value=squares)  # [directions, squares + 1]: the last square seen
    seen = F.pad(value, (0, 0, 0, 1))[:, farthest]  # [channels, directions, squares + 1, positions]
    clearness = F.pad(openness, (0, 0, 0, 1))[:, farthest]  # the product of the openness of the squares seen
    for _ in range(_DOUBLINGS):
        seen = seen + clearness * seen[:, direction, farthest]
        clearness = clearness * clearness[:, direction, farthest]
        farthest = farthest[direction, farthest]
    return seen[:, :, :squares]


class _CompiledRayScan(torch.autograd.Function):
    """`scan_rays` on a CPU, as one compiled loop forwards and one backwards."""

    @staticmethod
    def forward(ctx: Any, value: Tensor, openness: Tensor, next_squares: Tensor) -> Tensor:
        seen = value.new_empty(len(value), len(next_squares), *value.shape[1:])
        _rays_forward(*as_arrays(next_squares, value, openness, seen))
        ctx.save_for_backward(next_squares, openness, seen)
        return seen

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, None]:
        [grad_seen] = grads
        next_squares, openness, seen = ctx.saved_tensors
        carried = torch.empty_like(openness[0])
        grad_value = torch.zeros_like(openness)
        grad_openness = torch.zeros_like(openness)
        arrays = as_arrays(next_squares, openness, seen, grad_seen, carried, grad_value, grad_openness)
        _rays_backward(*arrays)
        return grad_value, grad_openness, None


@bare_kernel
def _rays_forward(
    next_squares: np.ndarray, value: np.ndarray, openness: np.ndarray, seen: np.ndarray
) -> None:
    """Fill `seen`. Index c is a channel, d a direction and p a position."""
    channels, directions, squares, positions = seen.shape
    for c in range(channels):
        for d in range(directions):
            for i in range(squares):
                # A square's neighbour must be done first. Half of the directions lead to lower squares.
                square = i if 2 * d < directions else squares - 1 - i
                neighbour = next_squares[d, square]
                if neighbour == squares:  # off the board
                    for p in range(positions):
                        seen[c, d, square, p] = 0
                else:
                    here = seen[c, d, square]
                    beyond = seen[c, d, neighbour]
                    for p in range(positions):
                        here[p] = value[c, neighbour, p] + openness[c, neighbour, p] * beyond[p]


@bare_kernel
def _rays_backward(
    next_squares: np.ndarray,
    openness: np.ndarray,
    seen: np.ndarray,
    grad_seen: np.ndarray,
    carried: np.ndarray,
    grad_value: np.ndarray,
    grad_openness: np.ndarray,
) -> None:
    """Add to `grad_value` and `grad_openness`, visiting the squares in the reverse of the forward order.

    `carried` [squares, positions] is scratch space, for the gradient of `seen` as it flows along the lines.
    """
    channels, directions, squares, positions = seen.shape
    for c in range(channels):
        for d in range(directions):
            for square in range(squares):
                for p in range(positions):
                    carried[square, p] = grad_seen[c, d, square, p]
            for i in range(squares):
                square = squares - 1 - i if 2 * d < directions else i
                neighbour = next_squares[d, square]
                if neighbour < squares:
                    grad_here = carried[square]
                    grad_beyond = carried[neighbour]
                    for p in range(positions):
                        grad_value[c, neighbour, p] += grad_here[p]
                        grad_openness[c, neighbour, p] += grad_here[p] * seen[c, d, neighbour, p]
                    for p in range(positions):
                        grad_beyond[p] += grad_here[p] * openness[c, neighbour, p]
