"""The gated recurrence, along each sequence of a flat batch. Its memory is a matrix, [channels, slots]:

    recalled = memory · query
    memory   = memory ⊙ keep + (recalled + value) ⊗ write

That is a diagonal-plus-rank-one transition, as in RWKV-7. Query, keep and write are vectors over the slots.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from daydream.game.jit import kernel
from daydream.model.layout import Layout


def scan(
    query: Tensor, keep: Tensor, write: Tensor, value: Tensor, initial: Tensor, layout: Layout
) -> tuple[Tensor, Tensor]:
    """Each position's memory, and what it recalled."""
    query, keep, write, value, initial = (
        tensor.float().contiguous() for tensor in (query, keep, write, value, initial)
    )
    if query.device.type == "cpu":
        return _CompiledScan.apply(query, keep, write, value, initial, layout.offsets)
    return stepwise_scan(query, keep, write, value, initial, layout)


def stepwise_scan(
    query: Tensor, keep: Tensor, write: Tensor, value: Tensor, initial: Tensor, layout: Layout
) -> tuple[Tensor, Tensor]:
    """In plain tensor operations, for any device."""
    parts = (query[:, None], keep[:, None], write[:, None], value[:, :, None])
    memory, memories, recalls = initial, [], []
    for asked, kept, written, new in zip(*(layout.pad(part).unbind(1) for part in parts), strict=True):
        recalled = (memory * asked).sum(2, keepdim=True)
        memory = (memory * kept).addcmul(recalled + new, written)
        memories.append(memory)
        recalls.append(recalled[..., 0])
    return layout.unpad(torch.stack(memories, 1)), layout.unpad(torch.stack(recalls, 1))


class _CompiledScan(torch.autograd.Function):
    """In one compiled pass each way."""

    @staticmethod
    def forward(context: Any, *arguments: Any) -> tuple[Tensor, Tensor]:
        *inputs, context.offsets = arguments
        *_, value, initial = inputs
        outputs = value.new_empty(len(value), *initial.shape[1:]), torch.empty_like(value)
        _forward(context.offsets, *_arrays(*inputs, *outputs))
        context.save_for_backward(*inputs, *outputs)
        return outputs

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        results = [torch.zeros_like(tensor) for tensor in context.saved_tensors[:5]]
        _backward(context.offsets, *_arrays(*context.saved_tensors, *grads, *results))
        return *results, None


def _arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


@kernel
def _forward(
    offsets: np.ndarray,
    query: np.ndarray, keep: np.ndarray, write: np.ndarray, value: np.ndarray, initial: np.ndarray,
    memory: np.ndarray, recalled: np.ndarray,
) -> None:  # fmt: skip
    _, channels, slots = initial.shape
    for sequence in range(len(offsets) - 1):
        for t in range(offsets[sequence], offsets[sequence + 1]):
            before = memory[t - 1] if t > offsets[sequence] else initial[sequence]
            for c in range(channels):
                found = np.float32(0)
                for s in range(slots):
                    found += before[c, s] * query[t, s]
                recalled[t, c], new = found, found + value[t, c]
                for s in range(slots):
                    memory[t, c, s] = before[c, s] * keep[t, s] + new * write[t, s]


@kernel
def _backward(
    offsets: np.ndarray,
    query: np.ndarray, keep: np.ndarray, write: np.ndarray, value: np.ndarray, initial: np.ndarray,
    memory: np.ndarray, recalled: np.ndarray, of_memory: np.ndarray, of_recalled: np.ndarray,
    of_query: np.ndarray, of_keep: np.ndarray, of_write: np.ndarray,
    of_value: np.ndarray, of_initial: np.ndarray,
) -> None:  # fmt: skip
    _, channels, slots = initial.shape
    for sequence in range(len(offsets) - 1):
        carried = of_initial[sequence]
        for t in range(offsets[sequence + 1] - 1, offsets[sequence] - 1, -1):
            before = memory[t - 1] if t > offsets[sequence] else initial[sequence]
            for c in range(channels):
                of_new = np.float32(0)
                for s in range(slots):
                    carried[c, s] += of_memory[t, c, s]
                    of_new += carried[c, s] * write[t, s]
                of_value[t, c] = of_new
                new, of_found = recalled[t, c] + value[t, c], of_new + of_recalled[t, c]
                # One array written in each loop, so that each loop vectorises.
                for s in range(slots):
                    of_keep[t, s] += carried[c, s] * before[c, s]
                for s in range(slots):
                    of_write[t, s] += carried[c, s] * new
                for s in range(slots):
                    of_query[t, s] += of_found * before[c, s]
                for s in range(slots):
                    carried[c, s] = carried[c, s] * keep[t, s] + of_found * query[t, s]
