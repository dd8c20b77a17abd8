"""Finds duplicate games by a hash of their moves, which takes eight bytes of memory for each game."""

import hashlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_HASH_BYTES = 8
HASH_RANGE = 2 ** (8 * _HASH_BYTES)  # Every hash is below this.


def hash_games(games: pa.Table, seed: int, purpose: str) -> np.ndarray:
    """Return a uniform 64-bit hash of each game's moves. Another seed or purpose gives independent hashes."""
    prefix = f"{seed} {purpose} ".encode()
    move_texts = pc.binary_join(games["moves"], " ").cast(pa.binary()).to_pylist()
    digests = b"".join(hashlib.sha256(prefix + moves).digest()[:_HASH_BYTES] for moves in move_texts)
    return np.frombuffer(digests, "<u8")


class GameHashSet:
    """A set of 64-bit hashes, kept as a few sorted arrays. Python's own set takes ten times the memory."""

    def __init__(self) -> None:
        self._sorted_arrays: list[np.ndarray] = []

    def add(self, hashes: np.ndarray) -> np.ndarray:
        """Add the hashes, and return for each whether it was new. Of equal hashes, only the first can be."""
        new_hashes, new_indices = np.unique(hashes, return_index=True)
        for known in self._sorted_arrays:
            nearest = np.searchsorted(known, new_hashes).clip(max=len(known) - 1)
            is_absent = known[nearest] != new_hashes
            new_hashes = new_hashes[is_absent]
            new_indices = new_indices[is_absent]
        self._store(new_hashes)
        is_new = np.zeros(len(hashes), bool)
        is_new[new_indices] = True
        return is_new

    def _store(self, sorted_hashes: np.ndarray) -> None:
        # Each array stays over twice as long as the next, so that there are few arrays to search.
        while self._sorted_arrays and len(self._sorted_arrays[-1]) <= 2 * len(sorted_hashes):
            sorted_hashes = np.concatenate([self._sorted_arrays.pop(), sorted_hashes])
            sorted_hashes.sort()
        if len(sorted_hashes):
            self._sorted_arrays.append(sorted_hashes)
