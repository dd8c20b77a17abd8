"""The recurrence h[t] = h[t−1] + gate[t] · (value[t] − h[t−1]), along each sequence of a flat batch."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from daydream.game.jit import kernel
from daydream.model.layout import Layout


def scan(gate: Tensor, value: Tensor, layout: Layout, initial: Tensor | None = None) -> Tensor:
    if initial is None and gate.device.type == "cpu" and torch.is_grad_enabled():
        return _SequentialScan.apply(gate, value, layout.offsets)
    return parallel_scan(gate, value, layout, initial)


def parallel_scan(gate: Tensor, value: Tensor, layout: Layout, initial: Tensor | None = None) -> Tensor:
    """In log₂(length) passes of plain tensor operations, for any device."""
    gate = gate.float()
    kept, state = 1 - gate, gate * value
    first = (layout.places == 0)[:, None]
    if initial is not None:
        state = state + first * kept * initial[layout.sequences]
    kept, span = kept.masked_fill(first, 0), 1
    while span < layout.longest:
        state = torch.cat([state[:span], state[span:] + kept[span:] * state[:-span]])
        kept = torch.cat([kept[:span], kept[span:] * kept[:-span]])
        span *= 2
    return state


class _SequentialScan(torch.autograd.Function):
    """In one compiled pass each way, which is what a CPU wants for training."""

    @staticmethod
    def forward(context: Any, gate: Tensor, value: Tensor, offsets: np.ndarray) -> Tensor:
        gate, value = gate.contiguous(), value.contiguous()
        state = torch.empty_like(gate)
        _forward(gate.detach().numpy(), value.detach().numpy(), offsets, state.numpy())
        context.save_for_backward(gate, value, state)
        context.offsets = offsets
        return state

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor, Tensor, None]:
        gate, value, state = (tensor.detach().numpy() for tensor in context.saved_tensors)
        of_gate, of_value = torch.empty(gate.shape), torch.empty(gate.shape)
        _backward(
            gate,
            value,
            state,
            grads[0].contiguous().numpy(),
            context.offsets,
            of_gate.numpy(),
            of_value.numpy(),
        )
        return of_gate, of_value, None


@kernel
def _forward(gate: np.ndarray, value: np.ndarray, offsets: np.ndarray, state: np.ndarray) -> None:
    for sequence in range(len(offsets) - 1):
        held = np.zeros(gate.shape[1], np.float32)
        for t in range(offsets[sequence], offsets[sequence + 1]):
            for c in range(len(held)):
                held[c] += gate[t, c] * (value[t, c] - held[c])
                state[t, c] = held[c]


@kernel
def _backward(
    gate: np.ndarray, value: np.ndarray, state: np.ndarray, of_state: np.ndarray,
    offsets: np.ndarray, of_gate: np.ndarray, of_value: np.ndarray,
) -> None:  # fmt: skip
    zeros = np.zeros(gate.shape[1], np.float32)
    for sequence in range(len(offsets) - 1):
        carried = zeros.copy()
        for t in range(offsets[sequence + 1] - 1, offsets[sequence] - 1, -1):
            before = state[t - 1] if t > offsets[sequence] else zeros
            for c in range(len(carried)):
                total = carried[c] + of_state[t, c]
                of_gate[t, c] = total * (value[t, c] - before[c])
                of_value[t, c] = total * gate[t, c]
                carried[c] = total - total * gate[t, c]
