"""Fits a calibration to the analysed games of rated players."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from daydream.rating.analysis.schema import AnalysisMethod
from daydream.rating.calibration.calibration import Calibration
from daydream.rating.calibration.mappings import (
    MIN_MOVES_IN_BAND,
    Mappings,
    fit_expectation,
    fit_flattening,
    fit_skill,
    fit_tie,
    player_at,
)
from daydream.rating.calibration.rated_turns import GAMES_PER_SAMPLE, RatedTurns, turn_outcomes
from daydream.rating.calibration.sample import BAND_WIDTH
from daydream.rating.calibration.scale_fitting import fit_scale, rounded
from daydream.rating.fit import fit
from daydream.rating.input_games import InputGame
from daydream.rating.ipr import average_error
from daydream.rating.model import Choices, expectation_loss, log_errors, raw_errors
from daydream.rating.performance import TESTS, WEIGHTS, run_tests
from daydream.rating.turns import Turns
from daydream.results.calibration import CalibrationPool
from daydream.settings import CalibrationSettings
from daydream.util.errors import DaydreamError
from daydream.util.seeds import stream

_FIRST_GUESS = {"s": 0.4, "c": 0.4, "ev": 0.5}
_REFERENCE_POSITIONS = 250
_POSITIONS_FOR_MEAN_LOSS = 3000
_RESAMPLINGS = 3
_ADVICE = "Give calibration.source more games over a wider range of ratings, or raise calibration.games."


def calibrate(
    games: list[InputGame], analysis: pa.Table, method: AnalysisMethod, settings: CalibrationSettings
) -> Calibration:
    """Fit a calibration to the games that are not held out."""
    pool = _without_small_cells(RatedTurns.of(games, Turns.of(analysis, method.depth), held_out=False))
    moves_by_speed = Counter(pool.speed.tolist())
    anchor = "blitz" if "blitz" in moves_by_speed else moves_by_speed.most_common(1)[0][0]
    shuffled = stream(settings.seed, "reference").permutation(len(pool.turns))
    reference = pool.turns.take(shuffled[:_REFERENCE_POSITIONS])

    # A level needs its time control's offset, and the offsets need a model. Raw errors give a first guess.
    played_errors = raw_errors(pool.turns)[pool.turns.chosen, -1]
    offsets, _ = _fit_speed_offsets(pool, [played_errors[cell].mean() for cell in pool.cells()], anchor)
    mappings = _fit_mappings(pool, _levels(pool.elo, pool.speed, offsets), settings)
    offsets, line = _fit_speed_offsets(
        pool, _cell_errors(pool, offsets, mappings, reference, settings), anchor
    )
    mappings |= fit_skill(pool.turns, _levels(pool.elo, pool.speed, offsets), mappings, settings.loss, "s")

    outcomes = turn_outcomes(games, analysis)
    outcome_levels = _levels(outcomes.elo, outcomes.speed, offsets)
    mappings |= fit_expectation(outcomes.value, outcomes.points, outcome_levels, mappings["level"])
    typical_turns = pool.turns.take(shuffled[:_POSITIONS_FOR_MEAN_LOSS])
    players = (player_at(mappings, level) for level in mappings["level"])
    mappings["mean_loss"] = np.array(
        [expectation_loss(Choices(typical_turns, each)).mean() for each in players]
    )

    low, high = np.round(np.quantile(pool.elo, [0.01, 0.99]), -2).astype(int).tolist()
    pool_without_kinds = replace(pool, turns=replace(pool.turns, kinds=None))
    calibration = Calibration(
        method=method,
        pool=_describe_pool(settings.pool, games, pool),
        loss=settings.loss,
        rating_range=(low, high),
        anchor=anchor,
        speeds={name: round(offset) for name, offset in offsets.items()},
        mappings={name: rounded(values) for name, values in mappings.items()},
        line=(round(line[0], 1), round(line[1], 1)),
        reference=reference,
        scales={
            "values": fit_scale(pool_without_kinds, (low, high), anchor),
            "kinds": fit_scale(pool, (low, high), anchor),
        },
    )
    return _with_adjusted_tests(pool, calibration, settings.seed)


def _without_small_cells(pool: RatedTurns) -> RatedTurns:
    cells = [cell for cell in pool.cells() if len(cell) >= MIN_MOVES_IN_BAND]
    bands_by_speed = Counter(pool.speed[cell[0]] for cell in cells)
    if max(bands_by_speed.values(), default=0) < 3:
        raise DaydreamError(
            f"A calibration needs three {BAND_WIDTH}-point bands of one time control with "
            f"{MIN_MOVES_IN_BAND} eligible moves each, besides those held out. {_ADVICE}"
        )
    return pool.take(np.sort(np.concatenate(cells)))


def _levels(elo: np.ndarray, speed: np.ndarray, offsets: dict[str, float]) -> np.ndarray:
    return elo + np.array([offsets.get(name, 0) for name in speed.tolist()])


def _fit_speed_offsets(
    pool: RatedTurns, errors: list[float], anchor: str
) -> tuple[dict[str, float], tuple[float, float]]:
    """Fit the logarithm of each cell's error by parallel lines in the rating, one for each time control.

    Return each time control's offset from the anchor in rating points, and the anchor's line solved for the
    rating.
    """
    cells = list(pool.cells())
    speeds = sorted(set(pool.speed.tolist()))
    design = np.array(
        [[pool.elo[cell].mean(), *(pool.speed[cell[0]] == speed for speed in speeds)] for cell in cells]
    )
    weights = np.sqrt([len(cell) for cell in cells])
    targets = np.log(np.maximum(errors, 1e-4))
    slope, *intercepts = np.linalg.lstsq(design * weights[:, None], targets * weights)[0]
    if slope > -1e-5:
        raise DaydreamError(f"In these games the errors do not shrink as the ratings rise. {_ADVICE}")
    anchor_intercept = intercepts[speeds.index(anchor)]
    offsets = {
        speed: float((intercept - anchor_intercept) / slope)
        for speed, intercept in zip(speeds, intercepts, strict=True)
    }
    line = (float(-anchor_intercept / slope), float(1 / slope))
    return dict(sorted(offsets.items(), key=lambda item: item[1])), line


def _fit_mappings(pool: RatedTurns, level: np.ndarray, settings: CalibrationSettings) -> Mappings:
    knots = BAND_WIDTH * np.arange(level.min() // BAND_WIDTH, level.max() // BAND_WIDTH + 2)
    constants = {"v": settings.gradient, "tie": fit_tie(pool.turns), **_FIRST_GUESS}
    mappings = {"level": knots} | {name: np.full(len(knots), value) for name, value in constants.items()}
    mappings |= fit_flattening(pool.turns, level, knots)
    # As in Regan's method, a parameter stays fixed once it is smoothed, and the others are fitted again.
    mappings |= fit_skill(pool.turns, level, mappings, settings.loss, "s c ev")
    return mappings | fit_skill(pool.turns, level, mappings, settings.loss, "s c")


def _cell_errors(
    pool: RatedTurns,
    offsets: dict[str, float],
    mappings: Mappings,
    reference: Turns,
    settings: CalibrationSettings,
) -> list[float]:
    """Fit a player to each cell, and return each one's average error in the reference positions."""
    reference_errors = log_errors(reference)
    errors = []
    for cell in pool.cells():
        typical = player_at(mappings, pool.elo[cell].mean() + offsets[pool.speed[cell[0]]])
        fitted = fit(Choices(pool.turns.take(cell), typical), settings.loss)
        errors.append(average_error(reference, reference_errors, fitted))
    return errors


