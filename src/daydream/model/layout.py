"""How sequences of different lengths lie end to end in one flat batch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class Layout:
    """A flat batch spends nothing on padding. Only attention needs a rectangle, and `pad` makes one."""

    lengths: np.ndarray
    device: torch.device
    start: int = 0  # the positions that every sequence has behind it already

    @cached_property
    def offsets(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.lengths)]).astype(np.int64)

    @cached_property
    def longest(self) -> int:
        return int(self.lengths.max())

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
        return None if self.lengths.min() == self.longest else self.sequences * self.longest + self.places

    def pad(self, flat: Tensor) -> Tensor:
        if self._cells is not None:
            flat = flat.new_zeros(len(self.lengths) * self.longest, *flat.shape[1:]).index_copy(
                0, self._cells, flat
            )
        return flat.unflatten(0, (len(self.lengths), self.longest))

    def unpad(self, padded: Tensor) -> Tensor:
        flat = padded.flatten(0, 1)
        return flat if self._cells is None else flat.index_select(0, self._cells)

    def last(self, flat: Tensor) -> Tensor:
        return flat[torch.from_numpy(self.offsets[1:] - 1).to(self.device)]
