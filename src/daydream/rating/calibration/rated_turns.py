"""The analysed turns of rated players, as the calibration and its validation take them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from daydream.rating.calibration.levels import SpeedLines
from daydream.rating.calibration.sample import BAND_WIDTH
from daydream.rating.input_games import WHITE_POINTS, InputGame
from daydream.rating.turns import Turns

GAMES_PER_SAMPLE = 9  # The performance tests are tried on samples of a tournament's length.


@dataclass(frozen=True, eq=False)
class RatedTurns:
    """Turns, with the rating of each one's mover and the time control of its game."""

    turns: Turns
    elo: np.ndarray  # [turns]
    speed: np.ndarray  # [turns]

    @classmethod
    def of(cls, games: list[InputGame], turns: Turns, held_out: bool) -> "RatedTurns":
        """Return the turns of the games that are held out, or of those that are not."""
        is_wanted = np.array([game["held_out"] == held_out for game in games])
        turns = turns.take(is_wanted[turns.game])
        return cls(turns, _mover_ratings(games, turns.game, turns.ply), _speeds(games, turns.game))

    def take(self, which: np.ndarray) -> "RatedTurns":
        return RatedTurns(self.turns.take(which), self.elo[which], self.speed[which])

    @property
    def moves_by_speed(self) -> Counter[str]:
        return Counter(self.speed.tolist())

    def level(self, lines: SpeedLines) -> float:
        """Return the mean level of the movers, by their real ratings."""
        return float(lines.levels(self.elo, self.speed).mean())

    def cells(self) -> Iterator[np.ndarray]:
        """Yield the indices of the turns of each time control and band of ratings."""
        bands = self.elo // BAND_WIDTH
        for speed, band in sorted(set(zip(self.speed.tolist(), bands.tolist(), strict=True))):
            yield np.flatnonzero((self.speed == speed) & (bands == band))

    def samples(self, random: np.random.Generator, size: int = GAMES_PER_SAMPLE) -> Iterator["RatedTurns"]:
        """Yield samples that share no turn. Each has one side of each of `size` games from one cell."""
        side_of_turn = 2 * self.turns.game + self.turns.ply % 2
        for cell in self.cells():
            sides = random.permutation(np.unique(side_of_turn[cell]))
            for start in range(0, len(sides) - size + 1, size):
                yield self.take(cell[np.isin(side_of_turn[cell], sides[start : start + size])])

    def game_samples(
        self, random: np.random.Generator, size: int, mix_speeds: bool = False
    ) -> Iterator["RatedTurns"]:
        """Yield samples that share no game. Each has both sides of `size` games.

        A sample's games are of one band or of neighbouring ones, and of one time control unless `mix_speeds`.
        """
        by_speed = [np.flatnonzero(self.speed == speed) for speed in sorted(self.moves_by_speed)]
        for group in [np.arange(len(self.turns))] if mix_speeds else by_speed:
            games, game_of_turn = np.unique(self.turns.game[group], return_inverse=True)
            ratings = np.bincount(game_of_turn, self.elo[group]) / np.bincount(game_of_turn)
            # Within a band the order is random. The strongest come first, so the weakest are left over.
            ordered = games[np.lexsort((random.random(len(games)), -(ratings // BAND_WIDTH)))]
            for start in range(0, len(ordered) - size + 1, size):
                yield self.take(np.isin(self.turns.game, ordered[start : start + size]))


class TurnOutcomes(NamedTuple):
    """How the games went on from some turns. Each array is [turns]."""

    value: np.ndarray  # the position's, in pawns for the mover
    points: np.ndarray  # what the mover scored in the end
    elo: np.ndarray
    speed: np.ndarray


def turn_outcomes(games: list[InputGame], analysis: pa.Table) -> TurnOutcomes:
    """Return the outcomes of all turns, even decided ones, of the finished games that are not held out."""
    game = analysis["game"].to_numpy()
    ply = analysis["ply"].to_numpy()
    white_points = np.array([WHITE_POINTS.get(row["result"], np.nan) for row in games])[game]
    points = np.where(ply % 2, 1 - white_points, white_points)
    is_held_out = np.array([row["held_out"] for row in games])[game]
    kept = ~is_held_out & ~np.isnan(points)
    return TurnOutcomes(
        value=analysis["value"].to_numpy()[kept] / 100,
        points=points[kept],
        elo=_mover_ratings(games, game, ply)[kept],
        speed=_speeds(games, game)[kept],
    )


def _mover_ratings(games: list[InputGame], game: np.ndarray, ply: np.ndarray) -> np.ndarray:
    return np.array([[row["white_elo"], row["black_elo"]] for row in games])[game, ply % 2]


def _speeds(games: list[InputGame], game: np.ndarray) -> np.ndarray:
    return np.array([row["speed"] for row in games])[game]
