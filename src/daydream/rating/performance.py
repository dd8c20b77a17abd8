"""Performance tests: the moves that were played, against those that the model projects."""

from collections.abc import Mapping

import numpy as np

from daydream.rating.calibration.calibration import Calibration
from daydream.rating.model import Choices, expectation_loss
from daydream.rating.turns import Turns

Scores = dict[str, dict[str, float]]
WEIGHTS = ("unit", "expectation")
TESTS = ("move_match", "equal_value", "scaled_difference")
_BETTER = (1, 1, -1)  # so that a positive z-score always means better play than projected


def moments(choices: Choices, chances: np.ndarray) -> np.ndarray:
    """[3, tests, turns]: the actual figure, the projected one, and its variance."""
    turns, errors = choices.turns, choices.errors
    first, equal = chances[turns.starts], turns.total(chances * choices.tied)
    weighted = chances * errors
    mean = turns.total(weighted)
    return np.array(
        [
            [turns.played == 0, choices.tied[turns.chosen], errors[turns.chosen]],
            [first, equal, mean],
            [first * (1 - first), equal * (1 - equal), turns.total(weighted * errors) - mean**2],
        ]
    )


def z_scores(
    choices: Choices, weights: np.ndarray, multipliers: Mapping[str, float], corrections: Mapping[str, float]
) -> Scores:
    """A test's σ is scaled by its multiplier, and its projection by its correction. Both default to 1."""
    actual, projected, variance = moments(choices, choices.chances())
    shares = weights / max(weights.sum(), 1e-12)
    expected = projected @ shares * [corrections.get(test, 1) for test in TESTS]
    sigma = np.sqrt(np.maximum(variance @ shares**2, 1e-24)) * [multipliers.get(test, 1) for test in TESTS]
    figures = np.column_stack([actual @ shares, expected, _BETTER * (actual @ shares - expected) / sigma])
    return {
        test: dict(zip(("actual", "projected", "z"), row, strict=True))
        for test, row in zip(TESTS, figures.tolist(), strict=True)
    }


def run_tests(turns: Turns, calibration: Calibration, level: float, weights: str) -> Scores:
    choices = Choices(turns, calibration.player(level))
    counts_for = expectation_loss(choices) if weights == "expectation" else np.ones(len(turns))
    multipliers, corrections = (
        calibration.multipliers.get(weights, {}),
        calibration.corrections.get(weights, {}),
    )
    return z_scores(choices, counts_for, multipliers, corrections)
