"""Fits the sensitivity s and the consistency c that explain a set of moves.

Regan calls it the inner regression.

The two trade off strongly against each other. So the search is over a *point* whose coordinates hardly do:
ln((_PIVOT / s)^c), ln c, and ev.
"""

from collections.abc import Callable
from itertools import product

import numpy as np
from scipy import optimize, special

from daydream.rating.model import Choices, Parameters
from daydream.rating.performance import TESTS, moments_by_turn
from daydream.settings import LossSettings

_PIVOT = 0.5
_BOUNDS = [(-3.0, 3.0), (np.log(0.1), np.log(3.0)), (-1.0, 2.0)]
MIN_CHANCE = 1e-4  # Any move has this chance, or else one slip of the mouse would decide the likelihood.
_DIFFERENCE_STEP = 0.02


def fit(choices: Choices, loss: LossSettings, free: str = "s c") -> Parameters:
    """Return the player who minimises the loss. Only the `free` parameters vary: "s", "s c" or "s c ev"."""
    dimensions = len(free.split())
    bounds = _BOUNDS[:dimensions]
    start = np.clip(_to_point(choices.player)[:dimensions], *np.transpose(bounds))

    def mean_loss(point: np.ndarray) -> float:
        sums = _loss_terms(choices, _to_player(point, choices.player)).sum(1)
        return float(_total_loss(sums, loss)) / len(choices.turns)

    if "ev" in free:
        # The loss has a cusp wherever ev changes a turn's favourite move, and that misleads a gradient.
        simplex = np.vstack([start, start + 0.15 * np.eye(dimensions)])
        options = {"initial_simplex": simplex, "xatol": 0.02, "fatol": 1e-3}
        best = optimize.minimize(mean_loss, start, method="Nelder-Mead", bounds=bounds, options=options)
    else:
        options = {"eps": 1e-6, "ftol": 1e-7, "gtol": 1e-4, "maxfun": 300}
        best = optimize.minimize(mean_loss, start, method="L-BFGS-B", bounds=bounds, options=options)
    return _to_player(best.x, choices.player)


def margin(
    choices: Choices, loss: LossSettings, fitted: Parameters, measure: Callable[[Parameters], float]
) -> float:
    """Return half the width of the 95% interval of `measure(fitted)`.

    It is a jackknife over games. One Newton step stands in for fitting again without each game.
    """
    step = _DIFFERENCE_STEP
    centre = _to_point(fitted)[:2]
    group_of_turn = choices.turns.resampling_groups()
    groups = int(group_of_turn.max()) + 1

    # At 3 × 3 points around the centre, find the loss without each group, and last the loss with all of them.
    losses = np.empty((3, 3, groups + 1))
    for i, j in product(range(3), repeat=2):
        terms = _loss_terms(choices, _to_player(centre + step * np.array([i - 1, j - 1]), fitted))
        sums_by_group = np.array([np.bincount(group_of_turn, term, groups + 1) for term in terms])
        losses[i, j] = _total_loss(sums_by_group.sum(1, keepdims=True) - sums_by_group, loss)

    gradients = np.array([losses[2, 1] - losses[0, 1], losses[1, 2] - losses[1, 0]]) / (2 * step)
    whole = losses[..., -1]
    second_difference = np.array([1, -2, 1])
    mixed = (whole[2, 2] - whole[2, 0] - whole[0, 2] + whole[0, 0]) / 4
    hessian = (
        np.array([[whole[:, 1] @ second_difference, mixed], [mixed, whole[1] @ second_difference]]) / step**2
    )
    shifts = np.linalg.pinv(hessian * (groups - 1) / groups) @ gradients[:, :-1]  # [2, groups]

    measure_gradient = [
        (measure(_to_player(centre + offset, fitted)) - measure(_to_player(centre - offset, fitted)))
        / (2 * step)
        for offset in step * np.eye(2)
    ]
    return jackknife_margin(measure_gradient @ shifts)


def jackknife_margin(estimates: np.ndarray) -> float:
    """Return half the width of a 95% interval, from the estimates that leave out one group each."""
    degrees_of_freedom = len(estimates) - 1
    return float(special.stdtrit(degrees_of_freedom, 0.975) * np.sqrt(degrees_of_freedom * estimates.var()))


def _to_point(player: Parameters) -> np.ndarray:
    return np.array([player.c * np.log(_PIVOT / player.s), np.log(player.c), player.ev])


def _to_player(point: np.ndarray, base: Parameters) -> Parameters:
    """Return `base` with the parameters that a point gives. The point may lack its last coordinates."""
    steepness, log_c, ev = np.concatenate([point, _to_point(base)[len(point) :]]).tolist()
    c = float(np.exp(log_c))
    return base._replace(s=float(_PIVOT * np.exp(-steepness / c)), c=c, ev=ev)


def _loss_terms(choices: Choices, player: Parameters) -> np.ndarray:
    """Return [terms, turns]: each turn's deviance, then each test's residual, then each test's variance."""
    chances = choices.chances(player)
    actual, projected, variance = moments_by_turn(choices, chances)
    deviance = -2 * np.log(chances[choices.turns.chosen] + MIN_CHANCE)
    return np.vstack([deviance, actual - projected, variance])


def _total_loss(sums: np.ndarray, loss: LossSettings) -> np.ndarray:
    """From the sums of those terms, return the weighted deviance plus the tests' squared z-scores."""
    residuals, variances = np.split(sums[1:], 2)
    weights = np.array([getattr(loss, test) for test in TESTS])
    return loss.likelihood * sums[0] + weights @ (residuals**2 / (variances + 1e-3))
