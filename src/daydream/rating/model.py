"""Regan's model, which turns the values of the legal moves into the probability that a player makes each.

A move's *error* is how much worse it is than the best move, in pawns. The analysis gives it twice: the
table has a rough error for every legal move, and the check has a sound one for the move that was played.
"""

from typing import NamedTuple

import numpy as np

from daydream.rating.turns import Turns

# A greater error than this loses the game no more surely, and the value of a mate would swamp every mean.
MAX_ERROR = 5.0

# These bound two logarithms. A move that reaches either one is never played anyway.
_MAX_LOG_POWER = 30.0
_MAX_SURPRISE = 60.0
_MAX_NEWTON_STEPS = 50


class Parameters(NamedTuple):
    """A virtual player. The names are Regan's but for the last four. The defaults switch refinements off."""

    s: float = 0.1  # Sensitivity: the smaller it is, the finer the differences that the player sees.
    c: float = 0.5  # Consistency: the larger it is, the rarer a gross error.
    # These say how much less an error counts in an unequal position. See `flattening`.
    am: float = 1  # am and bm are for the side that is behind.
    bm: float = 0
    ap: float = 1  # ap and bp are for the side that is ahead.
    bp: float = 0
    ev: float = 0  # Eagerness: how far the player judges a move by its value at low depths.
    v: float = 0  # The slope of the weights that the depths get in `swing`.
    tie: float = 0.5  # Of two equal best moves, the one that the engine lists first gets this share.
    # These shape the curve from a position's value to the expected points. See `expectation`.
    la: float = 0  # its floor
    lb: float = 1  # its slope
    lk: float = 1  # its ceiling
    lq: float = 1  # its skew
    focus: float = 0  # How much more surely the player finds a move that stands out from all the others.
    # These say what a check finds, for a move that is not the engine's first. See `expected_losses`.
    hidden: float = 0  # its mean loss, if the table shows no error
    trust: float = 1  # the share of the table's error that it adds to that
    scatter: float = 0  # its variance, divided by its mean


def log_errors(turns: Turns, player: Parameters) -> np.ndarray:
    """Return each move's expected loss on a logarithmic scale, [moves], which is the same at every rating."""

    def signed_log(value: np.ndarray) -> np.ndarray:
        return np.sign(value) * np.log1p(np.abs(value))

    best = turns.repeat_for_moves(turns.position_values)
    own = best - expected_losses(turns, np.minimum(best - turns.values[:, -1], MAX_ERROR), player)
    return signed_log(best) - signed_log(own)


def raw_errors(turns: Turns) -> np.ndarray:
    """Return what each move gives up against the best move at each depth, [moves, depths]."""
    best = turns.repeat_for_moves(turns.max_by_turn(turns.values))
    return np.minimum(best - turns.values, MAX_ERROR)


def played_errors(turns: Turns, if_unchecked: np.ndarray | None = None) -> np.ndarray:
    """Return each played move's checked loss, [turns].

    A move that has no check gets its entry in `if_unchecked`, which defaults to its error in the table.
    """
    if if_unchecked is None:
        if_unchecked = raw_errors(turns)[turns.chosen, -1]
    if turns.checked_loss is None:
        return if_unchecked
    return np.where(np.isnan(turns.checked_loss), if_unchecked, np.minimum(turns.checked_loss, MAX_ERROR))


def expected_losses(turns: Turns, errors: np.ndarray, player: Parameters) -> np.ndarray:
    """From the table's errors [moves], return the mean loss that a check finds if the player makes each move.

    The table misses some errors and imagines others, so the mean loss is less extreme than the table's error.
    """
    return (turns.ranks > 0) * (player.hidden + player.trust * errors)


def flattening(value: np.ndarray, player: Parameters) -> np.ndarray:
    """Return how much an error counts in a position of this value. In an equal position it counts 1."""
    a = np.where(value < 0, player.am, player.ap)
    b = np.where(value < 0, player.bm, player.bp)
    return a / (a + b * np.abs(value))


def swing(errors: np.ndarray, slope: float) -> np.ndarray:
    """From errors [moves, depths], return how much worse each move looks over all depths than at the last.

    It is negative for a trap, which looks better at low depths than it is.
    """
    depths = errors.shape[1]
    weights = np.maximum(1 / depths + slope * (np.arange(depths) - (depths - 1) / 2), 0)
    return errors @ (weights / weights.sum()) - errors[:, -1]


def expectation(value: np.ndarray, player: Parameters) -> np.ndarray:
    """Return the points that the mover can expect from a position of this value."""
    return player.la + (player.lk - player.la) / (1 + player.lq * np.exp(np.minimum(-player.lb * value, 50)))


