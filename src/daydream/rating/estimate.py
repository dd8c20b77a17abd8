"""Gives moves their IPR, in the way that the calibration asks for.

A calibration with error curves rates by `ipr`. One that an earlier release stored has no curves, and rates as
that release did.
"""

from collections import Counter

import numpy as np

from daydream.rating.calibration.calibration import Calibration
from daydream.rating.calibration.levels import MovesBySpeed
from daydream.rating.fit import fit, jackknife_margin, margin
from daydream.rating.ipr import (
    MIN_MOVES,
    Rating,
    RatingEstimate,
    average_error,
    estimate_at_level,
    regan_estimate,
    regress,
)
from daydream.rating.model import Choices, Parameters
from daydream.rating.stored_scales.scale import Scale
from daydream.rating.turns import Turns

# A jackknife needs so many moves, as do the performance tests, which take their sums to be normal.
MIN_MOVES_FOR_STATISTICS = 50


def min_moves(calibration: Calibration) -> int:
    """Return the fewest eligible moves that this calibration rates."""
    return MIN_MOVES if calibration.curves else MIN_MOVES_FOR_STATISTICS


def estimate(turns: Turns, calibration: Calibration, speeds: MovesBySpeed | None = None) -> RatingEstimate:
    """Return the IPR. `speeds` counts the moves by time control, and defaults to the anchor."""
    speeds = speeds or {calibration.speed_lines.anchor: 1}
    if calibration.curves:
        return regan_estimate(turns, calibration, speeds)
    if scale := calibration.scales.get("kinds" if turns.kinds else "values"):
        return _estimate_by_scale(turns, calibration, speeds, scale)
    return _estimate_by_line(turns, calibration, speeds)


def _estimate_by_scale(
    turns: Turns, calibration: Calibration, speeds: MovesBySpeed, scale: Scale
) -> RatingEstimate:
    """Rate by a calibration of format 2, which reads the moves' mean score off a scale."""
    moves = Counter[str]()
    for name, count in speeds.items():
        moves[calibration.speed_lines.stand_in(name)] += count
    scores = scale.score(turns)
    mean_score = float(scores.mean())
    groups = turns.resampling_groups()
    means_without_group = (scores.sum() - np.bincount(groups, scores)) / (len(scores) - np.bincount(groups))
    half_width = jackknife_margin(means_without_group)
    value, low, high = (scale.rating(mean_score + step, moves) for step in (0, -half_width, half_width))
    ipr = Rating(value, (low, high))
    level = calibration.speed_lines.level(ipr.value, speeds)
    player = fit(Choices(turns, calibration.player(level)), calibration.loss)
    by_speed = {name: scale.rating(mean_score, {name: 1}) for name in calibration.speed_lines.offsets}
    return RatingEstimate(ipr, by_speed, level, player, average_error(calibration.reference, player))


def _estimate_by_line(turns: Turns, calibration: Calibration, speeds: MovesBySpeed) -> RatingEstimate:
    """Rate by a calibration of format 1, which has a straight line in place of an error curve."""

    def implied_level(player: Parameters) -> float:
        assert calibration.line
        intercept, slope = calibration.line
        return intercept + slope * float(np.log(average_error(calibration.reference, player)))

    level, choices, player = regress(turns, calibration, implied_level)
    half_width = margin(choices, calibration.loss, player, implied_level)
    value = calibration.speed_lines.rating(level, speeds)
    return estimate_at_level(level, (value - half_width, value + half_width), player, calibration, speeds)
