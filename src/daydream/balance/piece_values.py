"""Piece values: the result regressed on the differences in piece counts, through a tanh."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import least_squares
from scipy.sparse import csr_array

from daydream.results.statistics import resample_games

RESAMPLES = 200
FEWEST_GAMES = 10  # in which a piece's counts differ, for it to get a value
_RIDGE = 0.1  # keeps a weight finite where every game with that piece ahead was won


def settled(differences: np.ndarray) -> np.ndarray:
    """The positions of a game whose material held for the ply before and the two after: not mid-exchange."""
    same = (differences[1:] == differences[:-1]).all(axis=1)
    return differences[1:-2][same[:-2] & same[1:-1] & same[2:]]


def piece_values(
    games: Sequence[np.ndarray], results: Sequence[int], pawn: int
) -> list[dict[str, Any] | None] | None:
    """A value in pawns for each column, with a 95% interval from resampling whole games.

    A game has a row for each position, of White's counts less Black's. Its result is 1, 0 or −1.
    None stands for a value, or for all of them, that these games cannot give.
    """
    seen = np.sum([game.any(axis=0) for game in games], axis=0) >= FEWEST_GAMES
    if not games or not seen[pawn]:
        return None
    # Positions with the same material are one row of the regression, weighted by their number.
    rows, which = np.unique(np.concatenate(games), axis=0, return_inverse=True)
    owner = np.repeat(np.arange(len(games)), [len(game) for game in games])
    counts = csr_array((np.ones(len(owner)), (which.ravel(), owner)), shape=(len(rows), len(games)))
    features, outcome = np.column_stack([rows, np.ones(len(rows))]), np.asarray(results)

    def fit(times: np.ndarray, start: np.ndarray) -> np.ndarray:
        return _fit(features, counts @ times, counts @ (times * outcome), start)

    best = fit(np.ones(len(games)), np.zeros(features.shape[1]))
    picks = np.concatenate(list(resample_games(len(games), RESAMPLES)))
    resampled = np.array([fit(times, best) for times in picks])
    # A ratio has no finite interval while its divisor may be zero.
    if np.quantile(resampled[:, pawn], 0.025) <= 0:
        return None
    intervals = np.quantile(resampled / resampled[:, [pawn]], [0.025, 0.975], axis=0).T
    return [
        {"value": float(best[column] / best[pawn]), "interval": intervals[column].tolist()} if known else None
        for column, known in enumerate(seen)
    ]


def _fit(features: np.ndarray, counts: np.ndarray, totals: np.ndarray, start: np.ndarray) -> np.ndarray:
    used = counts > 0
    x, scale, mean = features[used], np.sqrt(counts[used]), totals[used] / counts[used]
    ridge = _RIDGE * np.eye(len(start))

    def residuals(weights: np.ndarray) -> np.ndarray:
        return np.concatenate([scale * (np.tanh(x @ weights) - mean), ridge @ weights])

    def slopes(weights: np.ndarray) -> np.ndarray:
        return np.vstack([(scale * (1 - np.tanh(x @ weights) ** 2))[:, None] * x, ridge])

    return least_squares(residuals, start, slopes, method="lm", ftol=1e-6).x