def _with_adjusted_tests(pool: RatedTurns, calibration: Calibration, seed: int) -> Calibration:
    """Add the tests' corrections and multipliers, so that honest samples get standard z-scores.

    The turns of a game are not independent, so real samples scatter more than the model's variance says.
    """
    samples = [
        sample
        for number in range(_RESAMPLINGS)
        for sample in pool.samples(stream(seed, "multipliers", number))
    ]
    if len(samples) < 2 * _RESAMPLINGS:
        raise DaydreamError(
            f"A calibration needs two bands with {GAMES_PER_SAMPLE} players' games each. {_ADVICE}"
        )

    # Weights that are made of the model's own projections favour the turns where it expects too many errors.
    actual, projected, _ = _test_samples(samples, calibration, "expectation")
    corrections = {"expectation": _by_test(actual.sum(0) / projected.sum(0))}
    calibration = replace(calibration, corrections=corrections)
    multipliers = {}
    for weights in WEIGHTS:
        _, _, z = _test_samples(samples, calibration, weights)
        multipliers[weights] = _by_test(z.std(0))
    return replace(calibration, multipliers=multipliers)


def _test_samples(samples: list[RatedTurns], calibration: Calibration, weights: str) -> np.ndarray:
    """Test each sample at its real rating.

    Return the actual figures, projections and z, [3, samples, tests].
    """
    rows = []
    for sample in samples:
        level = sample.elo.mean() + calibration.speeds[sample.speed[0]]
        tests = run_tests(sample.turns, calibration, level, weights)
        rows.append([[tests[test].actual, tests[test].projected, tests[test].z] for test in TESTS])
    return np.array(rows).transpose(2, 0, 1)


def _by_test(values: np.ndarray) -> dict[str, float]:
    return dict(zip(TESTS, values.round(3).tolist(), strict=True))


def _describe_pool(name: str, games: list[InputGame], pool: RatedTurns) -> CalibrationPool:
    used = [games[number] for number in np.unique(pool.turns.game)]
    return CalibrationPool(
        name=name,
        games=len(used),
        moves=len(pool.turns),
        sources=dict(sorted(Counter(game["origin"].removeprefix("file:") for game in used).items())),
        moves_by_speed=dict(sorted(Counter(pool.speed.tolist()).items())),
    )
