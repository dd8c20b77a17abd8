"""A small MLP on an origin and a target. It reads the two squares, their step, and the line between.

Shapes: P positions, S squares, D features, k origins of a position.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from daydream.game.movegen.jit import kernel
from daydream.model.layers.recurrence import arrays

NEGLIGIBLE = 1e-9  # of a score's gradient, which is about 1e-3 for a mistake


class Pairs(NamedTuple):
    origins: Tensor  # [P, k]
    steps: Tensor  # `geometry.displacements`
    between: Tensor  # `geometry.squares_between`
    log_openness: Tensor  # [P, S]
    by_origin: Tensor  # [P, k, D]
    by_target: Tensor  # [S, P, D]
    by_step: Tensor  # [steps, D]
    by_clearness: Tensor  # [D]
    out: Tensor  # [2, D]


def score_pairs(pairs: Pairs) -> Tensor:
    """[2, P, k, S]"""
    return _CompiledPairs.apply(*pairs) if pairs.origins.is_cpu else score_pairs_at_once(pairs)


def score_pairs_at_once(pairs: Pairs) -> Tensor:
    """In tensor operations for a GPU."""
    between = pairs.between[pairs.origins]  # [P, k, S, most]
    log_openness = F.pad(pairs.log_openness, (0, 1))  # the padding is in nobody's way
    clearness = log_openness.gather(1, between.flatten(1)).view_as(between).sum(3, keepdim=True).exp()
    inner = F.embedding(pairs.steps[pairs.origins], pairs.by_step) + clearness * pairs.by_clearness
    inner = inner + pairs.by_origin[:, :, None] + pairs.by_target.transpose(0, 1)[:, None]  # [P, k, S, D]
    return (F.relu(inner) @ pairs.out.T).float().movedim(3, 0)


class _CompiledPairs(torch.autograd.Function):
    """Never stores [P, k, S, D]: on a CPU, working it out twice is faster than fetching it from memory."""

    @staticmethod
    def forward(context: Any, *arguments: Tensor) -> Tensor:
        pairs = Pairs(*arguments)
        scores = pairs.out.new_empty(2, *pairs.origins.shape, len(pairs.steps))
        _forward(*arrays(*pairs, scores))
        context.save_for_backward(*pairs)
        return scores

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        results = [tensor.new_zeros(tensor.shape) for tensor in context.saved_tensors[3:]]
        _backward(*arrays(*context.saved_tensors, *grads, *results))
        return None, None, None, *results


@kernel
def _forward(
    origins: np.ndarray,
    steps: np.ndarray,
    between: np.ndarray,
    log_openness: np.ndarray,
    by_origin: np.ndarray,
    by_target: np.ndarray,
    by_step: np.ndarray,
    by_clearness: np.ndarray,
    out: np.ndarray,
    scores: np.ndarray,
) -> None:
    squares, positions, features = by_target.shape
    zero = np.float32(0)
    for p in range(positions):
        openness = np.exp(log_openness[p])
        for k in range(origins.shape[1]):
            o = origins[p, k]
            for t in range(squares):
                clearness = np.float32(1)
                for i in range(between.shape[2]):
                    if between[o, t, i] == squares:
                        break
                    clearness *= openness[between[o, t, i]]
                step = np.uint64(steps[o, t])
                first = second = zero
                for d in range(features):
                    inner = (
                        by_origin[p, k, d]
                        + by_target[t, p, d]
                        + by_step[step, d]
                        + clearness * by_clearness[d]
                    )
                    active = inner if inner > zero else zero
                    first += active * out[0, d]
                    second += active * out[1, d]
                scores[0, p, k, t] = first
                scores[1, p, k, t] = second


@kernel
def _backward(
    origins: np.ndarray,
    steps: np.ndarray,
    between: np.ndarray,
    log_openness: np.ndarray,
    by_origin: np.ndarray,
    by_target: np.ndarray,
    by_step: np.ndarray,
    by_clearness: np.ndarray,
    out: np.ndarray,
    grad_scores: np.ndarray,
    grad_log_openness: np.ndarray,
    grad_origin: np.ndarray,
    grad_target: np.ndarray,
    grad_step: np.ndarray,
    grad_by_clearness: np.ndarray,
    grad_out: np.ndarray,
) -> None:
    squares, positions, features = by_target.shape
    zero = np.float32(0)
    active = np.empty(features, np.float32)
    grad = np.empty(features, np.float32)
    for p in range(positions):
        openness = np.exp(log_openness[p])
        for k in range(origins.shape[1]):
            o = origins[p, k]
            for t in range(squares):
                first = grad_scores[0, p, k, t]
                second = grad_scores[1, p, k, t]
                # Most pairs are soon known to be illegal, and then have nothing to teach.
                if abs(first) + abs(second) < NEGLIGIBLE:
                    continue
                clearness = np.float32(1)
                for i in range(between.shape[2]):
                    if between[o, t, i] == squares:
                        break
                    clearness *= openness[between[o, t, i]]
                step = np.uint64(steps[o, t])
                # Few arrays written in each loop, so that each loop vectorises.
                for d in range(features):
                    inner = (
                        by_origin[p, k, d]
                        + by_target[t, p, d]
                        + by_step[step, d]
                        + clearness * by_clearness[d]
                    )
                    active[d] = inner if inner > zero else zero
                for d in range(features):
                    grad[d] = (first * out[0, d] + second * out[1, d]) * np.float32(active[d] > zero)
                grad_clearness = zero
                for d in range(features):
                    grad_clearness += grad[d] * by_clearness[d]
                for d in range(features):
                    grad_out[0, d] += first * active[d]
                for d in range(features):
                    grad_out[1, d] += second * active[d]
                for d in range(features):
                    grad_origin[p, k, d] += grad[d]
                    grad_target[t, p, d] += grad[d]
                for d in range(features):
                    grad_step[step, d] += grad[d]
                    grad_by_clearness[d] += grad[d] * clearness
                for i in range(between.shape[2]):
                    if between[o, t, i] == squares:
                        break
                    grad_log_openness[p, between[o, t, i]] += grad_clearness * clearness
