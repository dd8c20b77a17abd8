"""Fitting the scale: the pool's habits, the traits' weights, and the curve from rating to score."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from daydream.rating.calibration.rated_games import Pool
from daydream.rating.calibration.scale import Scale, softmax
from daydream.rating.features import traits_of
from daydream.rating.turns import Turns

_FOLDS, _KNOTS = 10, 20
_RIDGE = 0.5  # of each trait's own variance. The traits overlap, and would else get large opposed weights.
_WEAKEST = 0.25  # the share of the games that is left out where the traits' slopes are measured


class _Games(NamedTuple):
    """The means of each game, because the turns of one are not independent."""

    surplus: np.ndarray  # [games, traits]: what the moves played have more of than the usual choice
    rating: np.ndarray
    speeds: np.ndarray  # [games, speeds]: 1 at the game's own
    moves: np.ndarray

    def take(self, which: np.ndarray) -> "_Games":
        return _Games(*(column[which] for column in self))


def fit_scale(pool: Pool, rated: list[int], anchor: str) -> Scale:
    traits = traits_of(pool.turns)
    table = np.column_stack([column.astype(np.float32) for column in traits.values()])
    habits, usual = _fit_habits(pool.turns, table)
    speeds = sorted(set(pool.speed.tolist()))
    _, game, moves = np.unique(pool.turns.game, return_inverse=True, return_counts=True)

    def by_game(columns: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(game, column) / moves for column in columns.T])

    low, high = rated
    games = _Games(
        by_game(table[pool.turns.chosen] - usual),
        by_game((pool.elo[:, None] - low) / (high - low))[:, 0],  # from 0 to 1
        by_game(pool.speed[:, None] == np.array(speeds)),
        moves,
    )
    # Weights flatter the games that chose them, so the curve is fitted to scores from the other folds'.
    fold = np.arange(len(moves)) % _FOLDS
    weights = np.array([_fit_weights(games.take(fold != number)) for number in range(_FOLDS)])
    curve, heights = _fit_curve(games, (games.surplus * weights[fold]).sum(1))
    base = heights[speeds.index(anchor)]
    return Scale(
        dict(zip(traits, rounded(habits), strict=True)),
        dict(zip(traits, rounded(weights.mean(0)), strict=True)),
        rounded(np.linspace(low, high, _KNOTS)),
        rounded(base + curve),
        dict(zip(speeds, rounded(heights - base), strict=True)),
    )


def _fit_habits(turns: Turns, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A multinomial logit by Newton's method, and the traits that it expects of each turn's move."""
    habits = np.zeros(table.shape[1], np.float32)
    for _ in range(20):
        weighted = table * softmax(turns, table @ habits)[:, None]
        usual = turns.total(weighted)
        # A weak prior, for a trait that never varies in a small pool, or is never chosen.
        slope = (table[turns.chosen] - usual).sum(0) - habits
        step = np.linalg.solve(weighted.T @ table - usual.T @ usual + np.eye(len(habits)), slope)
        if step @ slope < 0.01:
            break
        habits += step / max(1, np.sqrt(step @ slope / len(turns)))  # a full step can overshoot at first
    return habits, usual


def _fit_weights(games: _Games) -> np.ndarray:
    """The mix of traits that rises most with the rating, for its scatter from game to game."""
    _, scatter = _slopes(games)
    # Beginners differ so plainly that they would choose the weights, and leave the strong hard to tell apart.
    slopes, _ = _slopes(games.take(games.rating >= np.quantile(games.rating, _WEAKEST)))
    weights = np.linalg.lstsq(scatter + _RIDGE * np.diag(np.diag(scatter)), slopes)[0]
    return weights / (weights @ slopes)


def _slopes(games: _Games) -> tuple[np.ndarray, np.ndarray]:
    """Each trait's slope in the rating at one time control, and the games' covariance about that line."""
    design = np.column_stack([games.rating, games.speeds])
    root = np.sqrt(games.moves)[:, None]
    lines = np.linalg.lstsq(design * root, games.surplus * root)[0]
    return lines[0], np.cov((games.surplus - design @ lines).T * games.moves)


def _fit_curve(games: _Games, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A rise that may level off, at the knots, and the height that it starts from at each time control."""

    def rise(rating: np.ndarray, slope: float, bend: float) -> np.ndarray:
        return slope * rating * special.exprel(-bend * rating)

    def misses(terms: np.ndarray) -> np.ndarray:
        return (rise(games.rating, *terms[:2]) + games.speeds @ terms[2:] - scores) * np.sqrt(games.moves)

    free = np.full(games.speeds.shape[1], np.inf)
    bounds = ([0.01, -4, *-free], [np.inf, 4, *free])
    terms = optimize.least_squares(misses, [1, 0, *np.zeros(len(free))], bounds=bounds).x
    return rise(np.linspace(0, 1, _KNOTS), *terms[:2]), terms[2:]


def rounded(values: Iterable[float]) -> list[float]:
    """As a calibration stores them."""
    return [float(f"{value:.5g}") for value in values]
