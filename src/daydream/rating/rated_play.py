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
from daydream.rating.difficulty import turn_difficulty
from daydream.rating.estimate import MIN_MOVES_FOR_STATISTICS, estimate, min_moves
from daydream.rating.highlights import Highlighter
from daydream.rating.input_games import COLOURS, GamesByNumber
from daydream.rating.ipr import MIN_MOVES, range_note, regan_estimate
from daydream.rating.model import Choices
from daydream.rating.performance import run_tests
from daydream.rating.phases import phase_masks
from daydream.rating.turns import Turns
from daydream.results.rating import (
    ChallengeCreated,
    ConfirmedError,
    DifficultyCurve,
    MeanDifficulty,
    PerformanceTests,
    PhaseRating,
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
    by_phase: bool = False

    def rate(self, sides: Sides) -> PlayAndCurves:
        """Rate the moves of these sides. The IPR never sees the games' Elo tags."""
        calibration = self.calibration
        in_games = pc.is_in(self.analysis["game"], pa.array(sides, pa.int32()))
        analysis = eligible(self.analysis.filter(in_games))
        turns = Turns.of(analysis, calibration.method, kinds="kinds" in calibration.scales)
        movers = list(zip(turns.game.tolist(), (turns.ply % 2).tolist(), strict=True))
        is_own = np.array([side in sides[game] for game, side in movers], bool)
        own_turns = turns.take(is_own)
        speeds = self._moves_by_speed(own_turns)

        notes = _sample_notes(len(own_turns), speeds, calibration)
        rating = None
        tests = None
        if len(own_turns) >= min_moves(calibration):
            rating = estimate(own_turns, calibration, speeds)
            notes += range_note(round(rating.ipr.value), calibration)
        if len(own_turns) >= MIN_MOVES_FOR_STATISTICS:
            tests = self._run_tests(own_turns, speeds)
        if tests:
            notes += [f"The tests' rating of {note}" for note in range_note(tests.rating, calibration)]
            notes.append(Z_SCORE_CAUTION)

        play = RatedPlay(
            ipr=round(rating.ipr.value) if rating else None,
            interval=rating.ipr.rounded_interval if rating else None,
            s=rating.player.s if rating else None,
            c=rating.player.c if rating else None,
            average_error=rating.average_error if rating else None,
            ipr_by_speed={name: round(ipr) for name, ipr in rating.by_speed.items()} if rating else None,
            phases=self._rate_phases(own_turns) if self.by_phase else None,
            moves=len(own_turns),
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
        difficulty = turn_difficulty(choices, calibration, level, self.weights)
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

    def _moves_by_speed(self, turns: Turns) -> Counter[str]:
        return Counter(self.games[number]["speed"] for number in turns.game.tolist())

    def _rate_phases(self, turns: Turns) -> dict[str, PhaseRating]:
        """Rate each phase against the calibration's players in that same phase."""
        phases = {}
        for phase, mask in phase_masks(turns).items():
            part = turns.take(mask)
            ipr = None
            if len(part) >= MIN_MOVES and phase in self.calibration.curves:
                ipr = regan_estimate(part, self.calibration, self._moves_by_speed(part), phase).ipr
            phases[phase] = PhaseRating(
                moves=len(part),
                ipr=round(ipr.value) if ipr else None,
                interval=ipr.rounded_interval if ipr else None,
            )
        return phases

    def _run_tests(self, turns: Turns, speeds: Counter[str]) -> PerformanceTests | None:
        """Return None if no rating was given, and at least half of the turns have no Elo tag."""
        rating = self.test_rating
        if rating is None:
            movers = zip(turns.game.tolist(), (turns.ply % 2).tolist(), strict=True)
            tags = [self.games[game][f"{COLOURS[side]}_elo"] for game, side in movers]
            known = [elo for elo in tags if elo is not None]
            if 2 * len(known) <= len(tags):
                return None
            rating = round(float(np.mean(known)))
        level = self.calibration.speed_lines.level(rating, speeds)
        scores = run_tests(turns, self.calibration, level, self.weights)
        return PerformanceTests(rating=rating, weights=self.weights, **scores)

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
            error=choices.played_losses[in_game].round(3).tolist(),
            confirmed_errors=[
                ConfirmedError(ply=ply, loss=check.best_value - check.played_value)
                for ply, check in checks
                if check and check.is_error
            ],
        )


def speed_notes(speeds: Mapping[str, int], calibration: Calibration) -> list[str]:
    """Return a note for each time control that the calibration lacks, and that is rated as another."""
    return [
        f"{count:,} moves at {name} speed are rated as {calibration.speed_lines.stand_in(name)}. "
        "--speed sets another."
        for name, count in speeds.items()
        if calibration.speed_lines.stand_in(name) != name
    ]


def _sample_notes(moves: int, speeds: Counter[str], calibration: Calibration) -> list[str]:
    if moves < min_moves(calibration):
        return [
            f"Too few moves to rate: {moves} are eligible, and it takes {min_moves(calibration)}. "
            f"Only moves {FIRST_MOVE} to {LAST_MOVE} count, where neither side is more than "
            f"{DECIDED // 100} pawns ahead. Give more games."
        ]
    notes = []
    if moves < MOVES_FOR_FIRM_RATING:
        notes.append(f"{moves} moves are too few for a firm rating: go by the interval.")
    if moves < MIN_MOVES_FOR_STATISTICS:
        notes.append(f"The performance tests need {MIN_MOVES_FOR_STATISTICS} moves.")
    return notes + speed_notes(speeds, calibration)


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None
