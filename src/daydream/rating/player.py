"""All that `daydream rate` says about the moves of one player, or of everyone in a file."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.rating.analysis.aif_conversion import Games
from daydream.rating.analysis.error_check import Checks
from daydream.rating.analysis.exclusions import DECIDED, FIRST_MOVE, LAST_MOVE
from daydream.rating.calibration.calibration import Calibration
from daydream.rating.games import COLOURS
from daydream.rating.highlights import moments_of
from daydream.rating.ipr import FEWEST_MOVES, estimate, range_note
from daydream.rating.model import Choices, expectation_loss, projected_error
from daydream.rating.performance import run_tests
from daydream.rating.turns import Turns, eligible

CAUTION = (
    "A z-score does not prove cheating. Honest players reach high ones by chance, by preparation, "
    "or by being underrated."
)
FEW_MOVES = 1000
Sides = dict[int, list[int]]  # for each game, the sides to rate: 0 for White, 1 for Black


def rate_moves(
    games: Games, sides: Sides, analysis: pa.Table, calibration: Calibration,
    rating: int | None = None, weights: str = "unit", checks: Checks | None = None,
) -> dict[str, Any]:  # fmt: skip
    """The tests are run at `rating`, or else at the mean of the games' Elo tags, which the IPR never sees.

    With no `checks`, no move is given as an error.
    """
    checks = checks or {}
    analysis = eligible(analysis.filter(pc.is_in(analysis["game"], pa.array(sides, pa.int32()))))
    turns = Turns.of(analysis, calibration.method.depth)
    movers = list(zip(turns.game.tolist(), (turns.ply % 2).tolist(), strict=True))
    own = np.array([side in sides[game] for game, side in movers], bool)
    rated = [mover for mover, is_own in zip(movers, own, strict=True) if is_own]
    speeds = Counter(games[game]["speed"] for game, _ in rated)
    result: dict[str, Any] = {"ipr": None, "interval": None, "moves": len(rated), "games": len(sides)}
    result |= dict.fromkeys(["s", "c", "average_error", "ipr_by_speed", "tests", "difficulty"])
    level, notes = float(np.mean(calibration.rated)), _notes(len(rated), speeds, calibration)
    if len(rated) >= FEWEST_MOVES:
        offset = calibration.offset(speeds)
        found = estimate(turns.take(own), calibration, speeds)
        level = found.level
        result |= {
            "ipr": round(found.ipr),
            "interval": [round(end) for end in found.interval],
            "s": found.player.s,
            "c": found.player.c,
            "average_error": found.error,
            "ipr_by_speed": {name: round(ipr) for name, ipr in found.by_speed.items()},
        }
        notes += range_note(round(found.ipr), calibration)
        tags = [games[game][f"{COLOURS[side]}_elo"] for game, side in rated]
        if rating is None and 2 * tags.count(None) < len(tags):
            rating = round(float(np.mean([elo for elo in tags if elo is not None])))
        if rating is not None:
            scores = run_tests(turns.take(own), calibration, rating + offset, weights)
            result["tests"] = {"rating": rating, "weights": weights, **scores}
            notes += [f"The tests' rating of {note}" for note in range_note(rating, calibration)] + [CAUTION]
    result |= {"hardest_turns": [], "worst_errors": []}
    curves = []
    if len(turns):
        choices = Choices(turns, calibration.player(level))
        if weights == "expectation":
            difficulty = expectation_loss(choices) / calibration.at("mean_loss", level)
        else:
            difficulty = projected_error(choices)
        posed = np.array([1 - side in sides[game] for game, side in movers])
        faced, created = _mean(difficulty[own]), _mean(difficulty[posed])
        result["difficulty"] = {"weights": weights, "faced": faced, "challenge_created": created}
        result |= moments_of(games, analysis, choices, difficulty, own, checks)
        curves = [_curve(number, games[number], choices, difficulty, checks) for number in sides]
    about = {**calibration.method._asdict(), "range": list(calibration.rated), "pool": calibration.pool}
    return result | {
        "speeds": dict(speeds.most_common()),
        "notes": notes,
        "calibration": about,
        "curves": curves,
    }


def _notes(moves: int, speeds: Counter[str], calibration: Calibration) -> list[str]:
    if moves < FEWEST_MOVES:
        return [
            f"Too few moves to rate: {moves} are eligible, and it takes {FEWEST_MOVES}. "
            f"Only moves {FIRST_MOVE} to {LAST_MOVE} count, where neither side is more than "
            f"{DECIDED // 100} pawns ahead. Give more games."
        ]
    notes = [f"{moves} moves are too few for a firm rating: go by the interval."] if moves < FEW_MOVES else []
    return notes + speed_notes(speeds, calibration)


def speed_notes(speeds: Mapping[str, int], calibration: Calibration) -> list[str]:
    return [
        f"{count:,} moves at {name} speed are rated as {calibration.speed(name)}. --speed sets another."
        for name, count in speeds.items()
        if calibration.speed(name) != name
    ]


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None


def _curve(
    number: int, game: dict[str, Any], choices: Choices, difficulty: np.ndarray, checks: Checks
) -> dict[str, Any]:
    turns = choices.turns
    here = turns.game == number
    black = turns.ply % 2 == 1
    return {
        "game": number + 1,
        **{name: game[name] for name in ("white", "black", "result", "date")},
        "challenge_created": {
            "white": _mean(difficulty[here & black]),
            "black": _mean(difficulty[here & ~black]),
        },
        "plies": turns.ply[here].tolist(),
        "difficulty": difficulty[here].round(4).tolist(),
        "error": choices.errors[turns.chosen[here]].round(3).tolist(),
        "confirmed_errors": [
            {"ply": ply, "loss": check.best_value - check.played_value}
            for ply in turns.ply[here].tolist()
            if (check := checks.get((number, ply))) and check.is_error
        ],
    }
