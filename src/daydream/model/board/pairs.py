"""The small MLP with which the sight head scores a pair of an origin and a target.

Its hidden layer is a sum of four terms, and its two outputs are the pair's policy and its legality:

    hidden = relu(by_origin + by_target + by_step + clearness · by_clearness)

*Clearness* is the product of the openness of the squares between the two. It is near 0 if any of them blocks
the line, and it is 1 if no square lies between, as for a knight's move.

A CPU runs compiled loops, and other devices run `score_pairs_in_torch`. In the shapes, P is positions, S
squares, D features, and k the origins that are asked about in a position.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from daydream.game.movegen.jit import kernel
from daydream.model.layers.recurrence import as_arrays

# The backward pass skips a pair whose scores have a smaller gradient. A mistake's is about 1e-3.
NEGLIGIBLE_GRADIENT = 1e-9


class PairInputs(NamedTuple):
    """The inputs and weights of the MLP. The first three are indices, and have no gradient."""

    origins: Tensor  # [P, k]
    step_indices: Tensor  # [S, S], from `geometry.py`
    squares_between: Tensor  # [S, S, longest line], from `geometry.py`
    log_openness: Tensor  # [P, S]
    by_origin: Tensor  # [P, k, D]
    by_target: Tensor  # [S, P, D]
    by_step: Tensor  # [steps, D]
    by_clearness: Tensor  # [D]
    output_weights: Tensor  # [2, D]


def score_pairs(inputs: PairInputs) -> Tensor:
    """Return the policy and the legality of every target of each origin, as [2, P, k, S]."""
    if inputs.origins.is_cpu:
        return _CompiledPairScores.apply(*inputs)
    return score_pairs_in_torch(inputs)


def score_pairs_in_torch(inputs: PairInputs) -> Tensor:
    """Compute `score_pairs` in tensor operations for a GPU."""
    between = inputs.squares_between[inputs.origins]  # [P, k, S, longest line]
    log_openness = F.pad(inputs.log_openness, (0, 1))  # The table's padding points to a wholly open square.
    along_line = log_openness.gather(1, between.flatten(1)).view_as(between)
    clearness = along_line.sum(3, keepdim=True).exp()  # [P, k, S, 1]
    steps = inputs.step_indices[inputs.origins]  # [P, k, S]
    inner = F.embedding(steps, inputs.by_step) + clearness * inputs.by_clearness  # [P, k, S, D]
    inner = inner + inputs.by_origin[:, :, None] + inputs.by_target.transpose(0, 1)[:, None]
    return (F.relu(inner) @ inputs.output_weights.T).float().movedim(3, 0)


class _CompiledPairScores(torch.autograd.Function):
    """`score_pairs` on a CPU.

    It never stores the hidden layer [P, k, S, D]. The backward pass computes that again, which is faster on a
    CPU than fetching it from memory.
    """

    @staticmethod
    def forward(ctx: Any, *arguments: Tensor) -> Tensor:
        inputs = PairInputs(*arguments)
        squares = len(inputs.step_indices)
        scores = inputs.output_weights.new_empty(2, *inputs.origins.shape, squares)
        _pairs_forward(*as_arrays(*inputs, scores))
        ctx.save_for_backward(*inputs)
        return scores

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        [grad_scores] = grads
        inputs = ctx.saved_tensors
        grad_inputs = [tensor.new_zeros(tensor.shape) for tensor in inputs[3:]]  # all but the indices
        _pairs_backward(*as_arrays(*inputs, grad_scores, *grad_inputs))
        return None, None, None, *grad_inputs


@kernel
def _pairs_forward(
    origins: np.ndarray,
    step_indices: np.ndarray,
    squares_between: np.ndarray,
    log_openness: np.ndarray,
    by_origin: np.ndarray,
    by_target: np.ndarray,
    by_step: np.ndarray,
    by_clearness: np.ndarray,
    output_weights: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Fill `scores`. Index p is a position, k one of its origins, and d a feature."""
    squares, positions, features = by_target.shape
    zero = np.float32(0)
    for p in range(positions):
        openness = np.exp(log_openness[p])
        for k in range(origins.shape[1]):
            origin = origins[p, k]
            for target in range(squares):
                clearness = np.float32(1)
                for i in range(squares_between.shape[2]):
                    if squares_between[origin, target, i] == squares:  # padding
                        break
                    clearness *= openness[squares_between[origin, target, i]]
                # Numba need not check whether an unsigned index is negative.
                step = np.uint64(step_indices[origin, target])
                policy = zero
                legality = zero
                for d in range(features):
                    inner = (
                        by_origin[p, k, d]
                        + by_target[target, p, d]
                        + by_step[step, d]
                        + clearness * by_clearness[d]
                    )
                    hidden = inner if inner > zero else zero
                    policy += hidden * output_weights[0, d]
                    legality += hidden * output_weights[1, d]
                scores[0, p, k, target] = policy
                scores[1, p, k, target] = legality


