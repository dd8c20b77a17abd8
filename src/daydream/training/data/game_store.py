"""Random access to a corpus's training games, without holding them in memory."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from daydream.corpus.schema import read_batches
from daydream.util.errors import DaydreamError

_BYTES_PER_MOVE = np.dtype(np.int32).itemsize


class GameStore:
    """A corpus's training games, end to end in a temporary file. Memory holds only an offset for each game.

    Several threads may read from it at once.
    """

    def __init__(self, corpus: Path, encode_move: Callable[[str], int], folder: Path) -> None:
        """Copy the games to a file in `folder`. `encode_move` turns a UCI move into the int32 to store."""
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 (It stays open until `close`.)
        lengths = [np.zeros(1, np.int32)]
        for batch in read_batches(corpus, "train", ["moves"]):
            # Each distinct move is encoded only once a batch.
            moves = pc.dictionary_encode(batch["moves"].flatten())
            codes = np.array([encode_move(move) for move in moves.dictionary.to_pylist()], np.int32)
            self._file.write(codes[moves.indices.to_numpy()].tobytes())
            lengths.append(pc.list_value_length(batch["moves"]).to_numpy())
        self._file.flush()
        # Game i has the plies from _offsets[i] up to _offsets[i + 1].
        self._offsets = np.cumsum(np.concatenate(lengths), dtype=np.int64)  # [games + 1]
        self.total_plies = int(self._offsets[-1])
        if self.total_plies == 0:
            raise DaydreamError(
                f"{corpus} has no training games. Build it with the workflow, which splits it."
            )

    def __len__(self) -> int:
        """Return the number of games."""
        return len(self._offsets) - 1

    def read_game(self, index: int, max_plies: int | None = None) -> np.ndarray:
        """Return a game's encoded moves, or only the first `max_plies` of them."""
        start, end = self._offsets[index : index + 2].tolist()
        plies = end - start if max_plies is None else min(end - start, max_plies)
        content = os.pread(self._file.fileno(), _BYTES_PER_MOVE * plies, _BYTES_PER_MOVE * start)
        return np.frombuffer(content, np.int32)

    def locate(self, store_ply: int) -> tuple[int, int]:
        """For a ply counted through all games, return its game's index and its ply in that game."""
        index = int(np.searchsorted(self._offsets, store_ply, "right")) - 1
        return index, store_ply - int(self._offsets[index])

    def close(self) -> None:
        self._file.close()
