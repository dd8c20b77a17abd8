"""How sequences of different lengths lie end to end in one flat batch."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from daydream.model.devices import power_of_two


@dataclass(frozen=True, eq=False)
class PackedBatch:
    """A flat batch spends nothing on padding. Only attention needs a rectangle, and `pad` makes one."""

    lengths: np.ndarray
    device: torch.device
    start: int = 0  # the positions that every sequence has behind it already

    @cached_property
    def offsets(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.lengths)]).astype(np.int64)

    @cached_property
    def rectangle(self) -> tuple[int, int]:
        """The shape that `pad` gives. MPS keeps a compiled graph for each shape, so it is given few."""
        sequences = len(self.lengths)
        longest = int(self.lengths.max())
        if self.device.type == "mps" and torch.is_grad_enabled():
            return power_of_two(sequences), power_of_two(longest)
        return sequences, longest

    @cached_property
    def sequences(self) -> Tensor:
        return torch.from_numpy(np.repeat(np.arange(len(self.lengths)), self.lengths)).to(self.device)

    @cached_property
    def places(self) -> Tensor:
        """Each row's index within its sequence."""
        places = np.arange(self.offsets[-1]) - np.repeat(self.offsets[:-1], self.lengths)
        return torch.from_numpy(places).to(self.device)

    @cached_property
    def _cells(self) -> Tensor | None:
        sequences, longest = self.rectangle
        return None if self.offsets[-1] == sequences * longest else self.sequences * longest + self.places

    def pad(self, flat: Tensor) -> Tensor:
        """[positions, …] → [sequences, longest, …], with zeros after each sequence."""
        if self._cells is not None:
            flat = flat.new_zeros(math.prod(self.rectangle), *flat.shape[1:]).index_copy(0, self._cells, flat)
        return flat.unflatten(0, self.rectangle)

    def unpad(self, padded: Tensor) -> Tensor:
        flat = padded.flatten(0, 1)
        return flat if self._cells is None else flat.index_select(0, self._cells)

    def last(self, flat: Tensor) -> Tensor:
        return flat[torch.from_numpy(self.offsets[1:] - 1).to(self.device)]
