"""Derives independent random generators from one seed."""

import hashlib

import numpy as np


def stream(seed: int, purpose: str, *numbers: int) -> np.random.Generator:
    """Return the random generator for a seed, a purpose such as "batch", and numbers such as a game's.

    The same arguments always give the same generator, and any others give an independent one. So a game's
    random numbers do not depend on which other games are played, or in what order.
    """
    key = (int(seed), purpose, *map(int, numbers))  # NumPy's integers would have another repr.
    digest = hashlib.sha256(repr(key).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:16], "little"))
