"""Looking along a line of the board. From each square, in each direction:

    seen[square] = value[next] + openness[next] · seen[next]

Both the values and the openness are learned, so nothing here says what is worth seeing or what is in the way.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from daydream.game.movegen.jit import bare_kernel
from daydream.model.layers.recurrence import arrays


def look(value: Tensor, openness: Tensor, following: Tensor) -> Tensor:
    """From two [channels, squares, positions] to [channels, directions, squares, positions].

    `following` is `geometry.next_squares`.
    """
    if value.is_cpu:
        return _CompiledLook.apply(value.contiguous(), openness.contiguous(), following)
    return look_by_doubling(value, openness, following)


def look_by_doubling(value: Tensor, openness: Tensor, following: Tensor) -> Tensor:
    """In tensor operations for a GPU. Each round doubles how far a square sees, and four cover any board."""
    squares = value.shape[1]
    ahead = F.pad(following, (0, 1), value=squares)  # [directions, squares + 1]; the last is off the board
    direction = torch.arange(len(following), device=value.device)[:, None]
    seen = F.pad(value, (0, 0, 0, 1))[:, ahead]
    clear = F.pad(openness, (0, 0, 0, 1))[:, ahead]
    for _ in range(4):
        seen = seen + clear * seen[:, direction, ahead]
        clear = clear * clear[:, direction, ahead]
        ahead = ahead[direction, ahead]
    return seen[:, :, :squares]


class _CompiledLook(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, value: Tensor, openness: Tensor, following: Tensor) -> Tensor:
        seen = value.new_empty(len(value), len(following), *value.shape[1:])
        _forward(*arrays(following, value, openness, seen))
        context.save_for_backward(following, openness, seen)
        return seen

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor, Tensor, None]:
        following, openness, seen = context.saved_tensors
        carried = torch.empty_like(openness[0])
        grad_value = torch.zeros_like(openness)
        grad_openness = torch.zeros_like(openness)
        _backward(*arrays(following, openness, seen, *grads, carried, grad_value, grad_openness))
        return grad_value, grad_openness, None


@bare_kernel
def _forward(following: np.ndarray, value: np.ndarray, openness: np.ndarray, seen: np.ndarray) -> None:
    channels, directions, squares, positions = seen.shape
    for c in range(channels):
        for d in range(directions):
            for i in range(squares):
                # The first half of the directions lead to lower squares, and `next` must be done first.
                s = i if 2 * d < directions else squares - 1 - i
                n = following[d, s]
                if n == squares:
                    for p in range(positions):
                        seen[c, d, s, p] = 0
                else:
                    here = seen[c, d, s]
                    beyond = seen[c, d, n]
                    for p in range(positions):
                        here[p] = value[c, n, p] + openness[c, n, p] * beyond[p]


@bare_kernel
def _backward(
    following: np.ndarray,
    openness: np.ndarray,
    seen: np.ndarray,
    grad_seen: np.ndarray,
    carried: np.ndarray,
    grad_value: np.ndarray,
    grad_openness: np.ndarray,
) -> None:
    channels, directions, squares, positions = seen.shape
    for c in range(channels):
        for d in range(directions):
            for s in range(squares):
                for p in range(positions):
                    carried[s, p] = grad_seen[c, d, s, p]
            for i in range(squares):
                s = squares - 1 - i if 2 * d < directions else i
                n = following[d, s]
                if n < squares:
                    grad = carried[s]
                    beyond = carried[n]
                    for p in range(positions):
                        grad_value[c, n, p] += grad[p]
                        grad_openness[c, n, p] += grad[p] * seen[c, d, n, p]
                    for p in range(positions):
                        beyond[p] += grad[p] * openness[c, n, p]
