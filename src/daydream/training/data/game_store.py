"""The training games in a scratch file, so that memory holds only an offset for each."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from daydream.corpus.schema import batches
from daydream.util.errors import DaydreamError


class Store:
    """Games end to end, as `encode` turns each move into an int32."""

    def __init__(self, corpus: Path, encode: Callable[[str], int], folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 (it lives as long as the store)
        lengths = [np.zeros(1, np.int32)]
        for batch in batches(corpus, "train", ["moves"]):
            moves = pc.dictionary_encode(batch["moves"].flatten())
            codes = np.array([encode(move) for move in moves.dictionary.to_pylist()], np.int32)
            self._file.write(codes[moves.indices.to_numpy()].tobytes())
            lengths.append(pc.list_value_length(batch["moves"]).to_numpy())
        self._file.flush()
        self.offsets = np.cumsum(np.concatenate(lengths), dtype=np.int64)
        if self.offsets[-1] == 0:
            raise DaydreamError(
                f"{corpus} has no training games. Build it with the workflow, which splits it."
            )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def read(self, start: int, count: int) -> np.ndarray:
        return np.frombuffer(os.pread(self._file.fileno(), 4 * count, 4 * start), np.int32)

    def game(self, index: int, limit: int) -> np.ndarray:
        start, end = self.offsets[index : index + 2].tolist()
        return self.read(start, min(end - start, limit))

    def close(self) -> None:
        self._file.close()
