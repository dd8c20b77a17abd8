"""From analysed games of rated players to a calibration."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from daydream._errors import DaydreamError
from daydream._seeds import stream
from daydream.rating.analysis import Method
from daydream.rating.calibration import Calibration
from daydream.rating.difficulty import WEIGHTS, expectation_loss, weigh
from daydream.rating.fit import fit
from daydream.rating.ipr import average_error
from daydream.rating.mappings import Mappings, fit_expectation, fit_flattening, fit_skill, fit_tie, player_at
from daydream.rating.model import Choices, log_errors
from daydream.rating.performance import TESTS, z_scores
from daydream.rating.pool import SIDES, Pool, outcomes
from daydream.rating.sample import BAND
from daydream.rating.turns import Turns
from daydream.settings import CalibrationSettings

_FEWEST_MOVES = 100  # in a cell
_BANDS, _REFERENCE, _NORMALISERS, _RESAMPLINGS = 8, 250, 3000, 4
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
    errors = log_errors(pool.turns)[pool.turns.chosen]
    speeds, _ = _regress(pool, [errors[cell].mean() for cell in pool.cells()], anchor)
    mappings = _fit_mappings(pool, _levels(pool.elo, pool.speed, speeds), settings)
    speeds, line = _regress(pool, _cell_errors(pool, speeds, mappings, reference, settings), anchor)
    mappings = _fit_mappings(pool, _levels(pool.elo, pool.speed, speeds), settings)

    value, points, elo, speed = outcomes(games, analysis)
    mappings |= fit_expectation(value, points, _levels(elo, speed, speeds), mappings["level"])
    central = (player_at(mappings, level) for level in mappings["level"])
    mappings["mean_loss"] = np.array(
        [expectation_loss(Choices(average, player)).mean() for player in central]
    )
    low, high = np.round(np.quantile(pool.elo, [0.01, 0.99]), -2).astype(int).tolist()
    calibration = Calibration(
        method, _describe(settings.pool, games, pool), settings.loss, (low, high), anchor,
        {name: round(offset) for name, offset in speeds.items()},
        {name: [float(f"{value:.5g}") for value in values] for name, values in mappings.items()},
        (round(line[0], 1), round(line[1], 1)), {}, reference,
    )  # fmt: skip
    return replace(calibration, multipliers=_multipliers(pool, calibration, settings.seed))


def _well_filled(pool: Pool) -> Pool:
    cells = [cell for cell in pool.cells() if len(cell) >= _FEWEST_MOVES]
    if max(Counter(pool.speed[cell[0]] for cell in cells).values(), default=0) < 3:
        raise DaydreamError(
            f"A calibration needs three {BAND}-point bands of one time control with {_FEWEST_MOVES} eligible "
            f"moves each, besides those held out. {_MORE}"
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
    constants = {"v": settings.gradient, "tie": fit_tie(pool.turns)}
    mappings = {"level": knots} | {name: np.full(len(knots), value) for name, value in constants.items()}
    mappings |= fit_flattening(pool.turns, level, knots)
    parts = np.array_split(np.argsort(level, kind="stable"), min(_BANDS, len(level) // _FEWEST_MOVES))
    bands = [(float(level[part].mean()), pool.turns.take(part)) for part in parts]
    return mappings | fit_skill(bands, mappings, settings.loss)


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


def _multipliers(pool: Pool, calibration: Calibration, seed: int) -> dict[str, dict[str, float]]:
    """How much wider than the model's own σ honest samples scatter."""
    scores: dict[str, list[list[float]]] = {weights: [] for weights in WEIGHTS}
    for number in range(_RESAMPLINGS):
        for sample in pool.samples(stream(seed, "multipliers", number)):
            level = sample.elo.mean() + calibration.speeds[sample.speed[0]]
            choices = Choices(sample.turns, calibration.player(level))
            for weights, own in scores.items():
                tests = z_scores(choices, weigh(choices, weights), dict.fromkeys(TESTS, 1))
                own.append([tests[test]["z"] for test in TESTS])
    if len(scores["unit"]) < 2 * _RESAMPLINGS:
        raise DaydreamError(f"A calibration needs two bands with {SIDES} players' games each. {_MORE}")
    return {
        weights: dict(zip(TESTS, np.std(own, axis=0).round(3).tolist(), strict=True))
        for weights, own in scores.items()
    }


def _describe(name: str, games: list[dict[str, Any]], pool: Pool) -> dict[str, Any]:
    used = [games[number] for number in np.unique(pool.turns.game)]
    return {
        "name": name,
        "games": len(used),
        "moves": len(pool.turns),
        "sources": dict(sorted(Counter(game["origin"].removeprefix("file:") for game in used).items())),
        "moves_by_speed": dict(sorted(Counter(pool.speed.tolist()).items())),
    }
