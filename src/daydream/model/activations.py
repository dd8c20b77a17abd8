"""A network's activations over many games, worked out a batch at a time as they are read."""

from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np
import torch

from daydream.model.network import Network

BATCH = 4096  # positions, counting what attention pads the shorter games with
KEPT_BYTES = 128 << 20


class _Batches:
    """Every name comes from one pass, so the latest batches are kept for whoever reads the next name."""

    def __init__(self, network: Network, games: list[list[str]]) -> None:
        self.games = games
        self._network = network
        self._starts = [*_starts(games), len(games)]
        self._kept: dict[int, dict[str, np.ndarray]] = {}

    def read(self, name: str, game: int) -> np.ndarray:
        batch = int(np.searchsorted(self._starts, game, "right")) - 1
        if batch not in self._kept:
            while sum(array.nbytes for each in self._kept.values() for array in each.values()) > KEPT_BYTES:
                del self._kept[next(iter(self._kept))]
            with torch.no_grad():
                named = self._network.activations(self.games[self._starts[batch] : self._starts[batch + 1]])
            self._kept[batch] = {name: tensor.cpu().contiguous().numpy() for name, tensor in named.items()}
        first = sum(len(moves) + 1 for moves in self.games[self._starts[batch] : game])
        # A copy, so that keeping one game does not keep its batch, and changing it changes no later read.
        return self._kept[batch][name][first : first + len(self.games[game]) + 1].copy()


class ByGame(Sequence[np.ndarray]):
    """One activation: a read-only list with an array for each game."""

    def __init__(self, batches: _Batches, name: str) -> None:
        self._batches = batches
        self._name = name

    def __len__(self) -> int:
        return len(self._batches.games)

    @overload
    def __getitem__(self, index: int) -> np.ndarray: ...

    @overload
    def __getitem__(self, index: slice) -> list[np.ndarray]: ...

    def __getitem__(self, index: int | slice) -> np.ndarray | list[np.ndarray]:
        games = range(len(self))[index]
        if isinstance(games, range):
            return [self._batches.read(self._name, game) for game in games]
        return self._batches.read(self._name, games)

    def __repr__(self) -> str:
        return f"<{self._name} of {len(self):,} games>"


@torch.no_grad()
def activations(network: Network, games: list[list[str]]) -> dict[str, Sequence[np.ndarray]]:
    batches = _Batches(network, games)
    return {name: ByGame(batches, name) for name in network.activations([[]])}


def _starts(games: list[list[str]]) -> Iterator[int]:
    count = longest = 0
    for index, moves in enumerate(games):
        longest = max(longest, len(moves) + 1)
        if index == 0 or (count + 1) * longest > BATCH:
            yield index
            count = 0
            longest = len(moves) + 1
        count += 1
