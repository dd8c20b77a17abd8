"""The inner regression: the s and c that explain a set of moves."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from scipy import optimize, special

from daydream.rating.model import Choices, Parameters
from daydream.rating.performance import TESTS, moments
from daydream.settings import LossSettings

# s and c trade off strongly. The search is over ln((_PIVOT / s)^c) and ln c, which hardly do.
_PIVOT = 0.5
_BOUNDS = [(-3.0, 3.0), (np.log(0.1), np.log(3.0)), (-1.0, 2.0)]
_SLIP = 1e-4  # the least chance of any move, or one slip of the mouse would decide the likelihood
_STEP = 0.02


def fit(choices: Choices, loss: LossSettings, free: str = "s c") -> Parameters:
    """The player who minimises the loss. `free` is "s", "s c" or "s c ev"; the rest stays as it was."""
    player, count = choices.player, len(free.split())
    bounds = _BOUNDS[:count]
    start = np.clip(_point(player)[:count], *np.transpose(bounds))

    def mean_loss(point: np.ndarray) -> float:
        return float(_loss(_terms(choices, _player(point, player)).sum(1), loss)) / len(choices.turns)

    method, options = "L-BFGS-B", dict[str, Any](eps=1e-6, ftol=1e-7, gtol=1e-4, maxfun=300)
    if "ev" in free:  # the loss has a cusp wherever ev changes a turn's favourite, which misleads a gradient
        simplex = np.vstack([start, start + 0.15 * np.eye(count)])
        method, options = "Nelder-Mead", {"initial_simplex": simplex, "xatol": 0.02, "fatol": 1e-3}
    return _player(
        optimize.minimize(mean_loss, start, method=method, bounds=bounds, options=options).x, player
    )


def margin(
    choices: Choices, loss: LossSettings, fitted: Parameters, measure: Callable[[Parameters], float]
) -> float:
    """Half the 95% interval of `measure(fitted)`: a jackknife over games, with a Newton step for a refit."""
    centre = _point(fitted)[:2]
    group = choices.turns.groups()
    groups = int(group.max()) + 1
    # On a 3 × 3 stencil: the loss without each group, and last the loss with all of them.
    losses = np.empty((3, 3, groups + 1))
    for i, j in product(range(3), repeat=2):
        terms = _terms(choices, _player(centre + _STEP * np.array([i - 1, j - 1]), fitted))
        sums = np.array([np.bincount(group, row, groups + 1) for row in terms])
        losses[i, j] = _loss(sums.sum(1, keepdims=True) - sums, loss)
    slopes = np.array([losses[2, 1] - losses[0, 1], losses[1, 2] - losses[1, 0]]) / (2 * _STEP)
    whole, bend = losses[..., -1], np.array([1, -2, 1])
    twist = (whole[2, 2] - whole[2, 0] - whole[0, 2] + whole[0, 0]) / 4
    curvature = np.array([[whole[:, 1] @ bend, twist], [twist, whole[1] @ bend]]) / _STEP**2
    shifts = np.linalg.pinv(curvature * (groups - 1) / groups) @ slopes[:, :-1]
    effects = [
        (measure(_player(centre + step, fitted)) - measure(_player(centre - step, fitted))) / (2 * _STEP)
        for step in _STEP * np.eye(2)
    ]
    return float(special.stdtrit(groups - 1, 0.975) * np.sqrt((groups - 1) * np.var(effects @ shifts)))


def _point(player: Parameters) -> np.ndarray:
    return np.array([player.c * np.log(_PIVOT / player.s), np.log(player.c), player.ev])


def _player(point: np.ndarray, others: Parameters) -> Parameters:
    steepness, log_c, ev = np.concatenate([point, _point(others)[len(point) :]]).tolist()
    c = float(np.exp(log_c))
    return others._replace(s=float(_PIVOT * np.exp(-steepness / c)), c=c, ev=ev)


def _terms(choices: Choices, player: Parameters) -> np.ndarray:
    """What each turn adds to the loss's sums: its deviance, the tests' residuals, and their variances."""
    chances = choices.chances(player)
    actual, projected, variance = moments(choices, chances)
    return np.vstack([-2 * np.log(chances[choices.turns.chosen] + _SLIP), actual - projected, variance])


def _loss(sums: np.ndarray, loss: LossSettings) -> np.ndarray:
    residuals, variances = np.split(sums[1:], 2)
    weights = np.array([getattr(loss, test) for test in TESTS])
    return loss.likelihood * sums[0] + weights @ (residuals**2 / (variances + 1e-3))
