"""Regan's model: from the values of the legal moves to the chance that a player makes each."""

from typing import NamedTuple

import numpy as np

from daydream.rating.turns import Turns

WORST_ERROR = 5.0  # pawns. Any more loses the game no more surely, and a mate would swamp every mean.
_STEEPEST, _RAREST = 30.0, 60.0  # bounds on two logarithms, past which a move is never played anyway


class Parameters(NamedTuple):
    """A virtual player. The defaults switch every refinement off."""

    s: float = 0.1  # sensitivity: the smaller, the finer the differences that the player tells apart
    c: float = 0.5  # consistency: the larger, the rarer a gross error
    am: float = 1  # flattening, for the side that is behind
    bm: float = 0
    ap: float = 1  # and for the side that is ahead
    bp: float = 0
    ev: float = 0  # eagerness: how far a move is judged by its value at low depths
    v: float = 0  # gradient: the slope of the depth weights
    tie: float = 0.5  # the share of the first-listed of two equal best moves
    la: float = 0  # the expectation curve: its floor, slope, ceiling and skew
    lb: float = 1
    lk: float = 1
    lq: float = 1


def log_errors(turns: Turns) -> np.ndarray:
    """Each move's error on the logarithmic scale, which is the same at every rating."""
    best = turns.spread(turns.values[turns.starts, -1])
    ends = np.stack([best, np.maximum(turns.values[:, -1], best - WORST_ERROR)])
    first, own = np.sign(ends) * np.log1p(np.abs(ends))
    return first - own


def raw_errors(turns: Turns) -> np.ndarray:
    """What each move gives up, at each depth, against the best move at that depth."""
    return np.minimum(
        turns.spread(np.maximum.reduceat(turns.values, turns.starts)) - turns.values, WORST_ERROR
    )


def flattening(value: np.ndarray, player: Parameters) -> np.ndarray:
    """What an error in a position of this value counts for, beside the same one in an equal position."""
    a, b = np.where(value < 0, player.am, player.ap), np.where(value < 0, player.bm, player.bp)
    return a / (a + b * np.abs(value))


def swing(errors: np.ndarray, v: float) -> np.ndarray:
    """From errors by depth. It is negative for a trap, which looks better at low depths than it is."""
    depths = errors.shape[1]
    weights = np.maximum(1 / depths + v * (np.arange(depths) - (depths - 1) / 2), 0)
    return errors @ (weights / weights.sum()) - errors[:, -1]


def expectation(value: np.ndarray, player: Parameters) -> np.ndarray:
    """The points that the mover can expect from a position of this value."""
    return player.la + (player.lk - player.la) / (1 + player.lq * np.exp(np.minimum(-player.lb * value, 50)))


def probabilities(turns: Turns, errors: np.ndarray, s: float, c: float) -> np.ndarray:
    """pᵢ = p₀ ^ exp((δᵢ / s)^c), summing to 1 in each turn. Each turn has a move whose error is 0."""
    powers = np.exp(np.minimum((errors / s) ** c, _STEEPEST))
    zeros = np.flatnonzero(errors == 0)
    favourite = zeros[np.searchsorted(zeros, turns.starts)]
    powers[favourite] = np.exp(_STEEPEST)
    runner_up, alone = np.minimum.reduceat(powers, turns.starts), turns.counts == 1
    # Newton's method for t = −ln p₀, on ln(the other moves' sum) − ln(1 − p₀). That is convex and falling,
    # and this start lies below its root, so no step overshoots.
    t = np.log1p(runner_up) / (2 * runner_up)
    for _ in range(50):
        chances = np.exp(-np.minimum(turns.spread(t) * powers, _RAREST))
        chances[favourite] = 0
        left = -np.expm1(-t)
        others = np.where(alone, left, turns.total(chances))
        gap = np.log(others / left)
        if np.abs(gap).max() < 1e-9:
            break
        t = t + gap / (turns.total(chances * powers) / others + (1 - left) / left)
    chances[favourite] = np.exp(-t)
    return chances / turns.spread(turns.total(chances))


class Choices:
    """Turns as a player of some rating sees them: all that does not depend on s and c."""

    def __init__(self, turns: Turns, player: Parameters) -> None:
        self.turns, self.player = turns, player
        scale = turns.spread(flattening(turns.values[turns.starts, -1], player))
        by_depth = raw_errors(turns)
        self.errors = scale * by_depth[:, -1]
        self.tied = self.errors == 0
        self._swing = scale * swing(by_depth, player.v)
        # Each of the equal best moves is played less than the one listed before it.
        order = self.tied * ((1 - player.tie) / player.tie) ** (turns.places * self.tied)
        mean = turns.total(order) / turns.total(self.tied.astype(int))
        self._order = np.where(self.tied, order / turns.spread(mean), 1)

    def chances(self, player: Parameters | None = None) -> np.ndarray:
        """Each move's probability. `player` may differ from the first in s, c and ev."""
        turns, player = self.turns, player or self.player
        seeming = self.errors + player.ev * self._swing
        seeming -= turns.spread(np.minimum.reduceat(seeming, turns.starts))
        chances = probabilities(turns, seeming, player.s, player.c) * self._order
        return chances / turns.spread(turns.total(chances))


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
