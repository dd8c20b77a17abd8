"""Proportions that are measured over games, and their 95% confidence intervals.

A proportion is a *part* divided by a *whole*, such as the legal attempts divided by all attempts.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from daydream.results.base import LegalRate, Proportion
from daydream.util.seeds import stream

PLIES_PER_BAND = 20  # Results that are broken down by ply group the plies into bands of this size.
RESAMPLES = 4000  # for the bootstrap
_MAX_DRAWS_PER_BLOCK = 1_000_000
_LOW_QUANTILE = 0.025
_HIGH_QUANTILE = 0.975

PartsAndWholes = tuple[np.ndarray, np.ndarray]  # [positions] each: what a position adds to each sum


class Variance(NamedTuple):
    """What one source of chance adds to the variance of an estimate."""

    value: float
    degrees_of_freedom: int


def t_interval(estimate: float, variances: Sequence[Variance]) -> tuple[float, float]:
    """Return Student's 95% interval of an estimate that has several independent sources of chance.

    The degrees of freedom are Welch and Satterthwaite's.
    """
    from scipy.special import stdtrit

    total = sum(part.value for part in variances)
    if not total:
        return estimate, estimate
    degrees = 1 / sum((part.value / total) ** 2 / part.degrees_of_freedom for part in variances)
    margin = float(stdtrit(degrees, _HIGH_QUANTILE)) * math.sqrt(total)
    return estimate - margin, estimate + margin


def rate_with_interval(legal: Sequence[int], moves: Sequence[int]) -> LegalRate:
    """Return the legal rate over some games, from each game's count of legal first attempts and of turns."""
    low, high = intervals(np.array(legal), np.array(moves)).tolist()
    rate = sum(legal) / max(sum(moves), 1)
    return LegalRate(right=sum(legal), count=sum(moves), rate=rate, interval=(low, high))


def share_right(outcomes: Sequence[tuple[int, bool]]) -> Proportion | None:
    """Return the share of answers that were right, with its interval, or None if there was no answer.

    Each outcome is the number of an answer's game, and whether the answer was right. The interval needs the
    games, because answers from one game are not independent.
    """
    if not outcomes:
        return None
    game_numbers, is_right = np.array(outcomes, np.int64).T
    _, game_indices = np.unique(game_numbers, return_inverse=True)
    right_by_game = np.bincount(game_indices, is_right)
    count_by_game = np.bincount(game_indices)
    low, high = intervals(right_by_game, count_by_game)
    right = int(is_right.sum())
    count = len(is_right)
    return Proportion(right=right, count=count, rate=right / count, interval=(float(low), float(high)))


def shares(games: np.ndarray, counts: dict[str, PartsAndWholes]) -> dict[str, Proportion]:
    """Return several proportions that were measured on the same positions, each with its interval.

    `games` is [positions], and gives the number of each position's game. `counts` gives, by name, each
    position's part and whole. A name whose wholes are all 0 is left out.
    """
    counts = {name: (part, whole) for name, (part, whole) in counts.items() if whole.any()}
    if not counts:
        return {}
    _, game_rows = np.unique(games, return_inverse=True)
    parts = np.stack([np.bincount(game_rows, part) for part, _ in counts.values()], 1)  # [games, names]
    wholes = np.stack([np.bincount(game_rows, whole) for _, whole in counts.values()], 1)  # [games, names]
    lows, highs = intervals(parts, wholes).tolist()
    return {
        name: Proportion(count=round(whole), rate=float(part / whole), interval=(low, high))
        for name, part, whole, low, high in zip(counts, parts.sum(0), wholes.sum(0), lows, highs, strict=True)
    }


def mean_difference(games: np.ndarray, differences: np.ndarray) -> Proportion:
    """Return the mean of differences between two shares, which lie from -1 to 1, with its interval.

    Both arguments are [positions]. A difference is no count, so the exact interval of a proportion does not
    apply to it.
    """
    _, game_rows = np.unique(games, return_inverse=True)
    sums = np.bincount(game_rows, differences)  # [games]
    mean = float(differences.mean())
    low, high = _bootstrap(sums, np.bincount(game_rows)).tolist()
    if np.isclose(low, high):
        # All games agree, or there is only one. Some share of other games may still lie at either extreme.
        unseen_share = float(_clopper_pearson(np.array(0), np.array(len(sums)))[1])
        low = mean - unseen_share * (mean + 1)
        high = mean + unseen_share * (1 - mean)
    return Proportion(count=len(differences), rate=mean, interval=(low, high))


