"""The sum of products from which the sight head scores every pair of an origin and a target.

It has a term for each of R *units*:

    score[origin, target] = Σ by_origin[r, origin] · by_target[r, target] · by_pair[origin, r, target]

One unit can thus mean "a pawn stands on the origin, an enemy on the target, and the step is diagonal".

A CPU runs compiled loops, and other devices run `score_pairs_in_torch`. In the shapes, P is positions and S
squares.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from daydream.game.movegen.jit import bare_kernel
from daydream.model.layers.recurrence import as_arrays

UNITS_PER_PASS = 4  # The forward loop adds this many units at once, so R must be a multiple of it.
POSITIONS_PER_BLOCK = 8  # The loops finish this many positions at a time, whose inputs fit a CPU's cache.
# The backward pass skips an origin whose gradient is below this share of the batch's largest. Most squares
# are soon known to hold no piece that can move, and then have nothing to teach.
NEGLIGIBLE_GRADIENT = 1e-5


def score_pairs(by_origin: Tensor, by_target: Tensor, by_pair: Tensor) -> Tensor:
    """Return the scores [P, S, S]. `by_origin` and `by_target` are [P, R, S], and `by_pair` is [S, R, S]."""
    if by_origin.is_cpu:
        return _CompiledPairScores.apply(by_origin.contiguous(), by_target.contiguous(), by_pair.contiguous())
    return score_pairs_in_torch(by_origin, by_target, by_pair)


def score_pairs_in_torch(by_origin: Tensor, by_target: Tensor, by_pair: Tensor) -> Tensor:
    """Compute `score_pairs` in tensor operations for a GPU."""
    products = by_origin.mT[..., None] * by_target[:, None] * by_pair  # [P, S, R, S]
    return products.sum(2, dtype=torch.float32)


class _CompiledPairScores(torch.autograd.Function):
    """`score_pairs` on a CPU, which never stores the products [P, S, R, S]."""

    @staticmethod
    def forward(ctx: Any, by_origin: Tensor, by_target: Tensor, by_pair: Tensor) -> Tensor:
        positions, units, squares = by_origin.shape
        assert units % UNITS_PER_PASS == 0
        scores = by_origin.new_empty(positions, squares, squares)
        _pairs_forward(*as_arrays(by_origin, by_target, by_pair, scores))
        ctx.save_for_backward(by_origin, by_target, by_pair)
        return scores

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, ...]:
        [grad_scores] = grads
        sizes = torch.linalg.vector_norm(grad_scores, dim=2)  # [P, S]
        is_skipped = sizes < NEGLIGIBLE_GRADIENT * sizes.max()
        grad_inputs = [torch.zeros_like(tensor) for tensor in ctx.saved_tensors]
        _pairs_backward(*as_arrays(*ctx.saved_tensors, is_skipped, grad_scores, *grad_inputs))
        return tuple(grad_inputs)


@bare_kernel
def _pairs_forward(
    by_origin: np.ndarray, by_target: np.ndarray, by_pair: np.ndarray, scores: np.ndarray
) -> None:
    """Fill `scores`. Index p is a position, o an origin, t a target and r a unit."""
    positions, units, squares = by_origin.shape
    for first in range(0, positions, POSITIONS_PER_BLOCK):
        for o in range(squares):
            for p in range(first, min(positions, first + POSITIONS_PER_BLOCK)):
                row = scores[p, o]
                for t in range(squares):
                    row[t] = 0
                for r in range(0, units, UNITS_PER_PASS):
                    # Locals let the compiler see that writing to `row` does not change these.
                    origin_0 = by_origin[p, r, o]
                    origin_1 = by_origin[p, r + 1, o]
                    origin_2 = by_origin[p, r + 2, o]
                    origin_3 = by_origin[p, r + 3, o]
                    target = by_target[p, r : r + UNITS_PER_PASS]
                    pair = by_pair[o, r : r + UNITS_PER_PASS]
                    for t in range(squares):
                        row[t] += (
                            origin_0 * target[0, t] * pair[0, t]
                            + origin_1 * target[1, t] * pair[1, t]
                            + origin_2 * target[2, t] * pair[2, t]
                            + origin_3 * target[3, t] * pair[3, t]
                        )


@bare_kernel
def _pairs_backward(
    by_origin: np.ndarray,
    by_target: np.ndarray,
    by_pair: np.ndarray,
    is_skipped: np.ndarray,
    grad_scores: np.ndarray,
    grad_by_origin: np.ndarray,
    grad_by_target: np.ndarray,
    grad_by_pair: np.ndarray,
) -> None:
    """Fill the last three arrays, which start as zeros. The indices are those of `_pairs_forward`."""
    positions, units, squares = by_origin.shape
    for first in range(0, positions, POSITIONS_PER_BLOCK):
        for o in range(squares):
            for p in range(first, min(positions, first + POSITIONS_PER_BLOCK)):
                if is_skipped[p, o]:
                    continue
                grad_row = grad_scores[p, o]
                for r in range(units):
                    target = by_target[p, r]
                    pair = by_pair[o, r]
                    total = np.float32(0)
                    for t in range(squares):
                        total += grad_row[t] * target[t] * pair[t]
                    grad_by_origin[p, r, o] = total

                    origin = by_origin[p, r, o]
                    grad_target = grad_by_target[p, r]
                    grad_pair = grad_by_pair[o, r]
                    for t in range(squares):
                        grad = origin * grad_row[t]
                        grad_target[t] += grad * pair[t]
                        grad_pair[t] += grad * target[t]
