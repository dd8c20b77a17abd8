"""Performance tests: the moves that were played, against those that the model projects."""

from collections.abc import Mapping

import numpy as np

from daydream.rating.model import Choices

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
    choices: Choices, weights: np.ndarray, multipliers: Mapping[str, float]
) -> dict[str, dict[str, float]]:
    """A game's turns are not independent, so each test's σ is widened by its multiplier."""
    actual, projected, variance = moments(choices, choices.chances())
    shares = weights / max(weights.sum(), 1e-12)
    figures = actual @ shares, projected @ shares, np.sqrt(np.maximum(variance @ shares**2, 1e-24))
    return {
        test: {
            "actual": float(seen),
            "projected": float(expected),
            "z": float(better * (seen - expected) / (sigma * multipliers[test])),
        }
        for test, better, seen, expected, sigma in zip(TESTS, _BETTER, *figures, strict=True)
    }
