"""The gated recurrence, computed along each sequence of a flat batch.

Its memory is a matrix [channels, slots]. Each position reads the memory and then updates it:

    recalled = memory · query
    memory   = memory ⊙ keep + (recalled + value) ⊗ write

`query`, `keep` and `write` have a number for each slot, and `value` has one for each channel. So a position
can fetch what one slot holds, add to it, and write the sum to another slot, as a move carries a piece from
one square to another. This is a diagonal-plus-rank-one transition, as in RWKV-7.

A CPU runs compiled loops, and other devices run `chunked_scan`.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from daydream.game.movegen.jit import kernel
from daydream.model.layers.packing import PackedBatch

CHUNK_LENGTH = 32
_MIN_KEEP = 1e-20  # It keeps the logarithm of `keep` finite.


def scan(
    query: Tensor, keep: Tensor, write: Tensor, value: Tensor, initial: Tensor, batch: PackedBatch
) -> tuple[Tensor, Tensor]:
    """Run the recurrence, always in float32.

    Args:
        query, keep, write: [positions, slots]
        value: [positions, channels]
        initial: The memory before each sequence, [sequences, channels, slots].
        batch: Where each sequence lies among the positions.

    Returns:
        The memory after each position, [positions, channels, slots], and what each position recalled,
        [positions, channels].
    """
    query, keep, write, value, initial = (
        tensor.float().contiguous() for tensor in (query, keep, write, value, initial)
    )
    if query.device.type == "cpu":
        return _CompiledScan.apply(query, keep, write, value, initial, batch.offsets)
    with torch.autocast(query.device.type, enabled=False):
        return chunked_scan(query, keep, write, value, initial, batch)


def chunked_scan(
    query: Tensor, keep: Tensor, write: Tensor, value: Tensor, initial: Tensor, batch: PackedBatch
) -> tuple[Tensor, Tensor]:
    """Compute `scan` in tensor operations for a GPU, on `CHUNK_LENGTH` positions of every sequence a step."""
    log_keep = keep.clamp(min=_MIN_KEEP).log()
    chunks = [batch.pad(tensor).split(CHUNK_LENGTH, 1) for tensor in (query, log_keep, write, value)]
    memory = initial
    memories = []
    recalled = []
    for query, log_keep, write, value in zip(*chunks, strict=True):
        chunk_memories, written = _scan_chunk(query, log_keep, write, value, memory)
        memory = chunk_memories[:, -1]
        memories.append(chunk_memories)
        recalled.append(written - value)
    return batch.unpad(torch.cat(memories, 1)), batch.unpad(torch.cat(recalled, 1))


def _scan_chunk(
    query: Tensor, log_keep: Tensor, write: Tensor, value: Tensor, initial: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the memory after each position of a padded chunk, and the vector that each position wrote.

    That vector is `recalled + value`. It depends linearly on what the chunk's earlier positions wrote, so one
    triangular solve gives them all. In the shapes, t is a position of the chunk and j is one that wrote.
    """
    times = torch.arange(query.shape[1], device=query.device)
    age = (times[:, None] - times)[:, :, None]  # [t, j, 1]

    # How much of the initial memory, and of position j's write, is left in each slot after position t.
    initial_left = log_keep.cumsum(1).exp()  # [sequences, t, slots]
    decay_since_write = (log_keep[:, :, None] * (age > 0)).cumsum(1).exp()
    write_left = decay_since_write * (age >= 0) * write[:, None]  # [sequences, t, j, slots]

    # A position reads before it writes, so its query meets what the position before it left.
    initial_read = query * F.pad(initial_left[:, :-1], (0, 0, 1, 0), value=1)  # [sequences, t, slots]
    write_read = (write_left[:, :-1] * query[:, 1:, None]).sum(3)  # [sequences, t − 1, j]
    written = torch.linalg.solve_triangular(
        -F.pad(write_read, (0, 0, 1, 0)),
        value + initial_read @ initial.mT,
        upper=False,
        unitriangular=True,
    )  # [sequences, t, channels]

    # [sequences, t, channels, slots]
    memories = initial[:, None] * initial_left[:, :, None] + written.mT[:, None] @ write_left
    return memories, written


def as_arrays(*tensors: Tensor) -> list[np.ndarray]:
    """Convert CPU tensors for a compiled kernel. The kernel's writes reach only those that are contiguous."""
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


class _CompiledScan(torch.autograd.Function):
    """`scan` on a CPU, as one compiled loop forwards and one backwards."""

    @staticmethod
    def forward(
        ctx: Any,
        query: Tensor,
        keep: Tensor,
        write: Tensor,
        value: Tensor,
        initial: Tensor,
        offsets: np.ndarray,
    ) -> tuple[Tensor, Tensor]:
        memory = value.new_empty(len(value), *initial.shape[1:])
        recalled = torch.empty_like(value)
        tensors = (query, keep, write, value, initial, memory, recalled)
        _scan_forward(offsets, *as_arrays(*tensors))
        ctx.offsets = offsets
        ctx.save_for_backward(*tensors)
        return memory, recalled

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        *inputs, memory, recalled = ctx.saved_tensors
        grad_inputs = [torch.zeros_like(tensor) for tensor in inputs]
        _scan_backward(ctx.offsets, *as_arrays(*inputs, memory, recalled, *grad_outputs, *grad_inputs))
        return *grad_inputs, None


@kernel
def _scan_forward(
    offsets: np.ndarray,
    query: np.ndarray,
    keep: np.ndarray,
    write: np.ndarray,
    value: np.ndarray,
    initial: np.ndarray,
    memory: np.ndarray,
    recalled: np.ndarray,
) -> None:
    """Fill `memory` and `recalled`. Index t is a position, c a channel and s a slot."""
    _, channels, slots = initial.shape
    for sequence in range(len(offsets) - 1):
        for t in range(offsets[sequence], offsets[sequence + 1]):
            previous = memory[t - 1] if t > offsets[sequence] else initial[sequence]
            for c in range(channels):
                read = np.float32(0)
                for s in range(slots):
                    read += previous[c, s] * query[t, s]
                recalled[t, c] = read
                written = read + value[t, c]
                for s in range(slots):
                    memory[t, c, s] = previous[c, s] * keep[t, s] + written * write[t, s]


@kernel
def _scan_backward(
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
    """Fill the last five arrays, which start as zeros. Index t is a position, c a channel and s a slot."""
    _, channels, slots = initial.shape
    for sequence in range(len(offsets) - 1):
        # The memory's gradient is carried back through the sequence, and ends as that of the initial memory.
        carried = grad_initial[sequence]
        for t in range(offsets[sequence + 1] - 1, offsets[sequence] - 1, -1):
            previous = memory[t - 1] if t > offsets[sequence] else initial[sequence]
            for c in range(channels):
                for s in range(slots):
                    carried[c, s] += grad_memory[t, c, s]
                grad_written = np.float32(0)
                for s in range(slots):
                    grad_written += carried[c, s] * write[t, s]
                grad_value[t, c] = grad_written
                written = recalled[t, c] + value[t, c]
                grad_read = grad_written + grad_recalled[t, c]
                # Each loop writes to one array, so that the compiler can vectorise it.
                for s in range(slots):
                    grad_keep[t, s] += carried[c, s] * previous[c, s]
                for s in range(slots):
                    grad_write[t, s] += carried[c, s] * written
                for s in range(slots):
                    grad_query[t, s] += grad_read * previous[c, s]
                for s in range(slots):
                    carried[c, s] = carried[c, s] * keep[t, s] + grad_read * query[t, s]
