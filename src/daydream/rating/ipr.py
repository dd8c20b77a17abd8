"""The intrinsic performance rating, by the two-tier regression."""

from typing import NamedTuple

import numpy as np

from daydream.rating.calibration import Calibration
from daydream.rating.fit import fit, margin
from daydream.rating.model import Choices, Parameters
from daydream.rating.turns import Turns

FEWEST_MOVES = 50
TOLERANCE, _MOST_ROUNDS = 1, 12


class Estimate(NamedTuple):
    level: float
    margin: float  # half the 95% interval
    player: Parameters
    error: float  # the average error that the player is projected to make on the reference positions


def average_error(reference: Turns, errors: np.ndarray, player: Parameters) -> float:
    return max(float(Choices(reference, player).chances() @ errors) / len(reference), 1e-4)


def estimate(turns: Turns, calibration: Calibration) -> Estimate:
    """Fit s and c as a player of some level sees the turns, find the level that they imply, and repeat."""

    def error(player: Parameters) -> float:
        return average_error(calibration.reference, calibration.reference_errors, player)

    def implied(player: Parameters) -> float:
        return calibration.line[0] + calibration.line[1] * float(np.log(error(player)))

    level = float(np.mean(calibration.rated))
    player = calibration.player(level)
    for _ in range(_MOST_ROUNDS):
        start = calibration.player(level)._replace(s=player.s, c=player.c)
        choices = Choices(turns, start)
        player = fit(choices, calibration.loss)
        before, level = level, implied(player)
        if abs(level - before) < TOLERANCE:
            break
    return Estimate(level, margin(choices, calibration.loss, player, implied), player, error(player))


def range_note(rating: float, calibration: Calibration) -> list[str]:
    low, high = calibration.rated
    if low <= rating <= high:
        return []
    side = "below" if rating < low else "above"
    return [f"{rating:.0f} is {side} the calibrated range, {low} to {high}: the number is an extrapolation."]
