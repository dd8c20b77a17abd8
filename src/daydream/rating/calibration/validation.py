"""A calibration put to the test, on games that it never saw."""

from collections import Counter
from typing import Any

import numpy as np
from scipy import stats

from daydream.rating.calibration.calibration import Calibration
from daydream.rating.calibration.rated_games import SIDES, Pool
from daydream.rating.calibration.sample import BAND
from daydream.rating.ipr import FEWEST_MOVES, estimate
from daydream.rating.model import Choices, projected_error
from daydream.rating.performance import TESTS, WEIGHTS, Scores, run_tests
from daydream.rating.turns import Turns
from daydream.util.errors import DaydreamError
from daydream.util.seeds import stream

BANDS = range(1000, 2400, BAND)
ALARM = 2.0  # a z-score that stands out
_LONG_SAMPLE = 30  # games


def validate(pool: Pool, calibration: Calibration, seed: int) -> dict[str, Any]:
    parts = {low: pool.take(pool.elo // BAND == low // BAND) for low in BANDS}
    bands = [
        {"from": low, "to": low + BAND - 1, **_rate(part, calibration)}
        for low, part in parts.items()
        if len(part.turns) >= FEWEST_MOVES
    ]
    samples = list(pool.samples(stream(seed, "validation")))
    if len(bands) < 2 or len(samples) < 2:
        raise DaydreamError(
            f"Too few games from {BANDS.start} to {BANDS.stop} are held out to validate the calibration. "
            "Raise calibration.games or calibration.held_out."
        )
    elo, ipr, level = (np.array([band[name] for band in bands]) for name in ("elo", "ipr", "level"))
    matches = [band["move_match"] for band in bands]
    random = stream(seed, "assisted")
    return {
        "games": len(np.unique(pool.turns.game)),
        "moves": len(pool.turns),
        "rank_correlation": float(stats.spearmanr(elo, ipr).statistic),
        "mean_error": float(np.abs(ipr - elo).mean()),
        "mean_error_ignoring_speed": float(np.abs(level - elo).mean()),
        "move_match_error": float(np.mean([abs(match["actual"] - match["projected"]) for match in matches])),
        "bands": bands,
        "speeds": {
            name: _rate_speed(part, calibration)
            for name in calibration.speeds
            if len((part := pool.take(pool.speed == name)).turns) >= FEWEST_MOVES
        },
        "difficulty": _difficulty(pool, calibration),
        "intervals": _coverage(pool, calibration, seed),
        "samples": {"count": len(samples), "games": SIDES, "moves": np.mean([len(s.turns) for s in samples])},
        "honest": _scatter(samples, [sample.turns for sample in samples], calibration),
        "assisted": _scatter(samples, [assisted(sample.turns, random) for sample in samples], calibration),
    }


def assisted(turns: Turns, random: np.random.Generator) -> Turns:
    """One move in three is replaced by the engine's."""
    return turns.playing(np.where(random.permutation(len(turns)) % 3 == 0, 0, turns.played))


def _offset(pool: Pool, calibration: Calibration) -> float:
    return calibration.offset(Counter(pool.speed.tolist()))


def _tests(pool: Pool, turns: Turns, calibration: Calibration, weights: str) -> Scores:
    return run_tests(turns, calibration, pool.elo.mean() + _offset(pool, calibration), weights)


def _rate(pool: Pool, calibration: Calibration) -> dict[str, Any]:
    """The projections are those for the players' real rating, not for the fitted one."""
    found = estimate(pool.turns, calibration, Counter(pool.speed.tolist()))
    low, high = found.interval
    return {
        "moves": len(pool.turns),
        "elo": float(pool.elo.mean()),
        "ipr": found.ipr,
        "interval": [low, high],
        "margin": (high - low) / 2,
        "level": found.by_speed[calibration.anchor],
        **_tests(pool, pool.turns, calibration, "unit"),
    }


def _rate_speed(pool: Pool, calibration: Calibration) -> dict[str, Any]:
    """The mean over its bands. Rated as one, a wide field comes out low, because the scale is curved."""
    cells = [cell for cell in pool.cells() if len(cell) >= FEWEST_MOVES] or [np.arange(len(pool.turns))]
    rated = [_rate(pool.take(cell), calibration) for cell in cells]
    moves = np.array([len(cell) for cell in cells])
    shares = moves / moves.sum()
    means = {key: float(shares @ [one[key] for one in rated]) for key in ("elo", "ipr", "level")}
    margin = float(np.linalg.norm(shares * [one["margin"] for one in rated]))
    return {
        "moves": int(moves.sum()),
        **means,
        "interval": [means["ipr"] - margin, means["ipr"] + margin],
        "margin": margin,
        **_tests(pool, pool.turns, calibration, "unit"),
    }


def _difficulty(pool: Pool, calibration: Calibration) -> list[dict[str, float]]:
    """The error projected and the error made, in each fifth of the turns from the easiest to the hardest."""
    choices = Choices(pool.turns, calibration.player(pool.elo.mean() + _offset(pool, calibration)))
    projected, actual = projected_error(choices), choices.errors[pool.turns.chosen]
    fifths = np.array_split(np.argsort(projected, kind="stable"), 5)
    return [{"projected": projected[own].mean(), "actual": actual[own].mean()} for own in fifths]


def _coverage(pool: Pool, calibration: Calibration, seed: int) -> dict[str, float] | None:
    """How often the 95% interval holds the real rating."""
    samples = pool.samples(stream(seed, "coverage"), _LONG_SAMPLE)
    rated = [_rate(sample, calibration) for sample in samples if len(sample.turns) >= FEWEST_MOVES]
    if not rated:
        return None
    return {
        "samples": len(rated),
        "moves": float(np.mean([one["moves"] for one in rated])),
        "margin": float(np.median([one["margin"] for one in rated])),
        "coverage": float(np.mean([one["interval"][0] <= one["elo"] <= one["interval"][1] for one in rated])),
    }


def _scatter(samples: list[Pool], played: list[Turns], calibration: Calibration) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for weights in WEIGHTS:
        tests = [
            _tests(sample, turns, calibration, weights) for sample, turns in zip(samples, played, strict=True)
        ]
        found[weights] = {test: _summary(np.array([one[test]["z"] for one in tests])) for test in TESTS}
    return found


def _summary(scores: np.ndarray) -> dict[str, Any]:
    return {
        "mean": float(scores.mean()),
        "deviation": float(scores.std(ddof=1)),
        "alarms": float(np.mean(scores > ALARM)),
        "scores": np.sort(scores).round(2).tolist(),
    }
