"""How sequences of different lengths lie end to end in one flat batch."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from daydream.model.devices import power_of_two
from daydream.model.interventions import Interceptor
from daydream.model.layers.basic import Dropout


@dataclass(frozen=True, eq=False)
class PackedBatch:
    """The layout of a flat batch, whose tensors are [positions, …] with one sequence after another.

    A flat batch spends no work on padding. The few operations that need a padded tensor, such as attention,
    call `pad` and `unpad`.
    """

    lengths: np.ndarray  # [sequences]
    device: torch.device
    start: int = 0  # how many positions of every sequence were read before this batch
    is_continued: bool = False  # whether a later pass will go on from this one, even with gradients enabled

    @property
    def keeps_state(self) -> bool:
        """Whether each layer must return what it needs to go on reading. Training saves itself that work."""
        return self.is_continued or not torch.is_grad_enabled()

    @cached_property
    def offsets(self) -> np.ndarray:
        """The flat index at which each sequence begins, followed by the number of positions."""
        return np.concatenate([[0], np.cumsum(self.lengths)]).astype(np.int64)

    @cached_property
    def padded_shape(self) -> tuple[int, int]:
        """The first two sizes of a padded tensor: the number of sequences, and the longest length."""
        sequences = len(self.lengths)
        longest = int(self.lengths.max())
        if self.device.type == "mps" and torch.is_grad_enabled():
            # MPS keeps a compiled graph for each shape, so training gives it few.
            return power_of_two(sequences), power_of_two(longest)
        return sequences, longest

    @cached_property
    def sequence_index(self) -> Tensor:
        """For each position, the index of the sequence that it belongs to."""
        indices = np.repeat(np.arange(len(self.lengths)), self.lengths)
        return torch.from_numpy(indices).to(self.device)

    @cached_property
    def index_in_sequence(self) -> Tensor:
        """For each position, its index within its sequence. This leaves out the `start` earlier positions."""
        indices = np.arange(self.offsets[-1]) - np.repeat(self.offsets[:-1], self.lengths)
        return torch.from_numpy(indices).to(self.device)

    @cached_property
    def _padded_index(self) -> Tensor | None:
        """For each position, its index in the flattened padded tensor. It is None if nothing is padded."""
        sequences, longest = self.padded_shape
        if self.offsets[-1] == sequences * longest:
            return None
        return self.sequence_index * longest + self.index_in_sequence

    def pad(self, flat: Tensor) -> Tensor:
        """Turn [positions, …] into [sequences, longest, …], with zeros after each sequence."""
        if self._padded_index is not None:
            zeros = flat.new_zeros(math.prod(self.padded_shape), *flat.shape[1:])
            flat = zeros.index_copy(0, self._padded_index, flat)
        return flat.unflatten(0, self.padded_shape)

    def unpad(self, padded: Tensor) -> Tensor:
        """Turn [sequences, longest, …] back into [positions, …]."""
        flat = padded.flatten(0, 1)
        return flat if self._padded_index is None else flat.index_select(0, self._padded_index)

    def last_positions(self, flat: Tensor) -> Tensor:
        """Select each sequence's last position from [positions, …], which gives [sequences, …]."""
        return flat[torch.from_numpy(self.offsets[1:] - 1).to(self.device)]


class PassInputs(NamedTuple):
    """What every block of a trunk is told about the forward pass that it is part of."""

    embedding_rows: Tensor  # [positions, tokens]: the rows of the embedding table that each position sums
    batch: PackedBatch
    dropout: Dropout
    intercept: Interceptor  # It takes the names within the block's own layer, such as "query".
