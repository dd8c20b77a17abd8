"""The performance tests, which compare the moves that were played with those that the model projects."""

from collections.abc import Mapping

import numpy as np

from daydream.rating.calibration.calibration import Calibration
from daydream.rating.difficulty import turn_difficulty
from daydream.rating.model import Choices
from daydream.rating.turns import Turns
from daydream.results.calibration import PerformanceTest

WEIGHTS = ("unit", "expectation")  # Either every turn counts the same, or each counts by its difficulty.
TESTS = ("move_match", "equal_value", "scaled_difference")
_SIGNS = (1, 1, -1)  # With these, a positive z-score always means better play than was projected.


def moments_by_turn(choices: Choices, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the actual figures, their projections and the projections' variances, each as [tests, turns]."""
    turns = choices.turns
    chance_of_first = chances[turns.starts]
    chance_of_best = turns.sum_by_turn(chances * choices.is_best)
    weighted_errors = chances * choices.losses
    mean_error = turns.sum_by_turn(weighted_errors)
    actual = [turns.played == 0, choices.is_best[turns.chosen], choices.played_losses]
    projected = [chance_of_first, chance_of_best, mean_error]
    variance = [
        chance_of_first * (1 - chance_of_first),
        chance_of_best * (1 - chance_of_best),
        turns.sum_by_turn(weighted_errors * choices.losses + chances * choices.loss_variances)
        - mean_error**2,
    ]
    return np.array(actual), np.array(projected), np.array(variance)


def z_scores(
    choices: Choices, weights: np.ndarray, multipliers: Mapping[str, float], corrections: Mapping[str, float]
) -> dict[str, PerformanceTest]:
    """Run each test, with a weight for each turn.

    A test's standard deviation is scaled by its multiplier, and its projection by its correction. Both
    default to 1.
    """
    actual_by_turn, projected_by_turn, variance_by_turn = moments_by_turn(choices, choices.chances())
    shares = weights / max(weights.sum(), 1e-12)
    actual = actual_by_turn @ shares
    projected = projected_by_turn @ shares * [corrections.get(test, 1) for test in TESTS]
    deviation = np.sqrt(np.maximum(variance_by_turn @ shares**2, 1e-24))
    deviation = deviation * [multipliers.get(test, 1) for test in TESTS]
    z = _SIGNS * (actual - projected) / deviation
    return {
        test: PerformanceTest(actual=actual[index], projected=projected[index], z=z[index])
        for index, test in enumerate(TESTS)
    }


def run_tests(
    turns: Turns, calibration: Calibration, level: float, weights: str
) -> dict[str, PerformanceTest]:
    """Test the moves against a player of this level. `weights` is one of `WEIGHTS`."""
    choices = Choices(turns, calibration.player(level))
    turn_weights = (
        turn_difficulty(choices, calibration, level, weights)
        if weights == "expectation"
        else np.ones(len(turns))
    )
    multipliers = calibration.multipliers.get(weights, {})
    corrections = calibration.corrections.get(weights, {})
    return z_scores(choices, turn_weights, multipliers, corrections)
