"""Tests a calibration on games that it never saw."""

import numpy as np
from scipy import stats

from daydream.rating.calibration.accuracy import measure_accuracy
from daydream.rating.calibration.calibration import Calibration
from daydream.rating.calibration.rated_turns import GAMES_PER_SAMPLE, RatedTurns
from daydream.rating.calibration.sample import BAND_WIDTH
from daydream.rating.difficulty import turn_difficulty
from daydream.rating.estimate import MIN_MOVES_FOR_STATISTICS, estimate
from daydream.rating.model import Choices
from daydream.rating.performance import TESTS, WEIGHTS, run_tests
from daydream.rating.turns import Turns
from daydream.results.calibration import (
    CalibrationValidation,
    IntervalCoverage,
    ProjectedError,
    RatedBand,
    RatedGroup,
    SampleSizes,
    ZScores,
)
from daydream.util.errors import DaydreamError
from daydream.util.seeds import stream

_BAND_STARTS = range(800, 2800, BAND_WIDTH)
_ALARMING_Z = 2.0
_GAMES_PER_COVERAGE_SAMPLE = 30


def validate(pool: RatedTurns, calibration: Calibration, seed: int) -> CalibrationValidation:
    bands = []
    for lowest in _BAND_STARTS:
        in_band = pool.take(pool.elo // BAND_WIDTH == lowest // BAND_WIDTH)
        if len(in_band.turns) >= MIN_MOVES_FOR_STATISTICS:
            rated = dict(_rate(in_band, calibration))
            bands.append(RatedBand(lowest_rating=lowest, highest_rating=lowest + BAND_WIDTH - 1, **rated))
    samples = list(pool.samples(stream(seed, "validation")))
    if len(bands) < 2 or len(samples) < 2:
        raise DaydreamError(
            f"Too few games from {_BAND_STARTS.start} to {_BAND_STARTS.stop} are held out to validate the "
            "calibration. Raise calibration.games or calibration.held_out."
        )

    by_speed = {name: pool.take(pool.speed == name) for name in calibration.speed_lines.offsets}
    random = stream(seed, "assisted")
    assisted_turns = [assisted(sample.turns, random) for sample in samples]
    return CalibrationValidation(
        games=len(np.unique(pool.turns.game)),
        moves=len(pool.turns),
        rank_correlation=stats.spearmanr(
            [band.elo for band in bands], [band.ipr for band in bands]
        ).statistic,
        mean_error=_mean([abs(band.ipr - band.elo) for band in bands]),
        mean_error_ignoring_speed=_mean([abs(band.level - band.elo) for band in bands]),
        move_match_error=_mean([abs(band.move_match.actual - band.move_match.projected) for band in bands]),
        bands=bands,
        speeds={
            name: _rate_by_cell(part, calibration)
            for name, part in by_speed.items()
            if len(part.turns) >= MIN_MOVES_FOR_STATISTICS
        },
        difficulty=_errors_by_difficulty(pool, calibration),
        intervals=_coverage(pool, calibration, seed),
        accuracy=measure_accuracy(pool, calibration, seed),
        samples=SampleSizes(
            count=len(samples), games=GAMES_PER_SAMPLE, moves=_mean([len(sample.turns) for sample in samples])
        ),
        honest=_z_scores(samples, [sample.turns for sample in samples], calibration),
        assisted=_z_scores(samples, assisted_turns, calibration),
    )


def assisted(turns: Turns, random: np.random.Generator) -> Turns:
    """Replace one move in three by the engine's, as a cheat might."""
    return turns.with_first_move_in(random.permutation(len(turns)) % 3 == 0)


def _mean(values: list[float]) -> float:
    return float(np.mean(values))


def _rate(pool: RatedTurns, calibration: Calibration) -> RatedGroup:
    """Rate the turns as one.

    The tests' projections are for the players' real rating, not the estimated one.
    """
    rating = estimate(pool.turns, calibration, pool.moves_by_speed)
    low, high = rating.ipr.interval
    return RatedGroup(
        moves=len(pool.turns),
        elo=pool.elo.mean(),
        ipr=rating.ipr.value,
        interval=(low, high),
        margin=(high - low) / 2,
        level=rating.by_speed[calibration.speed_lines.anchor],
        **run_tests(pool.turns, calibration, pool.level(calibration.speed_lines), "unit"),
    )


def _rate_by_cell(pool: RatedTurns, calibration: Calibration) -> RatedGroup:
    """Average the ratings of the cells. Rated as one, a wide field comes out low, as the scale is curved."""
    cells = [cell for cell in pool.cells() if len(cell) >= MIN_MOVES_FOR_STATISTICS] or [
        np.arange(len(pool.turns))
    ]
    groups = [_rate(pool.take(cell), calibration) for cell in cells]
    moves = np.array([len(cell) for cell in cells])
    shares = moves / moves.sum()
    ipr = float(shares @ [group.ipr for group in groups])
    margin = float(np.linalg.norm(shares * [group.margin for group in groups]))
    return RatedGroup(
        moves=int(moves.sum()),
        elo=shares @ [group.elo for group in groups],
        ipr=ipr,
        interval=(ipr - margin, ipr + margin),
        margin=margin,
        level=shares @ [group.level for group in groups],
        **run_tests(pool.turns, calibration, pool.level(calibration.speed_lines), "unit"),
    )


def _errors_by_difficulty(pool: RatedTurns, calibration: Calibration) -> list[ProjectedError]:
    """Compare projected and actual errors, with each cell's turns projected at its own level."""
    by_cell = []
    for cell in map(pool.take, pool.cells()):
        level = cell.level(calibration.speed_lines)
        choices = Choices(cell.turns, calibration.player(level))
        by_cell.append([turn_difficulty(choices, calibration, level, "unit"), choices.played_losses])
    projected, actual = np.hstack(by_cell)
    fifths = np.array_split(np.argsort(projected, kind="stable"), 5)
    return [
        ProjectedError(projected=projected[fifth].mean(), actual=actual[fifth].mean()) for fifth in fifths
    ]


def _coverage(pool: RatedTurns, calibration: Calibration, seed: int) -> IntervalCoverage | None:
    samples = pool.samples(stream(seed, "coverage"), _GAMES_PER_COVERAGE_SAMPLE)
    groups = [
        _rate(sample, calibration) for sample in samples if len(sample.turns) >= MIN_MOVES_FOR_STATISTICS
    ]
    if not groups:
        return None
    covered = [
        group for group in groups if group.interval and group.interval[0] <= group.elo <= group.interval[1]
    ]
    return IntervalCoverage(
        samples=len(groups),
        moves=_mean([group.moves for group in groups]),
        margin=float(np.median([group.margin for group in groups])),
        coverage=len(covered) / len(groups),
    )


def _z_scores(
    samples: list[RatedTurns], played: list[Turns], calibration: Calibration
) -> dict[str, dict[str, ZScores]]:
    """Test each sample, with the moves of `played` in place of its own, under each kind of weights."""
    by_weights = {}
    for weights in WEIGHTS:
        results = [
            run_tests(turns, calibration, sample.level(calibration.speed_lines), weights)
            for sample, turns in zip(samples, played, strict=True)
        ]
        by_weights[weights] = {
            test: _summarise(np.array([each[test].z for each in results])) for test in TESTS
        }
    return by_weights


def _summarise(z: np.ndarray) -> ZScores:
    return ZScores(
        mean=z.mean(),
        deviation=z.std(ddof=1),
        alarms=float(np.mean(z > _ALARMING_Z)),
        scores=np.sort(z).round(2).tolist(),
    )
