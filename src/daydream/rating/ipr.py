"""Estimates the intrinsic performance rating (IPR) of some moves, by Regan's two-tier regression.

The inner tier fits the sensitivity s and the consistency c, with the other parameters as they are at some
level. The outer tier reads a new level off the fitted player's average error, and goes on until that settles.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from daydream.rating.calibration.calibration import Calibration
from daydream.rating.calibration.levels import WHOLE_GAME, ErrorCurve, MovesBySpeed
from daydream.rating.fit import fit
from daydream.rating.model import Choices, Parameters, log_errors
from daydream.rating.turns import Turns

MIN_MOVES = 5
_TOLERANCE = 1  # in rating points
_MAX_ROUNDS = 12
# So many average moves are added to every sample, or else a few flawless ones would rate infinitely high.
_AVERAGE_MOVES_ADDED = 2


class Rating(NamedTuple):
    """A rating, and its 95% interval."""

    value: float
    interval: tuple[float, float]

    @property
    def rounded_interval(self) -> tuple[int, int]:
        low, high = self.interval
        return round(low), round(high)


class RatingEstimate(NamedTuple):
    """What some moves say about the player who made them."""

    ipr: Rating
    by_speed: dict[str, float]  # The IPR that the same play would get at each time control.
    level: float
    player: Parameters
    average_error: float  # The error that this player is projected to make in the reference positions.


def regan_estimate(
    turns: Turns, calibration: Calibration, speeds: MovesBySpeed, phase: str = WHOLE_GAME
) -> RatingEstimate:
    """Rate the moves that were played, which `speeds` counts by time control, on the curve of a phase."""
    curve = calibration.curves[phase]
    log_error, player = regress_on_curve(turns, calibration, curve)
    low, high = (calibration.speed_lines.rating(end, speeds) for end in curve.interval(log_error, len(turns)))
    return estimate_at_level(curve.level(log_error), (low, high), player, calibration, speeds)


def estimate_at_level(
    level: float,
    interval: tuple[float, float],
    player: Parameters,
    calibration: Calibration,
    speeds: MovesBySpeed,
) -> RatingEstimate:
    """Turn the level at which the regression settled into ratings. `interval` is that of the IPR."""
    lines = calibration.speed_lines
    return RatingEstimate(
        ipr=Rating(lines.rating(level, speeds), interval),
        by_speed={name: lines.rating(level, {name: 1}) for name in lines.offsets},
        level=level,
        player=player,
        average_error=average_error(calibration.reference, player),
    )


def regress_on_curve(turns: Turns, calibration: Calibration, curve: ErrorCurve) -> tuple[float, Parameters]:
    """Return the logarithm of the average error at which the regression settles, and the fitted player."""
    typical_error = np.exp(np.median(curve.log_errors))

    def log_error(player: Parameters) -> float:
        errors = [average_error(calibration.reference, player), typical_error]
        return float(np.log(np.average(errors, weights=[len(turns), _AVERAGE_MOVES_ADDED])))

    _, _, player = regress(turns, calibration, lambda fitted: curve.level(log_error(fitted)))
    return log_error(player), player


def regress(
    turns: Turns, calibration: Calibration, implied_level: Callable[[Parameters], float]
) -> tuple[float, Choices, Parameters]:
    """Run both tiers. Return the level, the turns as the last fit saw them, and the fitted player."""
    level = calibration.middle_level
    player = calibration.player(level)
    for _ in range(_MAX_ROUNDS):
        choices = Choices(turns, calibration.player(level)._replace(s=player.s, c=player.c))
        player = fit(choices, calibration.loss)
        previous_level = level
        level = implied_level(player)
        if abs(level - previous_level) < _TOLERANCE:
            break
    return level, choices, player


def average_error(reference: Turns, player: Parameters) -> float:
    """Return the mean error that a player is projected to make in the reference positions."""
    return max(
        float(Choices(reference, player).chances() @ log_errors(reference, player)) / len(reference), 1e-4
    )


def range_note(rating: float, calibration: Calibration) -> list[str]:
    """Return a caution if the rating lies outside the calibrated range, and otherwise no note."""
    low, high = calibration.rating_range
    if low <= rating <= high:
        return []
    side = "below" if rating < low else "above"
    return [f"{rating:.0f} is {side} the calibrated range, {low} to {high}: the number is an extrapolation."]
