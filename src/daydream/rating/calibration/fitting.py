"""Fits a calibration to the analysed games of rated players."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from daydream.rating.analysis.schema import AnalysisMethod
from daydream.rating.calibration.calibration import Calibration
from daydream.rating.calibration.curve_fitting import ADVICE, ErrorOfGroup, fit_error_curve, fit_speed_lines
from daydream.rating.calibration.levels import WHOLE_GAME, ErrorCurve, SpeedLines
from daydream.rating.calibration.mappings import (
    MIN_MOVES_IN_BAND,
    Mappings,
    fit_checks,
    fit_difficulty,
    fit_expectation,
    fit_flattening,
    fit_focus,
    fit_skill,
    fit_tie,
    player_at,
)
from daydream.rating.calibration.rated_turns import GAMES_PER_SAMPLE, RatedTurns, turn_outcomes
from daydream.rating.calibration.sample import BAND_WIDTH
from daydream.rating.fit import fit
from daydream.rating.input_games import InputGame
from daydream.rating.ipr import average_error
from daydream.rating.model import Choices, played_errors
from daydream.rating.performance import TESTS, WEIGHTS, run_tests
from daydream.rating.phases import phase_masks
from daydream.rating.turns import Turns
from daydream.results.calibration import CalibrationPool
from daydream.settings import CalibrationSettings
from daydream.util.errors import DaydreamError
from daydream.util.seeds import stream

_FIRST_GUESS = {"s": 0.4, "c": 0.4, "ev": 0.5}
_REFERENCE_POSITIONS = 250
_POSITIONS_FOR_MEAN_LOSS = 3000
_RESAMPLINGS = 3


def calibrate(
    games: list[InputGame], analysis: pa.Table, method: AnalysisMethod, settings: CalibrationSettings
) -> Calibration:
    """Fit a calibration to the games that are not held out."""
    pool = _without_small_cells(RatedTurns.of(games, Turns.of(analysis, method), held_out=False))
    moves_by_speed = pool.moves_by_speed
    anchor = "blitz" if "blitz" in moves_by_speed else moves_by_speed.most_common(1)[0][0]
    shuffled = stream(settings.seed, "reference").permutation(len(pool.turns))
    reference = pool.turns.take(shuffled[:_REFERENCE_POSITIONS])

    # A level needs its time control's line, and the lines need a model. Raw errors give a first guess.
    lines = fit_speed_lines(pool, _mean_played_error, anchor)
    mappings = _fit_mappings(pool.turns, lines.levels(pool.elo, pool.speed), settings)
    lines = fit_speed_lines(pool, _error_measure(lines, mappings, reference, settings), anchor)
    levels = lines.levels(pool.elo, pool.speed)
    mappings |= fit_skill(pool.turns, levels, mappings, settings.loss, "s")

    outcomes = turn_outcomes(games, analysis)
    outcome_levels = lines.levels(outcomes.elo, outcomes.speed)
    mappings |= fit_expectation(outcomes.value, outcomes.points, outcome_levels, mappings["level"])
    typical_turns = pool.turns.take(shuffled[:_POSITIONS_FOR_MEAN_LOSS])
    mappings |= fit_difficulty(pool.turns, levels, mappings, typical_turns)

    low, high = np.round(np.quantile(pool.elo, [0.01, 0.99]), -2).astype(int).tolist()
    calibration = Calibration(
        method=method,
        pool=_describe_pool(settings.pool, games, pool),
        loss=settings.loss,
        rating_range=(low, high),
        speed_lines=lines,
        mappings={name: _rounded(values) for name, values in mappings.items()},
        reference=reference,
    )
    error_of = _error_measure(lines, mappings, reference, settings)
    calibration = replace(calibration, curves=_fit_curves(pool, calibration, error_of, settings.seed))
    return _with_adjusted_tests(pool, calibration, settings.seed)


def _without_small_cells(pool: RatedTurns) -> RatedTurns:
    cells = [cell for cell in pool.cells() if len(cell) >= MIN_MOVES_IN_BAND]
    bands_by_speed = Counter(pool.speed[cell[0]] for cell in cells)
    if max(bands_by_speed.values(), default=0) < 3:
        raise DaydreamError(
            f"A calibration needs three {BAND_WIDTH}-point bands of one time control with "
            f"{MIN_MOVES_IN_BAND} eligible moves each, besides those held out. {ADVICE}"
        )
    return pool.take(np.sort(np.concatenate(cells)))


def _rounded(values: np.ndarray) -> list[float]:
    """Round to the five digits that a calibration stores."""
    return [float(f"{value:.5g}") for value in values]


def _mean_played_error(group: RatedTurns) -> float:
    return float(played_errors(group.turns).mean())


def _fit_mappings(turns: Turns, level: np.ndarray, settings: CalibrationSettings) -> Mappings:
    knots = BAND_WIDTH * np.arange(level.min() // BAND_WIDTH, level.max() // BAND_WIDTH + 2)
    constants = {"v": settings.gradient, "tie": fit_tie(turns), **_FIRST_GUESS}
    mappings = {"level": knots} | {name: np.full(len(knots), value) for name, value in constants.items()}
    mappings |= fit_flattening(turns, level, knots) | fit_checks(turns, level, knots)
    mappings |= fit_focus(turns, level, mappings)
    # As in Regan's method, a parameter stays fixed once it is smoothed, and the others are fitted again.
    mappings |= fit_skill(turns, level, mappings, settings.loss, "s c ev")
    return mappings | fit_skill(turns, level, mappings, settings.loss, "s c")


def _error_measure(
    lines: SpeedLines, mappings: Mappings, reference: Turns, settings: CalibrationSettings
) -> ErrorOfGroup:
    """Return a function that fits s and c to a group's moves, with the other parameters of its level."""

    def error_of(group: RatedTurns) -> float:
        typical = player_at(mappings, group.level(lines))
        return average_error(reference, fit(Choices(group.turns, typical), settings.loss))

    return error_of


def _fit_curves(
    pool: RatedTurns, calibration: Calibration, error_of: ErrorOfGroup, seed: int
) -> dict[str, ErrorCurve]:
    """Fit the curve of the whole game, and that of each phase that has enough moves."""
    parts = {WHOLE_GAME: pool} | {phase: pool.take(mask) for phase, mask in phase_masks(pool.turns).items()}
    curves = {}
    for name, part in parts.items():
        if len(part.turns) and (
            curve := fit_error_curve(part, calibration, error_of, stream(seed, "scatter"))
        ):
            curves[name] = curve
    if WHOLE_GAME not in curves:
        raise DaydreamError(f"These games are too few to show how errors shrink as ratings rise. {ADVICE}")
    return curves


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
            f"A calibration needs two bands with {GAMES_PER_SAMPLE} players' games each. {ADVICE}"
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
        tests = run_tests(sample.turns, calibration, sample.level(calibration.speed_lines), weights)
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
        moves_by_speed=dict(sorted(pool.moves_by_speed.items())),
    )