@kernel
def _pairs_backward(
    origins: np.ndarray,
    step_indices: np.ndarray,
    squares_between: np.ndarray,
    log_openness: np.ndarray,
    by_origin: np.ndarray,
    by_target: np.ndarray,
    by_step: np.ndarray,
    by_clearness: np.ndarray,
    output_weights: np.ndarray,
    grad_scores: np.ndarray,
    grad_log_openness: np.ndarray,
    grad_by_origin: np.ndarray,
    grad_by_target: np.ndarray,
    grad_by_step: np.ndarray,
    grad_by_clearness: np.ndarray,
    grad_output_weights: np.ndarray,
) -> None:
    """Fill the last six arrays, which start as zeros. The indices are those of `_pairs_forward`."""
    squares, positions, features = by_target.shape
    zero = np.float32(0)
    hidden = np.empty(features, np.float32)
    grad_inner = np.empty(features, np.float32)
    for p in range(positions):
        openness = np.exp(log_openness[p])
        for k in range(origins.shape[1]):
            origin = origins[p, k]
            for target in range(squares):
                grad_policy = grad_scores[0, p, k, target]
                grad_legality = grad_scores[1, p, k, target]
                # Most pairs are soon known to be illegal, and then have nothing to teach.
                if abs(grad_policy) + abs(grad_legality) < NEGLIGIBLE_GRADIENT:
                    continue

                # Compute the hidden layer again.
                clearness = np.float32(1)
                for i in range(squares_between.shape[2]):
                    if squares_between[origin, target, i] == squares:
                        break
                    clearness *= openness[squares_between[origin, target, i]]
                step = np.uint64(step_indices[origin, target])
                for d in range(features):
                    inner = (
                        by_origin[p, k, d]
                        + by_target[target, p, d]
                        + by_step[step, d]
                        + clearness * by_clearness[d]
                    )
                    hidden[d] = inner if inner > zero else zero

                # Each loop writes to few arrays, so that the compiler can vectorise it.
                for d in range(features):
                    grad_hidden = grad_policy * output_weights[0, d] + grad_legality * output_weights[1, d]
                    grad_inner[d] = grad_hidden * np.float32(hidden[d] > zero)
                grad_clearness = zero
                for d in range(features):
                    grad_clearness += grad_inner[d] * by_clearness[d]
                for d in range(features):
                    grad_output_weights[0, d] += grad_policy * hidden[d]
                for d in range(features):
                    grad_output_weights[1, d] += grad_legality * hidden[d]
                for d in range(features):
                    grad_by_origin[p, k, d] += grad_inner[d]
                    grad_by_target[target, p, d] += grad_inner[d]
                for d in range(features):
                    grad_by_step[step, d] += grad_inner[d]
                    grad_by_clearness[d] += grad_inner[d] * clearness
                for i in range(squares_between.shape[2]):
                    if squares_between[origin, target, i] == squares:
                        break
                    grad_log_openness[p, squares_between[origin, target, i]] += grad_clearness * clearness
