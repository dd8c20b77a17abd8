"""Fits each group of the model's parameters as a straight line in the level of play.

A line is stored as its values at some levels, which are called *knots*.
"""

import numpy as np
from scipy import optimize

from daydream.rating.fit import fit
from daydream.rating.model import Choices, Parameters, expectation, raw_errors
from daydream.rating.turns import Turns
from daydream.settings import LossSettings

Mappings = dict[str, np.ndarray]  # It has the knots under "level", and each parameter's values there.

MIN_MOVES_IN_BAND = 100
_MAX_BANDS = 8
# A pool with few ties falls back on the share that Regan found, which counts as so many ties.
_REGANS_TIE_SHARE = 0.58
_REGANS_TIE_WEIGHT = 20


def player_at(mappings: Mappings, level: float) -> Parameters:
    """Return the typical player of a level. A parameter that has no mapping yet keeps its default."""
    names = [name for name in mappings if name in Parameters._fields]
    return Parameters(**{name: float(np.interp(level, mappings["level"], mappings[name])) for name in names})


def fit_flattening(turns: Turns, level: np.ndarray, knots: np.ndarray) -> Mappings:
    """Fit the mean error as a + b·|value|, for the side that is behind and for the side that is ahead."""
    errors = raw_errors(turns)[turns.chosen, -1]
    values = turns.position_values
    at_knots = _end_weights(knots, knots)
    mappings: Mappings = {}
    for suffix, is_on_side in (("m", values <= 0), ("p", values >= 0)):
        weights = _end_weights(level[is_on_side], knots)
        design = np.hstack([weights, weights * np.abs(values[is_on_side, None])])
        ends = optimize.lsq_linear(design, errors[is_on_side], ([0.01, 0.01, 0, 0], np.inf)).x
        mappings[f"a{suffix}"] = at_knots @ ends[:2]
        mappings[f"b{suffix}"] = at_knots @ ends[2:]
    return mappings


def fit_expectation(value: np.ndarray, points: np.ndarray, level: np.ndarray, knots: np.ndarray) -> Mappings:
    """Fit the curve from a position's value to the points that its mover went on to score."""
    names = ("la", "lb", "lk", "lq")
    weights = _end_weights(level, knots)

    def residuals(ends: np.ndarray) -> np.ndarray:
        curves = dict(zip(names, ends.reshape(len(names), 2) @ weights.T, strict=True))
        return expectation(value, Parameters(**curves)) - points

    # Each parameter has the same start and bounds at both ends of its line.
    start = np.repeat([0.1, 0.5, 0.9, 1], 2)
    lowest = np.repeat([0, 0.05, 0.6, 0.5], 2)
    highest = np.repeat([0.4, 5, 1, 2], 2)
    ends = optimize.least_squares(residuals, start, bounds=(lowest, highest), ftol=1e-6).x
    return dict(zip(names, ends.reshape(len(names), 2) @ _end_weights(knots, knots).T, strict=True))


def fit_tie(turns: Turns) -> float:
    """Return how often the first-listed of two equal best moves is played, when one of them is."""
    has_two_best = turns.sum_by_turn((raw_errors(turns)[:, -1] == 0).astype(int)) == 2
    played = turns.played[has_two_best & (turns.played < 2)]
    firsts = (played == 0).sum() + _REGANS_TIE_SHARE * _REGANS_TIE_WEIGHT
    return float(firsts / (len(played) + _REGANS_TIE_WEIGHT))


def fit_skill(turns: Turns, level: np.ndarray, mappings: Mappings, loss: LossSettings, free: str) -> Mappings:
    """Fit the `free` parameters in each band of levels, and smooth each into a line."""
    bands = np.array_split(np.argsort(level, kind="stable"), min(_MAX_BANDS, len(level) // MIN_MOVES_IN_BAND))
    # A typical player is there to project the tests' means, so the likelihood counts less than in an IPR.
    loss = loss.model_copy(update={"likelihood": (loss.likelihood or 1) / 10})
    centres = [float(level[band].mean()) for band in bands]
    players = [
        fit(Choices(turns.take(band), player_at(mappings, centre)), loss, free)
        for band, centre in zip(bands, centres, strict=True)
    ]

    def smooth(values: list[float]) -> np.ndarray:
        return np.polyval(np.polyfit(centres, values, 1), mappings["level"])

    return {
        "s": np.exp(smooth([np.log(player.s) for player in players])),
        "c": np.maximum(smooth([player.c for player in players]), 0.1) if "c" in free else mappings["c"],
        "ev": smooth([player.ev for player in players]) if "ev" in free else mappings["ev"],
    }


def _end_weights(level: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return [levels, 2]: how a line's value at each level mixes its values at the two end knots."""
    along = np.clip((level - knots[0]) / (knots[-1] - knots[0]), 0, 1)
    return np.column_stack([1 - along, along])
