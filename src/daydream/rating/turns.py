"""Eligible turns as flat arrays, so that the model handles thousands of them in one step."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.rating.analysis.exclusions import is_eligible
from daydream.rating.move_kinds import kinds_of

_FEWEST_GROUPS = 10


@dataclass(frozen=True, eq=False)
class Turns:
    """`values` has a row for each legal move, turn after turn and best first. The rest has one per turn."""

    values: np.ndarray  # pawns for the mover, by depth
    counts: np.ndarray  # of legal moves
    played: np.ndarray  # 0 for the engine's first move
    game: np.ndarray
    ply: np.ndarray
    kinds: dict[str, np.ndarray] | None = None  # by move. Without them, play is judged by its values alone

    @classmethod
    def of(cls, analysis: pa.Table, depth: int, kinds: bool = True) -> "Turns":
        table = eligible(analysis)
        values = pc.list_flatten(pc.list_flatten(table["values"])).to_numpy().reshape(-1, depth) / 100
        counts, played, game, ply = (
            table[name].to_numpy().astype(int) for name in ("options", "rank", "game", "ply")
        )
        return cls(values, counts, played, game, ply, kinds_of(table) if kinds else None)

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

    def groups(self) -> np.ndarray:
        """What an interval resamples, numbered from 0: games or, where they are few, stretches of turns."""
        group = np.unique(self.game, return_inverse=True)[1]
        if group.max() + 1 < _FEWEST_GROUPS:
            return np.arange(len(self)) * _FEWEST_GROUPS // len(self)
        return group

    def spread(self, by_turn: np.ndarray) -> np.ndarray:
        return np.repeat(by_turn, self.counts, axis=0)

    def total(self, by_move: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_move, self.starts)

    def take(self, which: np.ndarray) -> "Turns":
        """By a mask, or by numbers."""
        counts = self.counts[which]
        rows = np.repeat(self.starts[which] - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
        kinds = self.kinds and {name: values[rows] for name, values in self.kinds.items()}
        return Turns(self.values[rows], counts, self.played[which], self.game[which], self.ply[which], kinds)

    def playing(self, played: np.ndarray) -> "Turns":
        """The same positions, with other moves played."""
        return replace(self, played=played)

    def draw(self, chances: np.ndarray, random: np.random.Generator) -> "Turns":
        """The same positions, with moves drawn in proportion to `chances`."""
        shares = chances / self.spread(self.total(chances))
        below = np.cumsum(shares) < self.spread(np.arange(len(self)) + random.random(len(self)))
        return self.playing(np.minimum(self.total(below.astype(int)), self.counts - 1))


def eligible(analysis: pa.Table) -> pa.Table:
    """The rows that count, each with the `previous` move, where the analysis has the turn before."""
    if "previous" in analysis.column_names:
        return analysis
    turns = analysis.select(["game", "ply", "played", "repeats", "value", "options"]).to_pylist()
    # Only of turns searched in full: AIF holds no others, and must give the same rating as its games.
    played = {(turn["game"], turn["ply"]): turn["played"] for turn in turns if turn["options"]}
    previous = pa.array([played.get((turn["game"], turn["ply"] - 1)) for turn in turns], pa.string())
    return analysis.append_column("previous", previous).filter(pa.array(map(is_eligible, turns), pa.bool_()))
