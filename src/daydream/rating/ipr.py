"""The intrinsic performance rating: by the calibration's scale, or else by the two-tier regression."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from daydream.rating.calibration.calibration import Calibration
from daydream.rating.fit import fit, margin
from daydream.rating.model import Choices, Parameters
from daydream.rating.turns import Turns

FEWEST_MOVES = 50
TOLERANCE, _MOST_ROUNDS = 1, 12


class Estimate(NamedTuple):
    ipr: float
    interval: tuple[float, float]  # of 95%
    by_speed: dict[str, float]  # the IPR of the same play at each time control
    level: float
    player: Parameters
    error: float  # the average error that the player is projected to make on the reference positions


def average_error(reference: Turns, errors: np.ndarray, player: Parameters) -> float:
    return max(float(Choices(reference, player).chances() @ errors) / len(reference), 1e-4)


def estimate(turns: Turns, calibration: Calibration, speeds: Mapping[str, int] | None = None) -> Estimate:
    """`speeds` has the number of moves at each time control. Without it, all are at the anchor."""
    moves = Counter[str]()
    for name, count in (speeds or {calibration.anchor: 1}).items():
        moves[calibration.speed(name)] += count
    scale = calibration.scales.get("kinds" if turns.kinds else "values")

    def rating(measure: float, moves: Mapping[str, int]) -> float:
        return scale.rating(measure, moves) if scale else measure - calibration.offset(moves)

    if scale:
        measure, half = _mean_and_margin(scale.score(turns), turns.groups())
        level = rating(measure, moves) + calibration.offset(moves)
        player = fit(Choices(turns, calibration.player(level)), calibration.loss)
    else:
        level, half, player = _regress(turns, calibration)
        measure = level
    return Estimate(
        rating(measure, moves),
        (rating(measure - half, moves), rating(measure + half, moves)),
        {name: rating(measure, {name: 1}) for name in calibration.speeds},
        level,
        player,
        average_error(calibration.reference, calibration.reference_errors, player),
    )


def _mean_and_margin(scores: np.ndarray, group: np.ndarray) -> tuple[float, float]:
    """With half its 95% interval, by a jackknife over the groups."""
    without = (scores.sum() - np.bincount(group, scores)) / (len(scores) - np.bincount(group))
    freedom = len(without) - 1
    return float(scores.mean()), float(special.stdtrit(freedom, 0.975) * np.sqrt(freedom * without.var()))


def _regress(turns: Turns, calibration: Calibration) -> tuple[float, float, Parameters]:
    """Fit s and c as a player of some level sees the turns, find the level that they imply, and repeat."""

    def implied(player: Parameters) -> float:
        error = average_error(calibration.reference, calibration.reference_errors, player)
        return calibration.line[0] + calibration.line[1] * float(np.log(error))

    level = float(np.mean(calibration.rated))
    player = calibration.player(level)
    for _ in range(_MOST_ROUNDS):
        start = calibration.player(level)._replace(s=player.s, c=player.c)
        choices = Choices(turns, start)
        player = fit(choices, calibration.loss)
        before, level = level, implied(player)
        if abs(level - before) < TOLERANCE:
            break
    return level, margin(choices, calibration.loss, player, implied), player


def range_note(rating: float, calibration: Calibration) -> list[str]:
    low, high = calibration.rated
    if low <= rating <= high:
        return []
    side = "below" if rating < low else "above"
    return [f"{rating:.0f} is {side} the calibrated range, {low} to {high}: the number is an extrapolation."]
