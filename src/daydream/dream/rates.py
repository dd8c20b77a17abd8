"""Legal rates with honest intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from daydream._seeds import stream

BAND = 20  # plies
RESAMPLES = 4000


def rate_with_interval(legal: Sequence[int], moves: Sequence[int]) -> dict[str, Any]:
    """From each game's counts. A game's moves are not independent, so the 95% interval resamples games."""
    counts, random = np.array([legal, moves]), stream(0, "bootstrap")
    totals = np.array(
        [counts[:, random.integers(len(moves), size=len(moves))].sum(1) for _ in range(RESAMPLES)]
    )
    interval = np.quantile(totals[:, 0] / np.maximum(totals[:, 1], 1), [0.025, 0.975])
    return {
        "legal": sum(legal),
        "moves": sum(moves),
        "rate": sum(legal) / max(sum(moves), 1),
        "interval": interval.tolist(),
    }
