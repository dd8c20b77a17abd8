"""The gated recurrence, along each sequence of a flat batch. Its memory is a matrix, [channels, slots]:

    recalled = memory · query
    memory   = memory ⊙ keep + (recalled + value) ⊗ write

That is a diagonal-plus-rank-one transition, as in RWKV-7. Query, keep and write are vectors over the slots.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from daydream.game.movegen.jit import kernel
from daydream.model.layers.packing import PackedBatch

CHUNK = 32


def scan(
    query: Tensor, keep: Tensor, write: Tensor, value: Tensor, initial: Tensor, layout: PackedBatch
) -> tuple[Tensor, Tensor]:
    """Each position's memory, and what it recalled."""
    query, keep, write, value, initial = (
        tensor.float().contiguous() for tensor in (query, keep, write, value, initial)
    )
    if query.device.type == "cpu":
        return _CompiledScan.apply(query, keep, write, value, initial, layout.offsets)
    with torch.autocast(query.device.type, enabled=False):
        return chunked_scan(query, keep, write, value, initial, layout)


def chunked_scan(
    query: Tensor, keep: Tensor, write: Tensor, value: Tensor, initial: Tensor, layout: PackedBatch
) -> tuple[Tensor, Tensor]:
    """In tensor operations for a GPU, on `CHUNK` positions of every sequence at a time.

    What a position writes depends linearly on what the chunk's earlier positions wrote, so one triangular
    solve gives them all.
    """
    log_keep = keep.clamp(min=1e-20).log()
    chunks = (layout.pad(part).split(CHUNK, 1) for part in (query, log_keep, write, value))
    memory = initial  # [sequences, channels, slots]
    memories = []
    recalls = []
    for query, log_keep, write, value in zip(*chunks, strict=True):  # [sequences, t, slots or channels]
        times = torch.arange(query.shape[1], device=query.device)
        age = (times[:, None] - times)[:, :, None]  # [t, j, 1]
        # How much of the chunk's first memory, and of position j's write, is left after position t.
        left_of_first = log_keep.cumsum(1).exp()  # [sequences, t, slots]
        left_of_write = (log_keep[:, :, None] * (age > 0)).cumsum(1).exp() * (age >= 0) * write[:, None]

        # A position asks before it writes, so it meets what the position before it left.
        asked_of_first = query * F.pad(left_of_first[:, :-1], (0, 0, 1, 0), value=1)
        asked_of_write = (left_of_write[:, :-1] * query[:, 1:, None]).sum(3)  # [sequences, t − 1, j]
        written = torch.linalg.solve_triangular(
            -F.pad(asked_of_write, (0, 0, 1, 0)),
            value + asked_of_first @ memory.mT,
            upper=False,
            unitriangular=True,
        )  # [sequences, t, channels]
        states = memory[:, None] * left_of_first[:, :, None] + written.mT[:, None] @ left_of_write
        memory = states[:, -1]
        memories.append(states)
        recalls.append(written - value)
    return layout.unpad(torch.cat(memories, 1)), layout.unpad(torch.cat(recalls, 1))


def arrays(*tensors: Tensor) -> list[np.ndarray]:
    """For a compiled kernel. It writes through to those that are contiguous."""
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


class _CompiledScan(torch.autograd.Function):
    """In one compiled pass each way."""

    @staticmethod
    def forward(context: Any, *arguments: Any) -> tuple[Tensor, Tensor]:
        *inputs, context.offsets = arguments
        *_, value, initial = inputs
        outputs = value.new_empty(len(value), *initial.shape[1:]), torch.empty_like(value)
        _forward(context.offsets, *arrays(*inputs, *outputs))
        context.save_for_backward(*inputs, *outputs)
        return outputs

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        results = [torch.zeros_like(tensor) for tensor in context.saved_tensors[:5]]
        _backward(context.offsets, *arrays(*context.saved_tensors, *grads, *results))
        return *results, None


@kernel
def _forward(
    offsets: np.ndarray,
    query: np.ndarray,
    keep: np.ndarray,
    write: np.ndarray,
    value: np.ndarray,
    initial: np.ndarray,
    memory: np.ndarray,
    recalled: np.ndarray,
) -> None:
    _, channels, slots = initial.shape
    for sequence in range(len(offsets) - 1):
        for t in range(offsets[sequence], offsets[sequence + 1]):
            before = memory[t - 1] if t > offsets[sequence] else initial[sequence]
            for c in range(channels):
                found = np.float32(0)
                for s in range(slots):
                    found += before[c, s] * query[t, s]
                recalled[t, c] = found
                new = found + value[t, c]
                for s in range(slots):
                    memory[t, c, s] = before[c, s] * keep[t, s] + new * write[t, s]


@kernel
def _backward(
    offsets: np.ndarray,
    query: np.ndarray,
    keep: np.ndarray,
    write: np.ndarray,
    value: np.ndarray,
    initial: np.ndarray,
    memory: np.ndarray,
    recalled: np.ndarray,
    grad_memory: np.ndarray,
    grad_recalled: np.ndarray,
    grad_query: np.ndarray,
    grad_keep: np.ndarray,
    grad_write: np.ndarray,
    grad_value: np.ndarray,
    grad_initial: np.ndarray,
) -> None:
    _, channels, slots = initial.shape
    for sequence in range(len(offsets) - 1):
        carried = grad_initial[sequence]
        for t in range(offsets[sequence + 1] - 1, offsets[sequence] - 1, -1):
            before = memory[t - 1] if t > offsets[sequence] else initial[sequence]
            for c in range(channels):
                for s in range(slots):
                    carried[c, s] += grad_memory[t, c, s]
                grad_new = np.float32(0)
                for s in range(slots):
                    grad_new += carried[c, s] * write[t, s]
                grad_value[t, c] = grad_new
                new = recalled[t, c] + value[t, c]
                grad_found = grad_new + grad_recalled[t, c]
                # One array written in each loop, so that each loop vectorises.
                for s in range(slots):
                    grad_keep[t, s] += carried[c, s] * before[c, s]
                for s in range(slots):
                    grad_write[t, s] += carried[c, s] * new
                for s in range(slots):
                    grad_query[t, s] += grad_found * before[c, s]
                for s in range(slots):
                    carried[c, s] = carried[c, s] * keep[t, s] + grad_found * query[t, s]