def probabilities(turns: Turns, errors: np.ndarray, s: float, c: float) -> np.ndarray:
    """Return the probability of each move, by Regan's equation pᵢ = p₀ ^ exp((errorᵢ / s)^c).

    Each turn must have a move whose error is 0. That is its *favourite*, and p₀ is the favourite's
    probability, which is chosen so that the turn's probabilities sum to 1.
    """
    powers = np.exp(np.minimum((errors / s) ** c, _MAX_LOG_POWER))
    without_error = np.flatnonzero(errors == 0)
    favourites = without_error[np.searchsorted(without_error, turns.starts)]
    powers[favourites] = np.exp(_MAX_LOG_POWER)  # This leaves the favourites out of the next line.
    runner_up_power = turns.min_by_turn(powers)
    has_one_move = turns.counts == 1

    # Newton's method finds surprise = −ln p₀ as the root of ln(the other moves' sum) − ln(1 − p₀).
    # That function is convex and falling, and this start lies below its root, so no step overshoots.
    surprise = np.log1p(runner_up_power) / (2 * runner_up_power)
    for _ in range(_MAX_NEWTON_STEPS):
        chances = np.exp(-np.minimum(turns.repeat_for_moves(surprise) * powers, _MAX_SURPRISE))
        chances[favourites] = 0
        remainder = -np.expm1(-surprise)  # 1 − p₀
        others = np.where(has_one_move, remainder, turns.sum_by_turn(chances))
        gap = np.log(others / remainder)
        if np.abs(gap).max() < 1e-9:
            break
        surprise = surprise + gap / (
            turns.sum_by_turn(chances * powers) / others + (1 - remainder) / remainder
        )
    chances[favourites] = np.exp(-surprise)
    return turns.normalised(chances)


class Choices:
    """Turns as one player sees them. It holds all that does not depend on s, c and ev, which fits vary."""

    def __init__(self, turns: Turns, player: Parameters) -> None:
        self.turns = turns
        self.player = player
        scale = turns.repeat_for_moves(flattening(turns.position_values, player))
        errors_by_depth = raw_errors(turns)
        self.errors = scale * errors_by_depth[:, -1]  # [moves], flattened
        self.is_best = self.errors == 0
        losses = expected_losses(turns, errors_by_depth[:, -1], player)
        self.losses = scale * losses  # [moves], flattened
        self.played_losses = scale[turns.chosen] * played_errors(turns, losses[turns.chosen])  # [turns]
        # A check's result scatters around its mean. A move that has no check counts as that mean.
        is_checked = (
            False if turns.checked_loss is None else turns.repeat_for_moves(~np.isnan(turns.checked_loss))
        )
        self.loss_variances = is_checked * scale**2 * player.scatter * losses  # [moves]
        self._swing = scale * swing(errors_by_depth, player.v)
        # Each of several equal best moves is played less than the one listed before it.
        tie_weights = self.is_best * ((1 - player.tie) / player.tie) ** (turns.ranks * self.is_best)
        mean_weight = turns.sum_by_turn(tie_weights) / turns.sum_by_turn(self.is_best.astype(int))
        self._tie_factors = np.where(self.is_best, tie_weights / turns.repeat_for_moves(mean_weight), 1)

    def chances(self, player: Parameters | None = None) -> np.ndarray:
        """Return each move's probability. A `player` that is given may have other s, c, ev and focus."""
        turns = self.turns
        player = player or self.player
        apparent_errors = self.errors + player.ev * self._swing
        apparent_errors -= turns.repeat_for_moves(turns.min_by_turn(apparent_errors))
        if player.focus:
            runner_up_error = turns.min_by_turn(
                np.where(apparent_errors == 0, 2 * MAX_ERROR, apparent_errors)
            )
            apparent_errors *= turns.repeat_for_moves((1 + runner_up_error) ** player.focus)
        return turns.normalised(probabilities(turns, apparent_errors, player.s, player.c) * self._tie_factors)


def projected_error(choices: Choices) -> np.ndarray:
    """Return the flattened error that the player is projected to make in each turn."""
    return choices.turns.sum_by_turn(choices.chances() * choices.losses)


def expectation_loss(choices: Choices) -> np.ndarray:
    """Return the expected points that the player is projected to give up in each turn."""
    turns = choices.turns
    best = turns.repeat_for_moves(turns.position_values)
    values = best - expected_losses(turns, best - turns.values[:, -1], choices.player)
    points = expectation(values, choices.player)
    points_lost = turns.repeat_for_moves(turns.max_by_turn(points)) - points
    return turns.sum_by_turn(choices.chances() * points_lost)
