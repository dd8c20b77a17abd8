"""Marks down each move whose line passes through squares that are not open.

    score[origin, target] += sensitivity[origin] · Σ log_openness[square], over the squares between the two

The sum is far below 0 if any square blocks the line, and it is 0 if no square lies between. The sensitivity
is learned, so a piece that jumps can ignore what is in its way.

A CPU runs compiled loops, and other devices multiply by a matrix. In the shapes, P is positions and S
squares.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daydream.game.movegen.jit import kernel
from daydream.game.notation import Grid
from daydream.model.board import geometry
from daydream.model.layers.recurrence import as_arrays


class Blocking(nn.Module):
    """Adds the term above to the scores of all pairs. It has tables of the board's lines, and no weights."""

    squares_between: Tensor  # [S, S, longest line]
    # [pairs with a square between them, 3]: the origin, the target, and the last square before the target.
    # Shorter lines come first, so that a line's sum can build on that of the line to its last square.
    lines: Tensor

    def __init__(self, grid: Grid) -> None:
        super().__init__()
        between = geometry.squares_between(grid)
        counts = (between < grid.squares).sum(2)  # [S, S]
        origins, targets = counts.nonzero(as_tuple=True)
        lengths = counts[origins, targets]
        lines = torch.stack([origins, targets, between[origins, targets, lengths - 1]], 1)
        self.register_buffer("squares_between", between, persistent=False)
        self.register_buffer("lines", lines[lengths.argsort(stable=True)], persistent=False)

    def forward(self, scores: Tensor, log_openness: Tensor, sensitivity: Tensor) -> Tensor:
        """Return `scores` [P, S, S] with the term added, perhaps in place. The other two are [P, S]."""
        if scores.is_cpu:
            return _CompiledBlocking.apply(scores, log_openness, sensitivity, self.lines)
        return self.in_torch(scores, log_openness, sensitivity)

    def in_torch(self, scores: Tensor, log_openness: Tensor, sensitivity: Tensor) -> Tensor:
        """Compute `forward` in tensor operations for a GPU."""
        squares = log_openness.shape[1]
        every_square = torch.arange(squares, device=scores.device)
        lies_between = (self.squares_between[..., None] == every_square).any(2)  # [S, S, S]
        sums = F.linear(log_openness, lies_between.flatten(0, 1).to(log_openness.dtype))
        return scores + sensitivity[:, :, None] * sums.view_as(scores)


class _CompiledBlocking(torch.autograd.Function):
    """`Blocking` on a CPU, which visits only the pairs that have a square between them."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, log_openness: Tensor, sensitivity: Tensor, lines: Tensor) -> Tensor:
        assert scores.is_contiguous()
        _blocking_forward(*as_arrays(lines, log_openness, sensitivity, scores))
        ctx.mark_dirty(scores)
        ctx.save_for_backward(lines, log_openness, sensitivity)
        return scores

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        [grad_scores] = grads
        grad_log_openness = grad_scores.new_zeros(grad_scores.shape[:2])
        grad_sensitivity = grad_scores.new_zeros(grad_scores.shape[:2])
        _blocking_backward(*as_arrays(*ctx.saved_tensors, grad_scores, grad_log_openness, grad_sensitivity))
        return grad_scores, grad_log_openness, grad_sensitivity, None


@kernel
def _blocking_forward(
    lines: np.ndarray, log_openness: np.ndarray, sensitivity: np.ndarray, scores: np.ndarray
) -> None:
    """Add to `scores`. Index p is a position, o an origin and t a target."""
    sums = np.zeros(scores.shape[1:], np.float32)
    # Numba need not check whether an unsigned index is negative.
    unsigned_lines = lines.astype(np.uint32)
    for p in range(len(scores)):
        for line in range(len(lines)):
            o = unsigned_lines[line, 0]
            t = unsigned_lines[line, 1]
            last = unsigned_lines[line, 2]
            total = sums[o, last] + log_openness[p, last]
            sums[o, t] = total
            scores[p, o, t] += sensitivity[p, o] * total


@kernel
def _blocking_backward(
    lines: np.ndarray,
    log_openness: np.ndarray,
    sensitivity: np.ndarray,
    grad_scores: np.ndarray,
    grad_log_openness: np.ndarray,
    grad_sensitivity: np.ndarray,
) -> None:
    """Fill the last two arrays, which start as zeros. The indices are those of `_blocking_forward`."""
    # For a line from o, this holds the summed gradient of all the targets that lie beyond each square.
    beyond = np.zeros(grad_scores.shape[1:], np.float32)
    unsigned_lines = lines.astype(np.uint32)
    for p in range(len(grad_scores)):
        for line in range(len(lines) - 1, -1, -1):
            o = unsigned_lines[line, 0]
            t = unsigned_lines[line, 1]
            last = unsigned_lines[line, 2]
            total = grad_scores[p, o, t] + beyond[o, t]
            beyond[o, last] = total
            grad_log_openness[p, last] += sensitivity[p, o] * total
            grad_sensitivity[p, o] += log_openness[p, last] * total
