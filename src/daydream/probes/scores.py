"""How well boards were read: overall, and by square, piece and ply. Every interval resamples games."""

import numpy as np

from daydream.probes.positions import Positions
from daydream.results.statistics import Share, shares

BAND = 10  # plies


def overall(positions: Positions, read: np.ndarray) -> dict[str, Share]:
    """`read` is [positions, squares], as are the positions' boards."""
    right = read == positions.boards
    masks = {"squares": np.ones_like(right), "changed_squares": positions.changed}
    whole = {"whole_board": (right.all(1), np.ones(len(right)))}
    return shares(positions.games, _counts(right, masks) | whole)


def breakdowns(positions: Positions, read: np.ndarray) -> dict[str, dict[str, Share]]:
    right = read == positions.boards
    grid = positions.rules.grid
    ones = np.ones(len(right))
    bands = positions.plies // BAND * BAND
    tables = {
        "by_square": {grid.name(square): (right[:, square], ones) for square in range(grid.squares)},
        "by_piece": _counts(
            right, {symbol: positions.boards == code for code, symbol in enumerate(positions.symbols)}
        ),
        "by_ply": _counts(
            right,
            {
                f"{band}-{band + BAND - 1}": (bands == band)[:, None] & np.ones_like(right)
                for band in np.unique(bands)
            },
        ),
    }
    return {name: shares(positions.games, counts) for name, counts in tables.items()}


def _counts(right: np.ndarray, masks: dict[str, np.ndarray]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    return {name: ((right & mask).sum(1), mask.sum(1)) for name, mask in masks.items()}
