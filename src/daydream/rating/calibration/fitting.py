"""From analysed games of rated players to a calibration."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from daydream.rating.analysis.schema import Method
from daydream.rating.calibration.calibration import Calibration
from daydream.rating.calibration.mappings import (
    FEWEST_IN_BAND,
    Mappings,
    fit_expectation,
    fit_flattening,
    fit_skill,
    fit_tie,
    player_at,
)
from daydream.rating.calibration.rated_games import SIDES, Pool, outcomes
from daydream.rating.calibration.sample import BAND
from daydream.rating.calibration.scale_fitting import fit_scale, rounded
from daydream.rating.fit import fit
from daydream.rating.ipr import average_error
from daydream.rating.model import Choices, expectation_loss, log_errors, raw_errors
from daydream.rating.performance import TESTS, WEIGHTS, run_tests
from daydream.rating.turns import Turns
from daydream.settings import CalibrationSettings
from daydream.util.errors import DaydreamError
from daydream.util.seeds import stream

_START = {"s": 0.4, "c": 0.4, "ev": 0.5}
_REFERENCE, _NORMALISERS, _RESAMPLINGS = 250, 3000, 3
_MORE = "Give calibration.source more games over a wider range of ratings, or raise calibration.games."


def calibrate(
    games: list[dict[str, Any]], analysis: pa.Table, method: Method, settings: CalibrationSettings
) -> Calibration:
    """Only the games that are not held out are looked at."""
    pool = _well_filled(Pool.of(games, Turns.of(analysis, method.depth), held_out=False))
    moves = Counter(pool.speed.tolist())
    anchor = "blitz" if "blitz" in moves else max(moves, key=moves.__getitem__)
    shuffled = stream(settings.seed, "reference").permutation(len(pool.turns))
    reference, average = pool.turns.take(shuffled[:_REFERENCE]), pool.turns.take(shuffled[:_NORMALISERS])

    # Levels need the speeds' offsets, and those need a model: the plain errors give the first guess.
    errors = raw_errors(pool.turns)[pool.turns.chosen, -1]
    speeds, _ = _regress(pool, [errors[cell].mean() for cell in pool.cells()], anchor)
    mappings = _fit_mappings(pool, _levels(pool.elo, pool.speed, speeds), settings)
    speeds, line = _regress(pool, _cell_errors(pool, speeds, mappings, reference, settings), anchor)
    mappings |= fit_skill(pool.turns, _levels(pool.elo, pool.speed, speeds), mappings, settings.loss, "s")

    value, points, elo, speed = outcomes(games, analysis)
    mappings |= fit_expectation(value, points, _levels(elo, speed, speeds), mappings["level"])
    central = (player_at(mappings, level) for level in mappings["level"])
    mappings["mean_loss"] = np.array(
        [expectation_loss(Choices(average, player)).mean() for player in central]
    )
    low, high = np.round(np.quantile(pool.elo, [0.01, 0.99]), -2).astype(int).tolist()
    pools = {"values": replace(pool, turns=replace(pool.turns, kinds=None)), "kinds": pool}
    scales = {name: fit_scale(seen, [low, high], anchor) for name, seen in pools.items()}
    calibration = Calibration(
        method, _describe(settings.pool, games, pool), settings.loss, [low, high], anchor,
        {name: round(offset) for name, offset in speeds.items()},
        {name: rounded(values) for name, values in mappings.items()},
        [round(term, 1) for term in line], {}, {}, reference, scales,
    )  # fmt: skip
    return _adjust_tests(pool, calibration, settings.seed)


def _well_filled(pool: Pool) -> Pool:
    cells = [cell for cell in pool.cells() if len(cell) >= FEWEST_IN_BAND]
    if max(Counter(pool.speed[cell[0]] for cell in cells).values(), default=0) < 3:
        raise DaydreamError(
            f"A calibration needs three {BAND}-point bands of one time control with {FEWEST_IN_BAND} "
            f"eligible moves each, besides those held out. {_MORE}"
        )
    return pool.take(np.sort(np.concatenate(cells)))


def _levels(elo: np.ndarray, speed: np.ndarray, speeds: dict[str, float]) -> np.ndarray:
    return elo + np.array([speeds.get(name, 0) for name in speed.tolist()])


def _regress(pool: Pool, errors: list[float], anchor: str) -> tuple[dict[str, float], tuple[float, float]]:
    """ln(error) by cell, as parallel lines in Elo: each speed's offset, and the anchor's line inverted."""
    cells, names = list(pool.cells()), sorted(set(pool.speed.tolist()))
    design = np.array([[pool.elo[cell].mean(), *(pool.speed[cell[0]] == n for n in names)] for cell in cells])
    weights = np.sqrt([len(cell) for cell in cells])
    slope, *heights = np.linalg.lstsq(design * weights[:, None], np.log(np.maximum(errors, 1e-4)) * weights)[
        0
    ]
    if slope > -1e-5:
        raise DaydreamError(f"In these games the errors do not shrink as the ratings rise. {_MORE}")
    base = heights[names.index(anchor)]
    offsets = {name: float((height - base) / slope) for name, height in zip(names, heights, strict=True)}
    return dict(sorted(offsets.items(), key=lambda item: item[1])), (float(-base / slope), float(1 / slope))


def _fit_mappings(pool: Pool, level: np.ndarray, settings: CalibrationSettings) -> Mappings:
    knots = BAND * np.arange(level.min() // BAND, level.max() // BAND + 2)
    constants = {"v": settings.gradient, "tie": fit_tie(pool.turns), **_START}
    mappings = {"level": knots} | {name: np.full(len(knots), value) for name, value in constants.items()}
    mappings |= fit_flattening(pool.turns, level, knots)
    # As Regan does: what has been smoothed into a line stays fixed, and the rest is fitted again.
    mappings |= fit_skill(pool.turns, level, mappings, settings.loss, "s c ev")
    return mappings | fit_skill(pool.turns, level, mappings, settings.loss, "s c")


def _cell_errors(
    pool: Pool, speeds: dict[str, float], mappings: Mappings, reference: Turns, settings: CalibrationSettings
) -> list[float]:
    """The average error on the reference positions of the player who is fitted to each cell."""
    found, errors = [], log_errors(reference)
    for cell in pool.cells():
        central = player_at(mappings, pool.elo[cell].mean() + speeds[pool.speed[cell[0]]])
        found.append(
            average_error(reference, errors, fit(Choices(pool.turns.take(cell), central), settings.loss))
        )
    return found


def _adjust_tests(pool: Pool, calibration: Calibration, seed: int) -> Calibration:
    """A game's turns are not independent: find by how much honest samples scatter beyond the model's σ."""
    randoms = [stream(seed, "multipliers", number) for number in range(_RESAMPLINGS)]
    samples = [sample for random in randoms for sample in pool.samples(random)]
    if len(samples) < 2 * _RESAMPLINGS:
        raise DaydreamError(f"A calibration needs two bands with {SIDES} players' games each. {_MORE}")

    def scores(weights: str, *names: str) -> np.ndarray:
        levels = (sample.elo.mean() + calibration.speeds[sample.speed[0]] for sample in samples)
        found = [
            run_tests(one.turns, calibration, at, weights) for one, at in zip(samples, levels, strict=True)
        ]
        return np.array([[[one[test][name] for test in TESTS] for one in found] for name in names])

    def by_test(values: np.ndarray) -> dict[str, float]:
        return dict(zip(TESTS, values.round(3).tolist(), strict=True))

    # Weights made of the model's own projections favour the turns where it expects too many errors.
    actual, projected = scores("expectation", "actual", "projected").sum(1)
    calibration = replace(calibration, corrections={"expectation": by_test(actual / projected)})
    multipliers = {weights: by_test(scores(weights, "z")[0].std(0)) for weights in WEIGHTS}
    return replace(calibration, multipliers=multipliers)


def _describe(name: str, games: list[dict[str, Any]], pool: Pool) -> dict[str, Any]:
    used = [games[number] for number in np.unique(pool.turns.game)]
    return {
        "name": name,
        "games": len(used),
        "moves": len(pool.turns),
        "sources": dict(sorted(Counter(game["origin"].removeprefix("file:") for game in used).items())),
        "moves_by_speed": dict(sorted(Counter(pool.speed.tolist()).items())),
    }
