"""Measures how far the ratings of held-out samples are from the real ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from daydream.rating.calibration.calibration import Calibration
from daydream.rating.calibration.levels import WHOLE_GAME
from daydream.rating.calibration.rated_turns import RatedTurns
from daydream.rating.ipr import MIN_MOVES, Rating, regan_estimate
from daydream.rating.phases import phase_masks
from daydream.results.calibration import Accuracy, RatingErrors
from daydream.util.seeds import stream

TOP_RATING = 2300
_MAX_SAMPLES = 300


class SampleKind(NamedTuple):
    """How samples are drawn, and what part of them is rated. `Accuracy` documents the fields."""

    games: int
    sides: int = 2
    mixed_speeds: bool = False
    phase: str = WHOLE_GAME


WHOLE_GAME_KINDS = (
    SampleKind(40, mixed_speeds=True),
    SampleKind(10, mixed_speeds=True),
    SampleKind(40),
    SampleKind(10),
    SampleKind(10, sides=1),
    SampleKind(1, sides=1),
)


def measure_accuracy(pool: RatedTurns, calibration: Calibration, seed: int) -> list[Accuracy]:
    """Return a row for each kind of sample, and for each phase, that the pool has two samples of."""
    if not calibration.curves:
        return []
    phase_kinds = [SampleKind(10, phase=phase) for phase in calibration.curves if phase != WHOLE_GAME]
    samples = {kind: draw_samples(pool, kind, seed) for kind in [*WHOLE_GAME_KINDS, *phase_kinds]}
    return [_measure(drawn, kind, calibration) for kind, drawn in samples.items() if len(drawn) >= 2]


def draw_samples(pool: RatedTurns, kind: SampleKind, seed: int) -> list[RatedTurns]:
    """Return samples that share no move, and that have enough moves to be rated."""
    random = stream(seed, "accuracy")
    if kind.sides == 2:
        samples = list(pool.game_samples(random, kind.games, kind.mixed_speeds))
    else:
        samples = list(pool.samples(random, kind.games))
    if kind.phase != WHOLE_GAME:
        samples = [sample.take(phase_masks(sample.turns)[kind.phase]) for sample in samples]
    samples = [sample for sample in samples if len(sample.turns) >= MIN_MOVES]
    return [samples[index] for index in random.permutation(len(samples))[:_MAX_SAMPLES]]


def _measure(samples: list[RatedTurns], kind: SampleKind, calibration: Calibration) -> Accuracy:
    real = np.array([sample.elo.mean() for sample in samples])
    iprs = [regan_estimate(each.turns, calibration, each.moves_by_speed, kind.phase).ipr for each in samples]
    return Accuracy(
        **kind._asdict(),
        samples=len(samples),
        moves=sum(len(sample.turns) for sample in samples) / len(samples),
        errors=rating_errors(iprs, real),
    )


def rating_errors(ratings: Sequence[Rating], real: np.ndarray) -> RatingErrors:
    """Compare ratings with the real ones."""
    errors = np.array([rating.value for rating in ratings]) - real
    low, high = np.array([rating.interval for rating in ratings]).T
    at_top = errors[real >= TOP_RATING]
    has_top = len(at_top) >= 2
    return RatingErrors(
        mean_error=np.abs(errors).mean(),
        margin=np.median(high - low) / 2,
        coverage=np.mean((low <= real) & (real <= high)),
        lean=errors.mean(),
        top_lean=at_top.mean() if has_top else None,
        top_lean_margin=stats.t.ppf(0.975, len(at_top) - 1) * stats.sem(at_top) if has_top else None,
    )
