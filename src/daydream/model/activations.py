"""A network's activations over many games, computed a batch at a time as they are read."""

from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np
import torch

from daydream.model.network import Network

MAX_BATCH_POSITIONS = 4096  # This counts the padding that attention adds to a batch's shorter games.
MAX_CACHED_BYTES = 128 * 2**20


class _ActivationCache:
    """Splits games into batches, and keeps the activations of the batches that were computed last.

    One forward pass gives every activation of a batch, so reading a second name of a game needs no new pass.
    """

    def __init__(self, network: Network, games: list[list[str]]) -> None:
        self.games = games
        self._network = network
        self._boundaries = [*_batch_starts(games), len(games)]
        self._batches: dict[int, dict[str, np.ndarray]] = {}  # by batch number, oldest first

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for batch in self._batches.values() for array in batch.values())

    def read(self, name: str, game: int) -> np.ndarray:
        """Return one activation of the game with this index, as [plies + 1, …]."""
        batch = int(np.searchsorted(self._boundaries, game, "right")) - 1
        if batch not in self._batches:
            self._drop_oldest_batches()
            self._batches[batch] = self._compute(batch)
        games_before = self.games[self._boundaries[batch] : game]
        start = sum(len(moves) + 1 for moves in games_before)
        end = start + len(self.games[game]) + 1
        # A view would keep its whole batch alive, and a caller who wrote to it would change later reads.
        return self._batches[batch][name][start:end].copy()

    def _drop_oldest_batches(self) -> None:
        while self.nbytes > MAX_CACHED_BYTES:
            oldest = next(iter(self._batches))
            del self._batches[oldest]

    @torch.no_grad()
    def _compute(self, batch: int) -> dict[str, np.ndarray]:
        games = self.games[self._boundaries[batch] : self._boundaries[batch + 1]]
        tensors = self._network.activations(games)
        return {name: tensor.cpu().contiguous().numpy() for name, tensor in tensors.items()}


class LazyActivation(Sequence[np.ndarray]):
    """One named activation, as a read-only list with an array for each game."""

    def __init__(self, cache: _ActivationCache, name: str) -> None:
        self._cache = cache
        self._name = name

    def __len__(self) -> int:
        return len(self._cache.games)

    @overload
    def __getitem__(self, index: int) -> np.ndarray: ...

    @overload
    def __getitem__(self, index: slice) -> list[np.ndarray]: ...

    def __getitem__(self, index: int | slice) -> np.ndarray | list[np.ndarray]:
        selected = range(len(self))[index]  # A range handles negative indices and slices as a list does.
        if isinstance(selected, range):
            return [self._cache.read(self._name, game) for game in selected]
        return self._cache.read(self._name, selected)

    def __repr__(self) -> str:
        return f"<{self._name} of {len(self):,} games>"


@torch.no_grad()
def lazy_activations(network: Network, games: list[list[str]]) -> dict[str, Sequence[np.ndarray]]:
    """Return each of the network's activations by name. No game is computed until it is read."""
    names = network.activations([[]]).keys()  # A game with no moves is the cheapest way to learn them.
    cache = _ActivationCache(network, games)
    return {name: LazyActivation(cache, name) for name in names}


def _batch_starts(games: list[list[str]]) -> Iterator[int]:
    """Yield the index of each batch's first game. A batch takes games until its padded size is too large."""
    batch_size = 0
    longest = 0
    for index, moves in enumerate(games):
        positions = len(moves) + 1
        longest = max(longest, positions)
        if index == 0 or (batch_size + 1) * longest > MAX_BATCH_POSITIONS:
            yield index
            batch_size = 0
            longest = positions
        batch_size += 1
