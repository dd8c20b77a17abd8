"""Fits the scale: the pool's usual choice, the features' weights, and the curve from rating to score."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from daydream.rating.calibration.rated_turns import RatedTurns
from daydream.rating.calibration.scale import Scale, softmax
from daydream.rating.features import move_features
from daydream.rating.turns import Turns

_FOLDS = 10
_KNOTS = 20
_MAX_NEWTON_STEPS = 20
# The features correlate, and would otherwise get large opposed weights. This is a share of each one's
# variance.
_RIDGE = 0.5
_WEAKEST_SHARE = 0.25  # This share of the games is left out where the features' slopes are measured.


class _GameMeans(NamedTuple):
    """The fit works on the mean of each game, because the turns of one game are not independent."""

    surplus: np.ndarray  # [games, features]: how much more the played moves have than the usual choice
    rating: np.ndarray  # [games], scaled to run from 0 to 1
    speeds: np.ndarray  # [games, speeds], one-hot
    moves: np.ndarray  # [games]

    def take(self, which: np.ndarray) -> "_GameMeans":
        return _GameMeans(*(column[which] for column in self))


def fit_scale(pool: RatedTurns, rating_range: tuple[int, int], anchor: str) -> Scale:
    features = move_features(pool.turns)
    table = np.column_stack([column.astype(np.float32) for column in features.values()])  # [moves, features]
    baseline_weights, usual_features = _fit_baseline(pool.turns, table)
    speeds = sorted(set(pool.speed.tolist()))
    _, game_of_turn, moves = np.unique(pool.turns.game, return_inverse=True, return_counts=True)

    def mean_by_game(columns: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(game_of_turn, column) / moves for column in columns.T])

    low, high = rating_range
    games = _GameMeans(
        surplus=mean_by_game(table[pool.turns.chosen] - usual_features),
        rating=mean_by_game((pool.elo[:, None] - low) / (high - low))[:, 0],
        speeds=mean_by_game(pool.speed[:, None] == np.array(speeds)),
        moves=moves,
    )
    # Weights flatter the games that they were fitted on. So each game is scored by the other folds' weights.
    fold_of_game = np.arange(len(moves)) % _FOLDS
    weights_by_fold = np.array([_fit_weights(games.take(fold_of_game != fold)) for fold in range(_FOLDS)])
    curve, intercepts = _fit_curve(games, (games.surplus * weights_by_fold[fold_of_game]).sum(1))
    anchor_intercept = intercepts[speeds.index(anchor)]
    return Scale(
        baseline_weights=dict(zip(features, rounded(baseline_weights), strict=True)),
        weights=dict(zip(features, rounded(weights_by_fold.mean(0)), strict=True)),
        ratings=rounded(np.linspace(low, high, _KNOTS)),
        scores=rounded(anchor_intercept + curve),
        shifts=dict(zip(speeds, rounded(intercepts - anchor_intercept), strict=True)),
    )


def rounded(values: Iterable[float]) -> list[float]:
    """Round to the five digits that a calibration stores."""
    return [float(f"{value:.5g}") for value in values]


def _fit_baseline(turns: Turns, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit a multinomial logit of the played moves, by Newton's method.

    Return its weights [features], and the features that it expects of each turn's move [turns, features].
    """
    weights = np.zeros(table.shape[1], np.float32)
    for _ in range(_MAX_NEWTON_STEPS):
        weighted = table * softmax(turns, table @ weights)[:, None]
        expected = turns.sum_by_turn(weighted)
        # A weak Gaussian prior holds a feature that never varies in a small pool, or is never chosen.
        gradient = (table[turns.chosen] - expected).sum(0) - weights
        hessian = weighted.T @ table - expected.T @ expected + np.eye(len(weights))
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < 0.01:
            break
        weights += step / max(1, np.sqrt(step @ gradient / len(turns)))  # A full step can overshoot at first.
    return weights, expected


def _fit_weights(games: _GameMeans) -> np.ndarray:
    """Return the mix of features that rises most with the rating, relative to its scatter between games."""
    _, covariance = _slopes(games)
    # Beginners differ so plainly that they would decide the weights, and leave the strong hard to tell apart.
    slopes, _ = _slopes(games.take(games.rating >= np.quantile(games.rating, _WEAKEST_SHARE)))
    weights = np.linalg.lstsq(covariance + _RIDGE * np.diag(np.diag(covariance)), slopes)[0]
    return weights / (weights @ slopes)


def _slopes(games: _GameMeans) -> tuple[np.ndarray, np.ndarray]:
    """Return each feature's slope in the rating at a fixed speed, and the covariance of the residuals."""
    design = np.column_stack([games.rating, games.speeds])
    row_weights = np.sqrt(games.moves)[:, None]
    coefficients = np.linalg.lstsq(design * row_weights, games.surplus * row_weights)[0]
    return coefficients[0], np.cov((games.surplus - design @ coefficients).T * games.moves)


def _fit_curve(games: _GameMeans, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit a rising curve that may level off.

    Return it at the knots, and its intercept at each time control.
    """

    def curve(rating: np.ndarray, slope: float, bend: float) -> np.ndarray:
        return slope * rating * special.exprel(-bend * rating)

    def residuals(terms: np.ndarray) -> np.ndarray:
        return (curve(games.rating, *terms[:2]) + games.speeds @ terms[2:] - scores) * np.sqrt(games.moves)

    # The terms are the slope, the bend, and an intercept for each time control.
    unbounded = np.full(games.speeds.shape[1], np.inf)
    bounds = ([0.01, -4, *-unbounded], [np.inf, 4, *unbounded])
    terms = optimize.least_squares(residuals, [1, 0, *np.zeros(len(unbounded))], bounds=bounds).x
    return curve(np.linspace(0, 1, _KNOTS), *terms[:2]), terms[2:]
