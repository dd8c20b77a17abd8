"""How hard a position is: what a player of some rating is projected to lose in it."""

import numpy as np

from daydream.rating.model import Choices, expectation


def projected_error(choices: Choices) -> np.ndarray:
    """By turn, in flattened pawns."""
    return choices.turns.total(choices.chances() * choices.errors)


def expectation_loss(choices: Choices) -> np.ndarray:
    """By turn, in points."""
    turns = choices.turns
    points = expectation(turns.values[:, -1], choices.player)
    lost = turns.spread(np.maximum.reduceat(points, turns.starts)) - points
    return turns.total(choices.chances() * lost)