def paired_difference(before: Sequence[bool], after: Sequence[bool]) -> Proportion:
    """Return the share of items that are right `after`, minus the share that were right `before`.

    Only the items that changed count, and there may be very few of them, which a bootstrap would trust too
    much. So the interval joins the exact ones of the gains and the losses, by Zou and Donner's MOVER method.
    """
    count = len(before)
    changes = np.array(after, int) - np.array(before, int)
    counts = np.array([(changes > 0).sum(), (changes < 0).sum()])
    gained, lost = counts / count
    (gained_low, lost_low), (gained_high, lost_high) = _clopper_pearson(counts, np.array(count))
    # An item that is gained is not lost, so the two shares are negatively correlated.
    correlation = -math.sqrt(gained * lost / ((1 - gained) * (1 - lost))) if gained and lost else 0

    def margin(first: float, second: float) -> float:
        return math.sqrt(first**2 + second**2 - 2 * correlation * first * second)

    difference = float(gained - lost)
    low = difference - margin(gained - gained_low, lost_high - lost)
    high = difference + margin(gained_high - gained, lost - lost_low)
    return Proportion(count=count, rate=difference, interval=(max(low, -1.0), min(high, 1.0)))


def intervals(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    """Return the lower and upper 95% bounds, [2, …], of proportions with counts by game, [games, …].

    The moves of a game are not independent, so the bootstrap resamples whole games. That gives an interval of
    no width where all games agree, as when every move is legal. So it is widened to hold Clopper and
    Pearson's exact interval.
    """
    exact = _clopper_pearson(parts.sum(0), wholes.sum(0))
    # The exact interval is for counts. It would be far too wide for a mean of probabilities.
    is_count = (parts == np.round(parts)).all(0)
    has_one_item_a_game = wholes.max() <= 1 and is_count.all()
    if len(parts) == 1 or has_one_item_a_game:  # Resampling has nothing to add.
        return exact
    resampled = _bootstrap(parts, wholes)
    widened = np.array([np.minimum(resampled[0], exact[0]), np.maximum(resampled[1], exact[1])])
    return np.where(is_count, widened, resampled)


def resample_games(games: int, resamples: int = RESAMPLES) -> Iterator[np.ndarray]:
    """Draw bootstrap resamples of so many games, and yield how often each game was drawn in each resample.

    The counts come in blocks of shape [some resamples, games], so that memory stays bounded.
    """
    random = stream(0, "bootstrap")
    block_size = max(1, _MAX_DRAWS_PER_BLOCK // games)
    for start in range(0, resamples, block_size):
        drawn = random.integers(games, size=(min(block_size, resamples - start), games))
        drawn += games * np.arange(len(drawn))[:, None]  # Each resample gets bins of its own.
        yield np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)


def _clopper_pearson(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Return the exact binomial interval, [2, …], of `part` successes in `whole` independent trials."""
    from scipy.special import betaincinv  # SciPy is slow to load, and Snakemake's own process never needs it.

    rest = whole - part
    low = np.where(part > 0, betaincinv(part, rest + 1, _LOW_QUANTILE), 0)
    high = np.where(rest > 0, betaincinv(part + 1, rest, _HIGH_QUANTILE), 1)
    return np.array([low, high])


def _bootstrap(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    """Return the percentile interval, [2, …], from resampling the games of counts [games, …]."""
    counts = np.stack([parts, wholes], 1)  # [games, 2, …]
    flat_counts = counts.reshape(len(counts), -1).astype(float)
    resamples = resample_games(len(counts), RESAMPLES)
    totals = np.concatenate([times_drawn @ flat_counts for times_drawn in resamples])
    totals = totals.reshape(RESAMPLES, *counts.shape[1:])  # [resamples, 2, …]
    part = totals[:, 0]
    whole = totals[:, 1]
    # A resample that drew nothing to count is ignored. If no game has anything to count, the rate is 0.
    is_ignored = (whole == 0) & wholes.any(0)
    rates = np.where(is_ignored, np.nan, part / np.maximum(whole, 1))
    return np.nanquantile(rates, [_LOW_QUANTILE, _HIGH_QUANTILE], axis=0)
