"""Scoring predicted boards against the true ones: overall, and by square, by piece and by ply.

In each function, `predicted` is [positions, squares], and holds indices into the positions' symbols.
"""

import numpy as np

from daydream.probes.positions import ProbePositions
from daydream.results.base import Proportion
from daydream.results.probes import BoardScores
from daydream.results.statistics import PartsAndWholes, shares

PLIES_PER_PROBE_BAND = 10


def score_boards(positions: ProbePositions, predicted: np.ndarray) -> BoardScores:
    """Return the overall scores. `predicted` may also be one board, [squares], guessed for every position."""
    is_right = predicted == positions.boards
    counts = {
        "squares": _count_among(is_right, np.ones_like(is_right)),
        "changed_squares": _count_among(is_right, positions.changed_squares),
        "whole_board": (is_right.all(1), np.ones(len(is_right))),
    }
    return BoardScores(**shares(positions.game_numbers, counts))


def accuracy_by_square(positions: ProbePositions, predicted: np.ndarray) -> dict[str, Proportion]:
    """Return how often each square was read right, by the square's name."""
    is_right = predicted == positions.boards
    grid = positions.rules.grid
    ones = np.ones(len(is_right))
    counts = {grid.name(square): (is_right[:, square], ones) for square in range(grid.squares)}
    return shares(positions.game_numbers, counts)


def accuracy_by_piece(positions: ProbePositions, predicted: np.ndarray) -> dict[str, Proportion]:
    """Return, for each symbol that occurs, the share of the squares holding it that were read right."""
    is_right = predicted == positions.boards
    counts = {
        symbol: _count_among(is_right, positions.boards == index)
        for index, symbol in enumerate(positions.symbols)
    }
    return shares(positions.game_numbers, counts)


def accuracy_by_ply(positions: ProbePositions, predicted: np.ndarray) -> dict[str, Proportion]:
    """Return the share of squares that were read right in each band of plies, by a name such as "10-19"."""
    is_right = predicted == positions.boards
    band_starts = positions.plies // PLIES_PER_PROBE_BAND * PLIES_PER_PROBE_BAND  # [positions]
    counts = {}
    for start in np.unique(band_starts):
        is_in_band = np.broadcast_to((band_starts == start)[:, None], is_right.shape)
        counts[f"{start}-{start + PLIES_PER_PROBE_BAND - 1}"] = _count_among(is_right, is_in_band)
    return shares(positions.game_numbers, counts)


def _count_among(is_right: np.ndarray, is_counted: np.ndarray) -> PartsAndWholes:
    """Return, for each position, how many of its counted squares are right, and how many are counted."""
    return (is_right & is_counted).sum(1), is_counted.sum(1)
