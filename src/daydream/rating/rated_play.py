"""Rates the moves of one player, or those of everyone, in games that have been analysed."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.rating.analysis.error_check import Checks
from daydream.rating.analysis.exclusions import DECIDED, FIRST_MOVE, LAST_MOVE, eligible
from daydream.rating.calibration.calibration import Calibration
from daydream.rating.highlights import Highlighter
from daydream.rating.input_games import COLOURS, GamesByNumber
from daydream.rating.ipr import MIN_MOVES, estimate, range_note
from daydream.rating.model import Choices, expectation_loss, projected_error
from daydream.rating.performance import run_tests
from daydream.rating.turns import Turns
from daydream.results.rating import (
    ChallengeCreated,
    ConfirmedError,
    DifficultyCurve,
    MeanDifficulty,
    PerformanceTests,
    RatedPlay,
)

Z_SCORE_CAUTION = (
    "A z-score does not prove cheating. Honest players reach high ones by chance, by preparation, "
    "or by being underrated."
)
MOVES_FOR_FIRM_RATING = 1000

Sides = dict[int, list[int]]  # For each game's number, the sides to rate: 0 for White, and 1 for Black.


class PlayAndCurves(NamedTuple):
    play: RatedPlay
    curves: list[DifficultyCurve]


@dataclass(frozen=True)
class Rater:
    """Analysed games, and how they are to be rated."""

    games: GamesByNumber
    analysis: pa.Table
    calibration: Calibration
    test_rating: int | None = None  # The performance tests use this rating, or else the games' Elo tags.
    weights: str = "unit"
    checks: Checks = field(default_factory=dict)  # A move is shown as an error only if these confirm it.

    def rate(self, sides: Sides) -> PlayAndCurves:
        """Rate the moves of these sides. The IPR never sees the games' Elo tags."""
        calibration = self.calibration
        in_games = pc.is_in(self.analysis["game"], pa.array(sides, pa.int32()))
        analysis = eligible(self.analysis.filter(in_games))
        turns = Turns.of(analysis, calibration.method.depth)
        movers = list(zip(turns.game.tolist(), (turns.ply % 2).tolist(), strict=True))
        is_own = np.array([side in sides[game] for game, side in movers], bool)
        own_movers = [(game, side) for game, side in movers if side in sides[game]]
        speeds = Counter(self.games[game]["speed"] for game, _ in own_movers)

        notes = _sample_notes(len(own_movers), speeds, calibration)
        rating = None
        tests = None
        if len(own_movers) >= MIN_MOVES:
            rating = estimate(turns.take(is_own), calibration, speeds)
            notes += range_note(round(rating.ipr), calibration)
            tests = self._run_tests(turns.take(is_own), own_movers, speeds)
        if tests:
            notes += [f"The tests' rating of {note}" for note in range_note(tests.rating, calibration)]
            notes.append(Z_SCORE_CAUTION)

        play = RatedPlay(
            ipr=round(rating.ipr) if rating else None,
            interval=rating.rounded_interval if rating else None,
            s=rating.player.s if rating else None,
            c=rating.player.c if rating else None,
            average_error=rating.average_error if rating else None,
            ipr_by_speed={name: round(ipr) for name, ipr in rating.by_speed.items()} if rating else None,
            moves=len(own_movers),
            games=len(sides),
            speeds=dict(speeds.most_common()),
            tests=tests,
            difficulty=None,
            hardest_turns=[],
            worst_errors=[],
            notes=notes,
        )
        if not len(turns):
            return PlayAndCurves(play, [])

        level = rating.level if rating else calibration.middle_level
        choices = Choices(turns, calibration.player(level))
        difficulty = self._difficulty(choices, level)
        is_opponents = np.array([1 - side in sides[game] for game, side in movers])
        highlighter = Highlighter(self.games, analysis, choices, difficulty, self.checks)
        about_difficulty = {
            "difficulty": MeanDifficulty(
                weights=self.weights,
                faced=_mean(difficulty[is_own]),
                challenge_created=_mean(difficulty[is_opponents]),
            ),
            "hardest_turns": highlighter.hardest_turns(is_own),
            "worst_errors": highlighter.worst_errors(is_own),
        }
        curves = [self._curve(number, choices, difficulty) for number in sides]
        return PlayAndCurves(play.model_copy(update=about_difficulty), curves)

    def _run_tests(
        self, turns: Turns, movers: list[tuple[int, int]], speeds: Counter[str]
    ) -> PerformanceTests | None:
        """Return None if no rating was given, and at least half of the turns have no Elo tag."""
        rating = self.test_rating
        if rating is None:
            tags = [self.games[game][f"{COLOURS[side]}_elo"] for game, side in movers]
            known = [elo for elo in tags if elo is not None]
            if 2 * len(known) <= len(tags):
                return None
            rating = round(float(np.mean(known)))
        level = rating + self.calibration.level_offset(speeds)
        scores = run_tests(turns, self.calibration, level, self.weights)
        return PerformanceTests(rating=rating, weights=self.weights, **scores)

    def _difficulty(self, choices: Choices, level: float) -> np.ndarray:
        """Return what a player of this level is projected to lose in each turn."""
        if self.weights == "expectation":
            return expectation_loss(choices) / self.calibration.mapped("mean_loss", level)
        return projected_error(choices)

    def _curve(self, number: int, choices: Choices, difficulty: np.ndarray) -> DifficultyCurve:
        game = self.games[number]
        turns = choices.turns
        in_game = turns.game == number
        is_blacks = turns.ply % 2 == 1
        plies = turns.ply[in_game].tolist()
        checks = ((ply, self.checks.get((number, ply))) for ply in plies)
        return DifficultyCurve(
            game=number + 1,
            white=game["white"],
            black=game["black"],
            result=game["result"],
            date=game["date"],
            challenge_created=ChallengeCreated(
                white=_mean(difficulty[in_game & is_blacks]), black=_mean(difficulty[in_game & ~is_blacks])
            ),
            plies=plies,
            difficulty=difficulty[in_game].round(4).tolist(),
            error=choices.errors[turns.chosen[in_game]].round(3).tolist(),
            confirmed_errors=[
                ConfirmedError(ply=ply, loss=check.best_value - check.played_value)
                for ply, check in checks
                if check and check.is_error
            ],
        )


def speed_notes(speeds: Mapping[str, int], calibration: Calibration) -> list[str]:
    """Return a note for each time control that the calibration lacks, and that is rated as another."""
    return [
        f"{count:,} moves at {name} speed are rated as {calibration.calibrated_speed(name)}. "
        "--speed sets another."
        for name, count in speeds.items()
        if calibration.calibrated_speed(name) != name
    ]


def _sample_notes(moves: int, speeds: Counter[str], calibration: Calibration) -> list[str]:
    if moves < MIN_MOVES:
        return [
            f"Too few moves to rate: {moves} are eligible, and it takes {MIN_MOVES}. "
            f"Only moves {FIRST_MOVE} to {LAST_MOVE} count, where neither side is more than "
            f"{DECIDED // 100} pawns ahead. Give more games."
        ]
    notes = []
    if moves < MOVES_FOR_FIRM_RATING:
        notes.append(f"{moves} moves are too few for a firm rating: go by the interval.")
    return notes + speed_notes(speeds, calibration)


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None
