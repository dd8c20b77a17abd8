"""Legal rates with honest intervals."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from daydream.results.base import LegalRate
from daydream.util.seeds import stream

PLIES_PER_BAND = 20  # plies
RESAMPLES = 4000
_DRAWS_AT_ONCE = 1_000_000

Share = dict[str, Any]  # a "rate", its 95% "interval", and the "count" that it is a share of


def intervals(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    """The 95% interval of every proportion. From each game's counts, [games, …], it gives [2, …].

    A game's moves are not independent, so whole games are resampled. Resampling sees no doubt where the games
    agree, as when every move is legal. So the interval is widened to hold Clopper and Pearson's exact one.
    """
    exact = _clopper_pearson(parts.sum(0), wholes.sum(0))
    # The exact interval is for counts. It would be far too wide for a mean of probabilities.
    is_count = (parts == np.round(parts)).all(0)
    if len(parts) == 1 or (wholes.max() <= 1 and is_count.all()):  # Resampling has nothing to add.
        return exact
    low, high = resampled = _resampled(parts, wholes)
    widened = np.array([np.minimum(low, exact[0]), np.maximum(high, exact[1])])
    return np.where(is_count, widened, resampled)


def _clopper_pearson(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    from scipy.special import betaincinv  # It is slow to load, and a build's own process needs none of this.

    rest = whole - part
    low = np.where(part > 0, betaincinv(part, rest + 1, 0.025), 0)
    high = np.where(rest > 0, betaincinv(part + 1, rest, 0.975), 1)
    return np.array([low, high])


def resample_games(games: int, resamples: int = RESAMPLES) -> Iterator[np.ndarray]:
    """Draw bootstrap resamples of whole games, and yield how often each game was drawn in each.

    They come in blocks of shape [resamples, games], so that memory stays bounded.
    """
    random = stream(0, "bootstrap")
    at_once = max(1, _DRAWS_AT_ONCE // games)
    for start in range(0, resamples, at_once):
        drawn = random.integers(games, size=(min(at_once, resamples - start), games))
        drawn += games * np.arange(len(drawn))[:, None]  # Each resample gets bins of its own.
        yield np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)


def _resampled(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    counts = np.stack([parts, wholes], 1)
    flat = counts.reshape(len(counts), -1).astype(float)
    totals = np.concatenate([times_drawn @ flat for times_drawn in resample_games(len(counts))])
    totals = totals.reshape(RESAMPLES, *counts.shape[1:])
    part, whole = totals[:, 0], totals[:, 1]
    # A resample with nothing to count says nothing, unless there is never anything.
    empty = (whole == 0) & wholes.any(0)
    rates = np.where(empty, np.nan, part / np.maximum(whole, 1))
    return np.nanquantile(rates, [0.025, 0.975], axis=0)


def rate_with_interval(legal: Sequence[int], moves: Sequence[int]) -> LegalRate:
    """Return the legal rate over some games, from each game's count of legal first attempts and of turns."""
    low, high = intervals(np.array(legal), np.array(moves)).tolist()
    rate = sum(legal) / max(sum(moves), 1)
    return LegalRate(right=sum(legal), count=sum(moves), rate=rate, interval=(low, high))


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
