"""Telling games apart by their moves, in eight bytes a game."""

import hashlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def keys(games: pa.Table, seed: int, purpose: str) -> np.ndarray:
    """A uniform 64-bit number for each game, from its moves alone. Purposes are independent."""
    prefix = f"{seed} {purpose} ".encode()
    texts = pc.binary_join(games["moves"], " ").cast(pa.binary()).to_pylist()
    return np.frombuffer(b"".join(hashlib.sha256(prefix + text).digest()[:8] for text in texts), "<u8")


class Seen:
    """A set of keys, kept as a few sorted arrays. Python's own set takes ten times the memory."""

    def __init__(self) -> None:
        self._runs: list[np.ndarray] = []

    def add(self, keys: np.ndarray) -> np.ndarray:
        """Add the keys, and return which of them were new. Of equal keys, that is the first."""
        fresh, places = np.unique(keys, return_index=True)
        for run in self._runs:
            absent = run[np.searchsorted(run, fresh).clip(max=len(run) - 1)] != fresh
            fresh, places = fresh[absent], places[absent]
        while self._runs and len(self._runs[-1]) <= 2 * len(fresh):
            fresh = np.concatenate([self._runs.pop(), fresh])
            fresh.sort()
        if len(fresh):
            self._runs.append(fresh)
        new = np.zeros(len(keys), bool)
        new[places] = True
        return new
