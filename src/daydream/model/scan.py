"""The gated recurrence, along each sequence of a flat batch. Its memory is a matrix, [channels, slots]:

    recalled = memory · query
    memory   = memory ⊙ (1 − erase) ⊙ (1 − copy) + recalled ⊗ copy + value ⊗ add

A diagonal-plus-rank-one transition, as in RWKV-7. The four gates are vectors over the slots.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from daydream.game.jit import kernel
from daydream.model.layout import Layout


def scan(query: Tensor, gates: Tensor, value: Tensor, initial: Tensor, layout: Layout) -> tuple[Tensor, Tensor]:
    """Each position's memory and what it recalled. `gates` is [positions, 3, slots]: erase, copy, add."""
    tensors = [tensor.float().contiguous() for tensor in (query, gates, value, initial)]
    if query.device.type == "cpu":
        return _CompiledScan.apply(*tensors, layout.offsets)
    return stepwise_scan(*tensors, layout)


def stepwise_scan(query: Tensor, gates: Tensor, value: Tensor, initial: Tensor, layout: Layout) -> tuple[Tensor, Tensor]:
    """In plain tensor operations, for any device."""
    erase, copy, add = gates[:, :, None].unbind(1)
    parts = (query[:, None], (1 - erase) * (1 - copy), copy, value[:, :, None] * add)
    memory, memories, recalls = initial, [], []
    for asked, kept, copied, added in zip(*(layout.pad(part).unbind(1) for part in parts), strict=True):
        recalled = (memory * asked).sum(2, keepdim=True)
        memory = added.addcmul(memory, kept).addcmul(recalled, copied)
        memories.append(memory)
        recalls.append(recalled[..., 0])
    return layout.unpad(torch.stack(memories, 1)), layout.unpad(torch.stack(recalls, 1))


class _CompiledScan(torch.autograd.Function):
    """In one compiled pass each way."""

    @staticmethod
    def forward(context: Any, *arguments: Any) -> tuple[Tensor, Tensor]:
        *tensors, context.offsets = arguments
        query, _, value, initial = tensors
        outputs = query.new_empty(len(query), *initial.shape[1:]), torch.empty_like(value)
        _forward(context.offsets, *(tensor.detach().numpy() for tensor in (*tensors, *outputs)))
        context.save_for_backward(*tensors, *outputs)
        return outputs

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        results = [torch.zeros_like(tensor) for tensor in context.saved_tensors[:4]]
        _backward(context.offsets, *(t.detach().contiguous().numpy() for t in (*context.saved_tensors, *grads, *results)))
        return *results, None


@kernel
def _forward(
    offsets: np.ndarray, query: np.ndarray, gates: np.ndarray, value: np.ndarray, initial: np.ndarray,
    memory: np.ndarray, recalled: np.ndarray,
) -> None:  # fmt: skip
    one, (_, channels, slots) = np.float32(1), initial.shape
    for sequence in range(len(offsets) - 1):
        for t in range(offsets[sequence], offsets[sequence + 1]):
            before = memory[t - 1] if t > offsets[sequence] else initial[sequence]
            for c in range(channels):
                found = np.float32(0)
                for s in range(slots):
                    found += before[c, s] * query[t, s]
                recalled[t, c], new = found, value[t, c]
                for s in range(slots):
                    kept = (one - gates[t, 0, s]) * (one - gates[t, 1, s])
                    memory[t, c, s] = before[c, s] * kept + found * gates[t, 1, s] + new * gates[t, 2, s]


@kernel
def _backward(
    offsets: np.ndarray, query: np.ndarray, gates: np.ndarray, value: np.ndarray, initial: np.ndarray,
    memory: np.ndarray, recalled: np.ndarray, of_memory: np.ndarray, of_recalled: np.ndarray,
    of_query: np.ndarray, of_gates: np.ndarray, of_value: np.ndarray, of_initial: np.ndarray,
) -> None:  # fmt: skip
    one, (_, channels, slots) = np.float32(1), initial.shape
    for sequence in range(len(offsets) - 1):
        carried = of_initial[sequence]
        for t in range(offsets[sequence + 1] - 1, offsets[sequence] - 1, -1):
            before = memory[t - 1] if t > offsets[sequence] else initial[sequence]
            for c in range(channels):
                found, new = recalled[t, c], value[t, c]
                of_found, of_new = of_recalled[t, c], np.float32(0)
                for s in range(slots):
                    carried[c, s] += of_memory[t, c, s]
                    of_found += carried[c, s] * gates[t, 1, s]
                    of_new += carried[c, s] * gates[t, 2, s]
                of_value[t, c] = of_new
                # One array written in each loop, so that each loop vectorises.
                for s in range(slots):
                    of_gates[t, 0, s] -= carried[c, s] * before[c, s] * (one - gates[t, 1, s])
                for s in range(slots):
                    of_gates[t, 1, s] += carried[c, s] * (found - before[c, s] * (one - gates[t, 0, s]))
                for s in range(slots):
                    of_gates[t, 2, s] += carried[c, s] * new
                for s in range(slots):
                    of_query[t, s] += of_found * before[c, s]
                for s in range(slots):
                    kept = (one - gates[t, 0, s]) * (one - gates[t, 1, s])
                    carried[c, s] = carried[c, s] * kept + of_found * query[t, s]
