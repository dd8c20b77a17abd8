"""Estimates the intrinsic performance rating (IPR) of some moves, with its 95% interval.

The estimate comes from the calibration's scale. A calibration that has none rates by Regan's regression.
"""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from daydream.rating.calibration.calibration import Calibration
from daydream.rating.fit import fit, jackknife_margin, margin
from daydream.rating.model import Choices, Parameters
from daydream.rating.turns import Turns

MIN_MOVES = 50
_REGRESSION_TOLERANCE = 1  # in rating points
_MAX_REGRESSION_ROUNDS = 12


class RatingEstimate(NamedTuple):
    """What some moves say about the player who made them."""

    ipr: float
    interval: tuple[float, float]
    by_speed: dict[str, float]  # The IPR that the same play would get at each time control.
    level: float
    player: Parameters
    average_error: float  # The error that this player is projected to make in the reference positions.

    @property
    def rounded_interval(self) -> tuple[int, int]:
        low, high = self.interval
        return round(low), round(high)


def average_error(reference: Turns, errors: np.ndarray, player: Parameters) -> float:
    """Return the mean error that a player is projected to make in some turns, whose moves have `errors`."""
    return max(float(Choices(reference, player).chances() @ errors) / len(reference), 1e-4)


def estimate(
    turns: Turns, calibration: Calibration, speeds: Mapping[str, int] | None = None
) -> RatingEstimate:
    """Rate the moves that were played. `speeds` counts them by time control, and defaults to the anchor."""
    moves_by_speed = Counter[str]()
    for name, count in (speeds or {calibration.anchor: 1}).items():
        moves_by_speed[calibration.calibrated_speed(name)] += count
    scale = calibration.scales.get("kinds" if turns.kinds else "values")

    # The *measure* is the mean score on the scale, or else the level that the regression finds.
    def to_rating(measure: float, moves: Mapping[str, int] = moves_by_speed) -> float:
        return scale.rating(measure, moves) if scale else measure - calibration.level_offset(moves)

    if scale:
        measure, half_width = _mean_and_margin(scale.score(turns), turns.resampling_groups())
        level = to_rating(measure) + calibration.level_offset(moves_by_speed)
        player = fit(Choices(turns, calibration.player(level)), calibration.loss)
    else:
        level, half_width, player = _regress(turns, calibration)
        measure = level
    return RatingEstimate(
        ipr=to_rating(measure),
        interval=(to_rating(measure - half_width), to_rating(measure + half_width)),
        by_speed={name: to_rating(measure, {name: 1}) for name in calibration.speeds},
        level=level,
        player=player,
        average_error=average_error(calibration.reference, calibration.reference_errors, player),
    )


def range_note(rating: float, calibration: Calibration) -> list[str]:
    """Return a caution if the rating lies outside the calibrated range, and otherwise no note."""
    low, high = calibration.rating_range
    if low <= rating <= high:
        return []
    side = "below" if rating < low else "above"
    return [f"{rating:.0f} is {side} the calibrated range, {low} to {high}: the number is an extrapolation."]


def _mean_and_margin(scores: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    means_without_group = (scores.sum() - np.bincount(groups, scores)) / (len(scores) - np.bincount(groups))
    return float(scores.mean()), jackknife_margin(means_without_group)


def _regress(turns: Turns, calibration: Calibration) -> tuple[float, float, Parameters]:
    """Fit s and c as a player of some level sees the turns, find the level that they imply, and repeat.

    Return the level, half the width of its interval, and the fitted player.
    """

    def implied_level(player: Parameters) -> float:
        intercept, slope = calibration.line
        error = average_error(calibration.reference, calibration.reference_errors, player)
        return intercept + slope * float(np.log(error))

    level = calibration.middle_level
    player = calibration.player(level)
    for _ in range(_MAX_REGRESSION_ROUNDS):
        choices = Choices(turns, calibration.player(level)._replace(s=player.s, c=player.c))
        player = fit(choices, calibration.loss)
        previous_level = level
        level = implied_level(player)
        if abs(level - previous_level) < _REGRESSION_TOLERANCE:
            break
    return level, margin(choices, calibration.loss, player, implied_level), player
