"""Fits each group of the model's parameters as a smooth function of the level of play.

Such a *mapping* is stored as its values at some levels, which are called *knots*.
"""

import numpy as np
from scipy import optimize

from daydream.rating.fit import MIN_CHANCE, fit
from daydream.rating.model import (
    Choices,
    Parameters,
    expectation,
    expectation_loss,
    played_errors,
    projected_error,
    raw_errors,
)
from daydream.rating.turns import Turns
from daydream.settings import LossSettings

Mappings = dict[str, np.ndarray]  # It has the knots under "level", and each parameter's values there.

MIN_MOVES_IN_BAND = 100
_MAX_BANDS = 8
_TURNS_FOR_FOCUS = 10_000
_TURNS_FOR_PARABOLA = 20_000  # With fewer turns, a mapping is a straight line.
# A pool with few ties falls back on the share that Regan found, which counts as so many ties.
_REGANS_TIE_SHARE = 0.58
_REGANS_TIE_WEIGHT = 20


def player_at(mappings: Mappings, level: float) -> Parameters:
    """Return the typical player of a level. A parameter that has no mapping yet keeps its default."""
    names = [name for name in mappings if name in Parameters._fields]
    return Parameters(**{name: float(np.interp(level, mappings["level"], mappings[name])) for name in names})


def fit_flattening(turns: Turns, level: np.ndarray, knots: np.ndarray) -> Mappings:
    """Fit the mean error as a + b·|value|, for the side that is behind and for the side that is ahead."""
    errors = played_errors(turns)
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


def fit_checks(turns: Turns, level: np.ndarray, knots: np.ndarray) -> Mappings:
    """Fit the checked loss of a played move as hidden + trust × its error in the table, and its scatter."""
    is_not_first = turns.played > 0
    table_errors = raw_errors(turns)[turns.chosen, -1]
    losses = played_errors(turns, table_errors)[is_not_first]
    weights = _end_weights(level[is_not_first], knots)
    design = np.hstack([weights, weights * table_errors[is_not_first, None]])
    ends = optimize.lsq_linear(design, losses, ([0, 0, 0.05, 0.05], np.inf)).x
    scatter = np.sum((losses - design @ ends) ** 2) / max(losses.sum(), 1e-9)
    at_knots = _end_weights(knots, knots)
    return {
        "hidden": at_knots @ ends[:2],
        "trust": at_knots @ ends[2:],
        "scatter": np.full(len(knots), scatter),
    }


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


def fit_difficulty(turns: Turns, level: np.ndarray, mappings: Mappings, typical_turns: Turns) -> Mappings:
    """Find each level's mean projections, and how much of the projections' spread the real losses have."""
    projected: dict[str, list[np.ndarray]] = {"error": [], "loss": []}
    actual: dict[str, list[np.ndarray]] = {"error": [], "loss": []}
    for band in level_bands(level):
        part = turns.take(band)
        player = player_at(mappings, level[band].mean())
        choices = Choices(part, player)
        before = part.position_values
        after = before - played_errors(part)
        projected["error"].append(projected_error(choices))
        actual["error"].append(choices.played_losses)
        projected["loss"].append(expectation_loss(choices))
        actual["loss"].append(expectation(before, player) - expectation(after, player))

    def spread(name: str) -> np.ndarray:
        """Return the slope of the real losses in the projected ones, within the bands, at each knot."""
        centred = np.concatenate([values - values.mean() for values in projected[name]])
        slope = centred @ np.concatenate(actual[name]) / (centred @ centred)
        return np.full(len(mappings["level"]), np.clip(slope, 0.1, 1))

    typical = [Choices(typical_turns, player_at(mappings, knot)) for knot in mappings["level"]]
    return {
        "mean_error": np.array([projected_error(choices).mean() for choices in typical]),
        "mean_loss": np.array([expectation_loss(choices).mean() for choices in typical]),
        "error_spread": spread("error"),
        "loss_spread": spread("loss"),
    }


def fit_tie(turns: Turns) -> float:
    """Return how often the first-listed of two equal best moves is played, when one of them is."""
    has_two_best = turns.sum_by_turn((raw_errors(turns)[:, -1] == 0).astype(int)) == 2
    played = turns.played[has_two_best & (turns.played < 2)]
    firsts = (played == 0).sum() + _REGANS_TIE_SHARE * _REGANS_TIE_WEIGHT
    return float(firsts / (len(played) + _REGANS_TIE_WEIGHT))


def fit_focus(turns: Turns, level: np.ndarray, mappings: Mappings) -> Mappings:
    """Find the focus under which the moves are likeliest. It is one number, fitted at the middle levels."""
    # Over a wide range of levels, the mix of weak and strong players would look like focus.
    middle = np.argsort(np.abs(level - np.median(level)), kind="stable")[
        : min(len(level) // 3, _TURNS_FOR_FOCUS)
    ]
    typical = player_at(mappings, float(np.median(level)))
    likelihood_only = LossSettings(move_match=0, equal_value=0, scaled_difference=0)

    def surprise(focus: float) -> float:
        choices = Choices(turns.take(middle), typical._replace(focus=focus))
        chances = choices.chances(fit(choices, likelihood_only))
        return float(-np.log(chances[choices.turns.chosen] + MIN_CHANCE).mean())

    best = optimize.minimize_scalar(surprise, bounds=(0, 3), method="bounded", options={"xatol": 0.05})
    return {"focus": np.full(len(mappings["level"]), best.x)}


def fit_skill(turns: Turns, level: np.ndarray, mappings: Mappings, loss: LossSettings, free: str) -> Mappings:
    """Fit the `free` parameters in each band of levels, and smooth each."""
    bands = level_bands(level)
    # A typical player is there to project the tests' means, so the likelihood counts less than in an IPR.
    loss = loss.model_copy(update={"likelihood": (loss.likelihood or 1) / 10})
    centres = [float(level[band].mean()) for band in bands]
    players = [
        fit(Choices(turns.take(band), player_at(mappings, centre)), loss, free)
        for band, centre in zip(bands, centres, strict=True)
    ]

    def smooth(values: list[float]) -> np.ndarray:
        polynomial = np.polynomial.Polynomial.fit(
            centres, values, 2 if len(level) >= _TURNS_FOR_PARABOLA else 1
        )
        # Beyond the bands it goes straight on, as a parabola would soon turn back.
        inside = np.clip(mappings["level"], centres[0], centres[-1])
        return polynomial(inside) + polynomial.deriv()(inside) * (mappings["level"] - inside)

    return {
        "s": np.exp(smooth([np.log(player.s) for player in players])),
        "c": np.maximum(smooth([player.c for player in players]), 0.1) if "c" in free else mappings["c"],
        "ev": smooth([player.ev for player in players]) if "ev" in free else mappings["ev"],
    }


def level_bands(level: np.ndarray, max_bands: int = _MAX_BANDS) -> list[np.ndarray]:
    """Sort the turns by level, and cut them into equally large bands. Return each band's indices."""
    band_count = min(max_bands, len(level) // MIN_MOVES_IN_BAND)
    return np.array_split(np.argsort(level, kind="stable"), band_count) if band_count else []


def _end_weights(level: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return [levels, 2]: how a line's value at each level mixes its values at the two end knots."""
    along = np.clip((level - knots[0]) / (knots[-1] - knots[0]), 0, 1)
    return np.column_stack([1 - along, along])
