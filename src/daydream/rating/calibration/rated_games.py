"""Analysed games of rated players, as the calibration and its validation take them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from daydream.rating.calibration.sample import BAND
from daydream.rating.games import WHITE_POINTS
from daydream.rating.turns import Turns

SIDES = 9  # games in a sample for the performance tests, as in a tournament


@dataclass(frozen=True, eq=False)
class Pool:
    """Turns, with the rating of each one's mover and its game's time control."""

    turns: Turns
    elo: np.ndarray
    speed: np.ndarray

    @classmethod
    def of(cls, games: list[dict[str, Any]], turns: Turns, held_out: bool) -> "Pool":
        turns = turns.take(np.array([game["held_out"] == held_out for game in games])[turns.game])
        return cls(turns, *_movers(games, turns.game, turns.ply)[:2])

    def take(self, which: np.ndarray) -> "Pool":
        return Pool(self.turns.take(which), self.elo[which], self.speed[which])

    def cells(self) -> Iterator[np.ndarray]:
        """The numbers of the turns of each time control and rating band."""
        band = self.elo // BAND
        for speed, number in sorted(set(zip(self.speed.tolist(), band.tolist(), strict=True))):
            yield np.flatnonzero((self.speed == speed) & (band == number))

    def samples(self, random: np.random.Generator, size: int = SIDES) -> Iterator["Pool"]:
        """Honest performances that share no turn: one side each of `size` games from one cell."""
        side = 2 * self.turns.game + self.turns.ply % 2
        for cell in self.cells():
            sides = random.permutation(np.unique(side[cell]))
            for start in range(0, len(sides) - size + 1, size):
                yield self.take(cell[np.isin(side[cell], sides[start : start + size])])


def outcomes(games: list[dict[str, Any]], analysis: pa.Table) -> tuple[np.ndarray, ...]:
    """For the fitting games' turns, decided ones too: value, the mover's points, rating and time control."""
    game, ply, value = (analysis[name].to_numpy() for name in ("game", "ply", "value"))
    elo, speed, points = _movers(games, game, ply)
    kept = ~np.array([row["held_out"] for row in games])[game] & ~np.isnan(points)
    return value[kept] / 100, points[kept], elo[kept], speed[kept]


def _movers(
    games: list[dict[str, Any]], game: np.ndarray, ply: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    elo = np.array([[row["white_elo"], row["black_elo"]] for row in games])[game, ply % 2]
    white = np.array([WHITE_POINTS.get(row["result"], np.nan) for row in games])[game]
    return elo, np.array([row["speed"] for row in games])[game], np.where(ply % 2, 1 - white, white)
