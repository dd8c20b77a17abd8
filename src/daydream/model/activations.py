"""A network's activations over many games, computed a batch at a time as they are read."""

from collections.abc import Callable, Iterator, Sequence
from typing import overload

import numpy as np
import torch

from daydream.game.given_games import GivenGame
from daydream.model.encoding import EncodedGames
from daydream.model.network import Network

MAX_BATCH_POSITIONS = 4096  # This counts the padding that attention adds to a batch's shorter games.
MAX_CACHED_BYTES = 128 * 2**20


Encode = Callable[[Sequence[GivenGame]], EncodedGames]


class _ActivationCache:
    """Splits games into batches, and keeps the activations of the batches that were computed last.

    One forward pass gives every layer of a batch, so reading a second name of a game needs no new pass. The
    network's costly activations are computed apart, for one game at a time, and only if they are read.
    """

    def __init__(self, network: Network, games: list[GivenGame], encode: Encode) -> None:
        self.games = games
        self._network = network
        self._encode = encode
        self._boundaries = [*_batch_starts(games), len(games)]
        self._batches: dict[int, dict[str, list[np.ndarray]]] = {}  # by batch number, oldest first
        # The costly activations of the last game that was read, by its index. An `lru_cache` of a method
        # would make a reference cycle, which keeps all the batches in memory until garbage is collected.
        self._costly: dict[int, dict[str, np.ndarray]] = {}

    @property
    def nbytes(self) -> int:
        by_name = (arrays for batch in self._batches.values() for arrays in batch.values())
        return sum(array.nbytes for arrays in by_name for array in arrays)

    def read(self, name: str, game: int) -> np.ndarray:
        """Return one activation of the game with this index, as [plies + 1, …]."""
        # A view would keep its whole batch alive, and a caller who wrote to it would change later reads.
        if name in self._network.costly_names:
            if game not in self._costly:
                self._costly = {game: self._compute_costly(game)}
            return self._costly[game][name].copy()
        batch = int(np.searchsorted(self._boundaries, game, "right")) - 1
        if batch not in self._batches:
            self._drop_oldest_batches()
            self._batches[batch] = self._compute(batch)
        return self._batches[batch][name][game - self._boundaries[batch]].copy()

    def _drop_oldest_batches(self) -> None:
        while self.nbytes > MAX_CACHED_BYTES:
            oldest = next(iter(self._batches))
            del self._batches[oldest]

    @torch.no_grad()
    def _compute(self, batch: int) -> dict[str, list[np.ndarray]]:
        games = self.games[self._boundaries[batch] : self._boundaries[batch + 1]]
        tensors = self._network.activations(self._encode(games))
        ends = np.cumsum([len(game.moves) - game.implied_plies + 1 for game in games])
        return {
            name: np.split(tensor.cpu().contiguous().numpy(), ends[:-1]) for name, tensor in tensors.items()
        }

    @torch.no_grad()
    def _compute_costly(self, game: int) -> dict[str, np.ndarray]:
        tensors = self._network.costly_activations(self._encode([self.games[game]]))
        return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


class LazyActivation(Sequence[np.ndarray]):
    """One named activation, as a read-only list with an array for each game."""

    def __init__(self, read: Callable[[str, int], np.ndarray], name: str, games: int) -> None:
        """`read` is given the name and a game's index."""
        self._read = read
        self._games = games
        self._name = name

    def __len__(self) -> int:
        return self._games

    @overload
    def __getitem__(self, index: int) -> np.ndarray: ...

    @overload
    def __getitem__(self, index: slice) -> list[np.ndarray]: ...

    def __getitem__(self, index: int | slice) -> np.ndarray | list[np.ndarray]:
        selected = range(len(self))[index]  # A range handles negative indices and slices as a list does.
        if isinstance(selected, range):
            return [self._read(self._name, game) for game in selected]
        return self._read(self._name, selected)

    def __repr__(self) -> str:
        return f"<{self._name} of {len(self):,} games>"


def lazy_activations(
    network: Network, games: list[GivenGame], encode: Encode
) -> dict[str, Sequence[np.ndarray]]:
    """Return each of the network's activations by name. No game is computed until it is read."""
    # Hooks, interventions and training that come between this call and a read must make no difference.
    cache = _ActivationCache(network.snapshot(), games, encode)
    return {name: LazyActivation(cache.read, name, len(games)) for name in network.activation_names}


def _batch_starts(games: list[GivenGame]) -> Iterator[int]:
    """Yield the index of each batch's first game. A batch takes games until its padded size is too large."""
    batch_size = 0
    longest = 0
    for index, game in enumerate(games):
        positions = len(game.moves) + 1
        longest = max(longest, positions)
        if index == 0 or (batch_size + 1) * longest > MAX_BATCH_POSITIONS:
            yield index
            batch_size = 0
            longest = positions
        batch_size += 1
