"""Fitting each group of parameters as a line in the level of play."""

import numpy as np
from scipy import optimize

from daydream.rating.fit import fit
from daydream.rating.model import Choices, Parameters, expectation, raw_errors
from daydream.rating.turns import Turns
from daydream.settings import LossSettings

Mappings = dict[str, np.ndarray]  # "level", and parameters at those levels
FEWEST_IN_BAND, _BANDS = 100, 8
_REGANS_TIE, _ITS_WEIGHT = 0.58, 20  # the share that a pool with few ties falls back on, in ties


def player_at(mappings: Mappings, level: float) -> Parameters:
    known = {name: values for name, values in mappings.items() if name in Parameters._fields}
    return Parameters(**{name: float(np.interp(level, mappings["level"], at)) for name, at in known.items()})


def _blend(level: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """[levels, 2]: a line's value there, as a mix of its values at the first and the last knot."""
    along = np.clip((level - knots[0]) / (knots[-1] - knots[0]), 0, 1)
    return np.column_stack([1 - along, along])


def fit_flattening(turns: Turns, level: np.ndarray, knots: np.ndarray) -> Mappings:
    """The mean error as a + b·|value|, for the side that is behind and for the side that is ahead."""
    error, value = raw_errors(turns)[turns.chosen, -1], turns.values[turns.starts, -1]
    found: Mappings = {}
    for side, own in (("m", value <= 0), ("p", value >= 0)):
        blend = _blend(level[own], knots)
        design = np.hstack([blend, blend * np.abs(value[own, None])])
        ends = optimize.lsq_linear(design, error[own], ([0.01, 0.01, 0, 0], np.inf)).x
        found |= {f"a{side}": _blend(knots, knots) @ ends[:2], f"b{side}": _blend(knots, knots) @ ends[2:]}
    return found


def fit_expectation(value: np.ndarray, points: np.ndarray, level: np.ndarray, knots: np.ndarray) -> Mappings:
    names, blend = ("la", "lb", "lk", "lq"), _blend(level, knots)

    def misses(ends: np.ndarray) -> np.ndarray:
        curves = dict(zip(names, ends.reshape(4, 2) @ blend.T, strict=True))
        return expectation(value, Parameters(**curves)) - points

    start, low, high = np.repeat([[0.1, 0.5, 0.9, 1], [0, 0.05, 0.6, 0.5], [0.4, 5, 1, 2]], 2, axis=1)
    ends = optimize.least_squares(misses, start, bounds=(low, high), ftol=1e-6).x
    return dict(zip(names, ends.reshape(4, 2) @ _blend(knots, knots).T, strict=True))


def fit_tie(turns: Turns) -> float:
    pairs = turns.total((raw_errors(turns)[:, -1] == 0).astype(int)) == 2
    played = turns.played[pairs & (turns.played < 2)]
    return float(((played == 0).sum() + _REGANS_TIE * _ITS_WEIGHT) / (len(played) + _ITS_WEIGHT))


def fit_skill(turns: Turns, level: np.ndarray, mappings: Mappings, loss: LossSettings, free: str) -> Mappings:
    """Fit the `free` parameters in each band of levels, and smooth each into a line."""
    bands = np.array_split(np.argsort(level, kind="stable"), min(_BANDS, len(level) // FEWEST_IN_BAND))
    # A central player is there to project the tests' means, so the likelihood has less say than in an IPR.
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
