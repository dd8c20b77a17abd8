"""How hard a position is: what a player of some rating is projected to lose in it."""

import numpy as np

from daydream.rating.model import Choices, expectation


def projected_error(choices: Choices) -> np.ndarray:
    """By turn, in flattened pawns."""
    return choices.turns.total(choices.chances() * choices.errors)


def points_lost(choices: Choices) -> np.ndarray:
    """By move: how far it lowers the points that the mover can expect."""
    turns = choices.turns
    points = expectation(turns.values[:, -1], choices.player)
    return turns.spread(np.maximum.reduceat(points, turns.starts)) - points


def expectation_loss(choices: Choices) -> np.ndarray:
    """By turn, in points."""
    return choices.turns.total(choices.chances() * points_lost(choices))
