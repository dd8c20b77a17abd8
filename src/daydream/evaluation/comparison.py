"""Whether two models, or two recipes, differ in how often they attempt an illegal move.

Every model is measured in the same positions, by the exact probability that it gives to illegal moves. Two
things make a difference uncertain: which games the positions came from, and which seeds the models had.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from daydream.evaluation.harness import single_torch_thread
from daydream.evaluation.position_scores import score_positions
from daydream.game.games import new_game
from daydream.game.given_games import GivenGame
from daydream.game.opponents import open_opponent
from daydream.game.players import outcome_or_ply_cap, random_move
from daydream.game.rules import Rules
from daydream.model.dreamer import Dreamer
from daydream.results.statistics import Variance, t_interval
from daydream.settings import EngineSettings, HarnessSettings
from daydream.util.errors import DaydreamError
from daydream.util.progress import Progress
from daydream.util.seeds import stream

# One seed of each side cannot show how much seeds vary. The illegal probability of two seeds of one recipe
# seldom differs by more than this factor: docs/results.md has the measurement.
SEED_FACTOR = 1.5


class Side(NamedTuple):
    """One side of a comparison: a model, or several seeds of one recipe."""

    name: str
    dreamers: Sequence[Dreamer]


class SideResult(NamedTuple):
    """How one side did."""

    name: str
    kind: str  # what kind of model it is
    by_seed: tuple[float, ...]  # each model's mean probability of an illegal attempt

    @property
    def illegal_mass(self) -> float:
        return float(np.mean(self.by_seed))


@dataclass(frozen=True, repr=False)
class Comparison:
    """The outcome of `daydream.compare`. It prints as an answer in words."""

    a: SideResult
    b: SideResult
    difference: float  # A's probability of an illegal attempt, minus B's
    interval: tuple[float, float]  # the difference's 95% interval
    games: int
    positions: int

    @property
    def differs(self) -> bool:
        """Whether the difference is more than chance explains, both in the games and in the seeds."""
        return self._excludes_zero and (self._has_seeds or self._factor > SEED_FACTOR)

    def __repr__(self) -> str:
        low, high = self.interval
        return "\n".join(
            [
                self._verdict(),
                "",
                f"The probability of an illegal attempt, in the same {self.positions:,} positions "
                f"of {self.games:,} games:",
                *(f"  {_side_in_words(side)}" for side in (self.a, self.b)),
                f"  The first minus the second is {_points(self.difference)} points "
                f"(95% interval {_points(low)} to {_points(high)}).",
                "",
                self._what_is_covered(),
            ]
        )

    @property
    def _excludes_zero(self) -> bool:
        return self.interval[0] > 0 or self.interval[1] < 0

    @property
    def _has_seeds(self) -> bool:
        return len(self.a.by_seed) + len(self.b.by_seed) > 2

    @property
    def _factor(self) -> float:
        lower, higher = sorted([self.a.illegal_mass, self.b.illegal_mass])
        return higher / lower if lower else math.inf

    def _verdict(self) -> str:
        better, worse = (self.a, self.b) if self.difference < 0 else (self.b, self.a)
        if self.differs:
            return f"They differ: {better.name} attempts fewer illegal moves than {worse.name}."
        if self._excludes_zero:
            return (
                f"No difference beyond chance: {better.name} attempts somewhat fewer illegal moves than "
                f"{worse.name}, but two seeds of one recipe often lie this far apart."
            )
        return f"No difference was found between {self.a.name} and {self.b.name}."

    def _what_is_covered(self) -> str:
        if self._has_seeds:
            return "The interval allows for chance in the games and in the seeds."
        return (
            "The interval is for these two sets of weights. Seeds alone can change the probability by a "
            f"factor of {SEED_FACTOR}.\nTo judge a smaller difference between recipes, train several seeds."
        )


def compare_sides(a: Side, b: Side, games: Sequence[GivenGame]) -> Comparison:
    """Measure every model in the positions of these games, and compare the two sides' means."""
    dreamers = [*a.dreamers, *b.dreamers]
    sums = []
    with Progress("Comparing", len(dreamers), "models") as progress, single_torch_thread():
        for dreamer in dreamers:
            by_game = score_positions(dreamer, games).groupby("game")["illegal_mass"]
            sums.append(by_game.sum().to_numpy())
            progress.update()
    positions = by_game.size().to_numpy()  # [games]
    if len(positions) < 2:
        raise DaydreamError("An interval needs the positions of at least 2 games. Give more games.")
    a_sums, b_sums = np.split(np.array(sums), [len(a.dreamers)])
    differences = a_sums.mean(0) - b_sums.mean(0)
    return compare_results(
        _result(a, a_sums, positions), _result(b, b_sums, positions), differences, positions
    )


def compare_results(
    a: SideResult, b: SideResult, differences: np.ndarray, positions: np.ndarray
) -> Comparison:
    """Compare two sides. `differences` sums A's illegal mass minus B's over each game's `positions`."""
    games = len(positions)
    difference = float(differences.sum() / positions.sum())
    # The positions of one game are alike, so each game counts as one observation.
    residuals = (differences - difference * positions) / positions.mean()
    variances = [Variance(float(residuals.var(ddof=1)) / games, games - 1), *_seed_variances(a, b)]
    return Comparison(a, b, difference, t_interval(difference, variances), games, int(positions.sum()))


def _seed_variances(a: SideResult, b: SideResult) -> list[Variance]:
    """Return how much each side's mean would vary with other seeds, as far as the seeds at hand show it."""
    variances = []
    for side, other in ((a, b), (b, a)):
        if len(side.by_seed) > 1:
            # A side with one seed is taken to vary as much as this one.
            share = 1 / len(side.by_seed) + (1 if len(other.by_seed) == 1 else 0)
            variances.append(Variance(share * float(np.var(side.by_seed, ddof=1)), len(side.by_seed) - 1))
    return variances


def common_games(rules: Rules, engine: EngineSettings, count: int, seed: int) -> list[GivenGame]:
    """Play games that belong to neither side: the gate's opponent against a random mover, on either colour.

    They are like the gate's games, in which a weak player is often in check.
    """
    gate = HarnessSettings()
    games = []
    with (
        open_opponent(rules, engine, gate.opponent_depth, gate.opponent_skill) as opponent,
        Progress("Playing", count, "games") as progress,
    ):
        for number in range(count):
            random = stream(seed, "comparison", number)
            game = new_game(rules)
            opponent.new_game()
            while not outcome_or_ply_cap(game, gate.max_plies):
                is_opponents_turn = (len(game.moves) + number) % 2 == 0
                game.push(opponent.choose(game, random) if is_opponents_turn else random_move(game, random))
            games.append(GivenGame(game.moves))
            progress.update()
    return games


def _result(side: Side, sums: np.ndarray, positions: np.ndarray) -> SideResult:
    kinds = dict.fromkeys(dreamer.description.kind for dreamer in side.dreamers)
    return SideResult(side.name, " and ".join(kinds), tuple((sums.sum(1) / positions.sum()).tolist()))


def _side_in_words(side: SideResult) -> str:
    text = f"{side.name}, a {side.kind}: {100 * side.illegal_mass:.3g}%"
    if len(side.by_seed) > 1:
        text += f", the mean of {len(side.by_seed)} seeds"
        text += f" from {100 * min(side.by_seed):.3g}% to {100 * max(side.by_seed):.3g}%"
    return text


def _points(share: float) -> str:
    """Write a difference of shares in percentage points, to three figures."""
    return np.format_float_positional(100 * share, 3, fractional=False, trim="-", sign=bool(share))
