"""How hard a position is: what a player of some rating is projected to lose in it."""

import numpy as np

from daydream.rating.model import Choices, expectation

WEIGHTS = ("unit", "expectation")


def projected_error(choices: Choices) -> np.ndarray:
    """By turn, in flattened pawns."""
    return choices.turns.total(choices.chances() * choices.errors)


def expectation_loss(choices: Choices) -> np.ndarray:
    """By turn, in points."""
    turns = choices.turns
    points = expectation(turns.values[:, -1], choices.player)
    lost = turns.spread(np.maximum.reduceat(points, turns.starts)) - points
    return turns.total(choices.chances() * lost)


def weigh(choices: Choices, weights: str) -> np.ndarray:
    """What each turn counts for in a test. Only the proportions matter."""
    return expectation_loss(choices) if weights == "expectation" else np.ones(len(choices.turns))
