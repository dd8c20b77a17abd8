"""Legal rates with honest intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from daydream._seeds import stream

BAND = 20  # plies
RESAMPLES = 4000

Share = dict[str, Any]  # a "rate", its 95% "interval", and the "count" that it is a share of


def intervals(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    """From each game's counts, [games, …] → [2, …]. It resamples games, whose moves are not independent."""
    counts = np.stack([parts, wholes], 1)
    random = stream(0, "bootstrap")
    totals = np.array([counts[random.integers(len(parts), size=len(parts))].sum(0) for _ in range(RESAMPLES)])
    # A resample with nothing to count says nothing, unless there is never anything.
    empty = (totals[:, 1] == 0) & wholes.any(0)
    rates = np.where(empty, np.nan, totals[:, 0] / np.maximum(totals[:, 1], 1))
    return np.nanquantile(rates, [0.025, 0.975], axis=0)


def rate_with_interval(legal: Sequence[int], moves: Sequence[int]) -> dict[str, Any]:
    return {
        "legal": sum(legal),
        "moves": sum(moves),
        "rate": sum(legal) / max(sum(moves), 1),
        "interval": intervals(np.array(legal), np.array(moves)).tolist(),
    }


def shares(games: np.ndarray, counts: dict[str, tuple[np.ndarray, np.ndarray]]) -> dict[str, Share]:
    """For each name, from each position's part and whole. `games` says which game each position is of.

    A name with nothing to count is left out.
    """
    counts = {name: pair for name, pair in counts.items() if pair[1].any()}
    if not counts:
        return {}
    rows = np.unique(games, return_inverse=True)[1]
    parts, wholes = (
        np.stack([np.bincount(rows, pair[side]) for pair in counts.values()], 1) for side in (0, 1)
    )
    return {
        name: {"rate": float(part / whole), "interval": interval.tolist(), "count": round(whole)}
        for name, part, whole, interval in zip(
            counts, parts.sum(0), wholes.sum(0), intervals(parts, wholes).T, strict=True
        )
    }
