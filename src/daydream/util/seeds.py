"""Independent random streams from one seed."""

import hashlib

import numpy as np


def stream(seed: int, purpose: str, *numbers: int) -> np.random.Generator:
    """The stream for one purpose and one game or step. Two purposes never share a stream."""
    digest = hashlib.sha256(repr((int(seed), purpose, *map(int, numbers))).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:16], "little"))
