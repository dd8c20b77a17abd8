"""Eligible turns as flat arrays, so that the model handles thousands of them in one step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.rating.exclusions import is_eligible


@dataclass(frozen=True, eq=False)
class Turns:
    """`values` has a row for each legal move, turn after turn and best first. The rest has one per turn."""

    values: np.ndarray  # pawns for the mover, by depth
    counts: np.ndarray  # of legal moves
    played: np.ndarray  # 0 for the engine's first move
    game: np.ndarray
    ply: np.ndarray

    @classmethod
    def of(cls, analysis: pa.Table, depth: int) -> "Turns":
        table = eligible(analysis)
        values = pc.list_flatten(pc.list_flatten(table["values"])).to_numpy().reshape(-1, depth) / 100
        return cls(
            values, *(table[name].to_numpy().astype(int) for name in ("options", "rank", "game", "ply"))
        )

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def starts(self) -> np.ndarray:
        """The row of each turn's first move."""
        return np.cumsum(self.counts) - self.counts

    @property
    def chosen(self) -> np.ndarray:
        """The row of each move that was played."""
        return self.starts + self.played

    @cached_property
    def places(self) -> np.ndarray:
        """Each move's place in its turn."""
        return np.arange(len(self.values)) - self.spread(self.starts)

    def spread(self, by_turn: np.ndarray) -> np.ndarray:
        return np.repeat(by_turn, self.counts, axis=0)

    def total(self, by_move: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_move, self.starts)

    def take(self, which: np.ndarray) -> "Turns":
        """By a mask, or by numbers."""
        counts = self.counts[which]
        rows = np.repeat(self.starts[which] - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
        return Turns(self.values[rows], counts, self.played[which], self.game[which], self.ply[which])

    def playing(self, played: np.ndarray) -> "Turns":
        """The same positions, with other moves played."""
        return Turns(self.values, self.counts, played, self.game, self.ply)

    def draw(self, chances: np.ndarray, random: np.random.Generator) -> "Turns":
        """The same positions, with moves drawn in proportion to `chances`."""
        shares = chances / self.spread(self.total(chances))
        below = np.cumsum(shares) < self.spread(np.arange(len(self)) + random.random(len(self)))
        return self.playing(np.minimum(self.total(below.astype(int)), self.counts - 1))


def eligible(analysis: pa.Table) -> pa.Table:
    turns = analysis.select(["ply", "repeats", "value", "options"]).to_pylist()
    return analysis.filter(pa.array(map(is_eligible, turns), pa.bool_()))
