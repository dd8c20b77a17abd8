"""Fitting each group of parameters as a line in the level of play."""

import numpy as np
from scipy import optimize

from daydream.rating.fit import fit
from daydream.rating.model import Choices, Parameters, expectation, raw_errors
from daydream.rating.turns import Turns
from daydream.settings import LossSettings

Mappings = dict[str, np.ndarray]  # "level", and parameters at those levels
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
    found = {}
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


def fit_skill(bands: list[tuple[float, Turns]], mappings: Mappings, loss: LossSettings) -> Mappings:
    """As Regan does: fit in each band, smooth into a line, and refit what is left. ev, then c, then s."""
    knots, levels = mappings["level"], np.array([level for level, _ in bands])
    weights = np.sqrt([len(turns) for _, turns in bands])
    views = [Choices(turns, player_at(mappings, level)) for level, turns in bands]
    players = [view.player for view in views]

    def smooth(values: list[float]) -> np.ndarray:
        return np.polyval(np.polyfit(levels, values, 1, w=weights), knots)

    def refit(free: str, loss: LossSettings, fixed: Mappings) -> list[Parameters]:
        starts = [
            player._replace(**{name: float(np.interp(level, knots, at)) for name, at in fixed.items()})
            for player, level in zip(players, levels, strict=True)
        ]
        return [fit(view, loss, start, free) for view, start in zip(views, starts, strict=True)]

    # The tests' means cannot settle a third parameter, so ev comes from the likelihood alone.
    players = refit("s c ev", LossSettings(move_match=0, equal_value=0, scaled_difference=0), {})
    found = {"ev": smooth([player.ev for player in players])}
    players = refit("s c", loss, found)
    found["c"] = np.maximum(smooth([player.c for player in players]), 0.1)
    players = refit("s", loss, found)
    return found | {"s": np.exp(smooth([np.log(player.s) for player in players]))}
