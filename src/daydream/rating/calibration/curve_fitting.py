"""Fits the lines from ratings to levels, and the curves from levels to errors, with their scatter."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize, special

from daydream.rating.calibration.calibration import Calibration
from daydream.rating.calibration.levels import PIVOT_RATING, ErrorCurve, SpeedLines
from daydream.rating.calibration.mappings import level_bands
from daydream.rating.calibration.rated_turns import RatedTurns
from daydream.rating.ipr import MIN_MOVES, regress_on_curve
from daydream.util.errors import DaydreamError

ADVICE = "Give calibration.source more games over a wider range of ratings, or raise calibration.games."

# This fits a player to some rated turns, and returns that player's average error.
ErrorOfGroup = Callable[[RatedTurns], float]

_LEVEL_UNIT = 1000
_KNOTS = 20
_MAX_BANDS = 12
_GAMES_PER_SAMPLE = 6
_MIN_SAMPLES = 6
# These are the standard deviations of weak priors, which hold a pool with few cells near parallel straight
# lines. They are relative to the scatter of one move, which is about 1.5 in the logarithm of the error.
_SLOPE_PRIOR = 0.3 / 1.5
_BEND_PRIOR = 0.3 / 1.5


def fit_speed_lines(pool: RatedTurns, error_of: ErrorOfGroup, anchor: str) -> SpeedLines:
    """Find the lines under which the cells of all time controls lie on one curve from level to error."""
    cells = [pool.take(cell) for cell in pool.cells()]
    ratings = np.array([cell.elo.mean() for cell in cells])
    speeds = np.array([cell.speed[0] for cell in cells])
    weights = np.sqrt([len(cell.turns) for cell in cells])
    log_errors = np.log([max(error_of(cell), 1e-4) for cell in cells])
    others = sorted(set(speeds.tolist()) - {anchor})

    # The terms are three for the curve, and then an offset and a log-slope for each other time control.
    def lines_of(terms: np.ndarray) -> SpeedLines:
        offsets, log_slopes = terms[3:].reshape(2, -1)
        return SpeedLines(
            anchor=anchor,
            offsets={anchor: 0, **dict(zip(others, (_LEVEL_UNIT * offsets).tolist(), strict=True))},
            slopes={anchor: 1, **dict(zip(others, np.exp(log_slopes).tolist(), strict=True))},
        )

    def residuals(terms: np.ndarray) -> np.ndarray:
        misfit = _curve(lines_of(terms).levels(ratings, speeds), *terms[:3]) - log_errors
        return np.r_[weights * misfit, terms[2] / _BEND_PRIOR, terms[3 + len(others) :] / _SLOPE_PRIOR]

    terms = optimize.least_squares(residuals, [log_errors.mean(), -0.5, 0, *np.zeros(2 * len(others))]).x
    _require_falling(terms[1])
    lines = lines_of(terms)
    order = sorted(lines.offsets, key=lines.offsets.__getitem__)
    return SpeedLines(
        anchor=anchor,
        offsets={name: round(lines.offsets[name]) for name in order},
        slopes={name: round(lines.slopes[name], 3) for name in order},
    )


def fit_error_curve(
    pool: RatedTurns, calibration: Calibration, error_of: ErrorOfGroup, random: np.random.Generator
) -> ErrorCurve | None:
    """Fit the curve to bands of levels, and measure how samples scatter around it.

    Return None if the moves are too few, or if their errors do not fall with the level.
    """
    levels = calibration.speed_lines.levels(pool.elo, pool.speed)
    bands = level_bands(levels, _MAX_BANDS)
    samples = [each for each in pool.game_samples(random, _GAMES_PER_SAMPLE) if len(each.turns) >= MIN_MOVES]
    if len(bands) < 3 or len(samples) < _MIN_SAMPLES:
        return None
    centres = np.array([levels[band].mean() for band in bands])
    log_errors = np.log([error_of(pool.take(band)) for band in bands])

    def residuals(terms: np.ndarray) -> np.ndarray:
        return np.r_[np.sqrt(len(bands[0])) * (_curve(centres, *terms) - log_errors), terms[2] / _BEND_PRIOR]

    terms = optimize.least_squares(residuals, [log_errors.mean(), -0.5, 0]).x
    if terms[1] >= 0:
        return None
    knots = np.linspace(np.quantile(levels, 0.01), np.quantile(levels, 0.99), _KNOTS)
    curve = ErrorCurve(knots.round().tolist(), _curve(knots, *terms).round(4).tolist(), [], 0)
    return _with_scatter(curve, pool, samples, calibration)


def _with_scatter(
    curve: ErrorCurve, pool: RatedTurns, samples: Sequence[RatedTurns], calibration: Calibration
) -> ErrorCurve:
    """Rate groups of moves as a user's would be, and record how far from the curve they come out.

    A group's variance is that of one move ÷ its moves, plus that of the curve. The small `samples` show the
    first, and the pool's whole cells the second.
    """

    def measure(groups: Sequence[RatedTurns]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each group's real level, its moves, and its squared distance from the curve."""
        levels = np.array([group.level(calibration.speed_lines) for group in groups])
        found = np.array([regress_on_curve(group.turns, calibration, curve)[0] for group in groups])
        moves = np.array([len(group.turns) for group in groups])
        return levels, moves, (found - np.interp(levels, curve.levels, curve.log_errors)) ** 2

    # Strong players' errors are rarer, so their mean scatters more. This is a gamma regression on the level.
    levels, moves, squares = measure(samples)

    def move_variance(level: np.ndarray, height: float, slope: float) -> np.ndarray:
        return np.exp(height + slope * (level - PIVOT_RATING) / _LEVEL_UNIT)

    def deviance(terms: np.ndarray) -> float:
        variances = move_variance(levels, *terms)
        return float(np.sum(moves * squares / variances + np.log(variances)) + terms[1] ** 2)

    terms = optimize.minimize(deviance, [1, 0], method="Nelder-Mead").x

    levels, moves, squares = measure([pool.take(cell) for cell in pool.cells() if len(cell) >= MIN_MOVES])
    by_chance = move_variance(levels, *terms) / moves
    misfit = max(np.average(squares - by_chance, weights=moves), 0)
    # The curve and the lines are estimates too. Each of their terms adds the variance of the pool's mean.
    fitted_terms = 1 + 2 * len(calibration.speed_lines.offsets)
    uncertainty = fitted_terms * np.average(by_chance * moves, weights=moves) / moves.sum()
    return curve._replace(
        move_deviations=np.sqrt(move_variance(np.array(curve.levels), *terms)).round(3).tolist(),
        curve_deviation=round(float(np.sqrt(misfit + uncertainty)), 4),
    )


def _curve(level: np.ndarray, height: float, slope: float, bend: float) -> np.ndarray:
    """Return the logarithm of the average error. With a positive bend it levels off, but never turns."""
    along = (level - PIVOT_RATING) / _LEVEL_UNIT
    return height + slope * along * special.exprel(-bend * along)


def _require_falling(slope: float) -> None:
    if slope > -0.01:
        raise DaydreamError(f"In these games the errors do not shrink as the ratings rise. {ADVICE}")
