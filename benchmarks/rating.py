"""Regan's model on 10,000 analysed positions: the shipped reference positions, with simulated moves."""

import math
import time
from typing import Any

import numpy as np
from scipy.optimize import brentq

from benchmarks._shared import per_second, row
from daydream._seeds import stream
from daydream.rating.calibration import Calibration
from daydream.rating.fit import fit
from daydream.rating.ipr import estimate
from daydream.rating.model import Choices, probabilities

POSITIONS, ALLOWED = 10_000, 5


def _one_by_one(positions: list[np.ndarray], s: float, c: float) -> list[np.ndarray]:
    found = []
    for errors in positions:
        powers = np.exp((errors / s) ** c)
        found.append(brentq(lambda p, powers: (p**powers).sum() - 1, 0, 1, (powers,)) ** powers)
    return found


def run() -> list[dict[str, Any]]:
    calibration = Calibration.read()
    turns = calibration.reference.take(np.arange(POSITIONS) % len(calibration.reference))
    truth = Choices(turns, calibration.player(2200))
    turns, (s, c) = turns.draw(truth.chances(), stream(0, "benchmark")), truth.player[:2]

    start = time.perf_counter()
    fitted = fit(Choices(turns, calibration.player(1400)), calibration.loss)
    fitting = time.perf_counter() - start
    level = estimate(turns, calibration).level
    rating = time.perf_counter() - start - fitting
    if not math.isclose(fitted.c, c, rel_tol=0.2) or abs(level - 2200) > 200:
        raise RuntimeError("The fit did not find the player who made the moves.")

    some = np.split(truth.errors, turns.starts[1:])[:500]
    theirs = per_second(lambda: len(_one_by_one(some, s, c)), 0.5)
    ours = per_second(lambda: probabilities(turns, truth.errors, s, c).size and POSITIONS, 0.5)
    return [
        row("Move probabilities", "positions/s", ours, theirs, "a root finder for each position", 5),
        row("Fit s and c, 10,000 positions", "s", fitting, ALLOWED, "the time allowed", 1),
        row("IPR and interval, 10,000 positions", "s", rating, ALLOWED, "the time allowed", 1),
    ]
