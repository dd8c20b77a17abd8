"""What wins, draws and losses say. Under a flat prior their posterior is Dirichlet(W+1, D+1, L+1)."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from daydream.balance.shards import Row, distinct
from daydream.game.games import DRAW
from daydream.util.seeds import stream

SAMPLES = 50_000
FOR_WHITE = {"1-0": 1, DRAW: 0, "0-1": -1}


class Tally(NamedTuple):
    wins: int
    draws: int
    losses: int


def tally_of(games: Iterable[Row]) -> Tally:
    """Of the distinct games that ended by the rules."""
    results = Counter(row["result"] for row in distinct(games))
    return Tally(*(results[result] for result in FOR_WHITE))


def _posterior(tally: Tally, purpose: str) -> tuple[np.ndarray, np.ndarray]:
    """Samples of the expected score and of the draw rate."""
    wins, draws, _ = stream(0, purpose).dirichlet(np.add(tally, 1), SAMPLES).T
    return wins + draws / 2, draws


def estimates(tally: Tally) -> tuple[dict[str, Any], dict[str, Any]]:
    """The score and the draw rate: each one's posterior mean and central 95% credible interval."""
    wins, draws, _ = np.add(tally, 1) / (sum(tally) + 3)
    score, draw_rate = (
        {"mean": float(mean), "interval": np.quantile(samples, [0.025, 0.975]).tolist()}
        for mean, samples in zip((wins + draws / 2, draws), _posterior(tally, "outcomes"), strict=True)
    )
    return score, draw_rate


def precise_enough(tally: Tally, precision: float | None) -> bool:
    """It looks at the interval's width alone. To stop once it clears 50% would find edges in fair games."""
    if precision is None:
        return False
    low, high = estimates(tally)[0]["interval"]
    return high - low <= 2 * precision


def compare(tally: Tally, baseline: Tally) -> tuple[float, float]:
    """The probability that the game behind `tally` has fewer draws, and that it has the higher score."""
    (score, draws), (base_score, base_draws) = _posterior(tally, "outcomes"), _posterior(baseline, "baseline")
    return float(np.mean(draws < base_draws)), float(np.mean(score > base_score))
