"""The *difficulty* of a turn: what a player of some level can be expected to lose in it.

The model's own projections differ more between turns than people's real losses do. So each projection is
drawn towards the mean, by a share that the calibration fits.
"""

import numpy as np

from daydream.rating.calibration.calibration import Calibration
from daydream.rating.model import Choices, expectation_loss, projected_error


def turn_difficulty(choices: Choices, calibration: Calibration, level: float, weights: str) -> np.ndarray:
    """Return each turn's difficulty, for `choices` that are those of the typical player of this level.

    With the weights "unit" it is in pawns. With "expectation" it is in points, and the average turn has 1.
    """

    def mapped(name: str, if_missing: float) -> float:
        # A calibration of an earlier release lacks some mappings, and takes the projections as they are.
        return calibration.mapped(name, level) if name in calibration.mappings else if_missing

    if weights == "expectation":
        relative = expectation_loss(choices) / calibration.mapped("mean_loss", level)
        return 1 + mapped("loss_spread", 1) * (relative - 1)
    mean = mapped("mean_error", 0)
    return mean + mapped("error_spread", 1) * (projected_error(choices) - mean)
