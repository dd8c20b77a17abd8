"""Measures how long it takes to fit Regan's model to 10,000 analysed positions, and to rate them.

The positions are the shipped calibration's, and the moves are those of a simulated player rated 2200.
"""

import math
import time

import numpy as np

from benchmarks._shared import Measurement
from daydream.rating.calibration.calibration import Calibration
from daydream.rating.estimate import estimate
from daydream.rating.fit import fit
from daydream.rating.model import Choices
from daydream.util.seeds import stream

POSITIONS = 10_000


def run() -> list[Measurement]:
    calibration = Calibration.read()
    turns = calibration.reference.take(np.arange(POSITIONS) % len(calibration.reference))
    turns.ply[:] = 40
    truth = Choices(turns, calibration.player(2200))
    turns = turns.with_sampled_moves(truth.chances(), stream(0, "benchmark"))

    start = time.perf_counter()
    fitted = fit(Choices(turns, calibration.player(1400)), calibration.loss)
    fit_seconds = time.perf_counter() - start
    level = estimate(turns, calibration).level
    rating_seconds = time.perf_counter() - start - fit_seconds
    if not math.isclose(fitted.c, truth.player.c, rel_tol=0.2) or abs(level - 2200) > 200:
        raise RuntimeError("The fit did not find the player who made the moves.")

    return [
        Measurement("Fit s and c, 10,000 positions", "s", fit_seconds),
        Measurement("IPR and interval, 10,000 positions", "s", rating_seconds),
    ]
