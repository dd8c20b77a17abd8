"""Analysed turns as flat arrays, so that the model handles thousands of them in one step."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.rating.analysis.exclusions import eligible
from daydream.rating.move_kinds import move_kinds

_MIN_GROUPS = 10


@dataclass(frozen=True, eq=False)
class Turns:
    """Some turns, with all their legal moves.

    An array of shape [moves] lists the legal moves of one turn after another, each turn's best move first.
    """

    values: np.ndarray  # [moves, depths], in pawns for the mover
    counts: np.ndarray  # [turns], the number of legal moves
    played: np.ndarray  # [turns], the rank of the move that was played, with 0 for the engine's first
    game: np.ndarray  # [turns]
    ply: np.ndarray  # [turns]
    kinds: dict[str, np.ndarray] | None = None  # from `move_kinds`, or None to judge moves by values alone

    @classmethod
    def of(cls, analysis: pa.Table, depth: int, kinds: bool = True) -> "Turns":
        """Return the eligible turns of an analysis."""
        table = eligible(analysis)

        def column(name: str) -> np.ndarray:
            return table[name].to_numpy().astype(int)

        centipawns = pc.list_flatten(pc.list_flatten(table["values"])).to_numpy().reshape(-1, depth)
        return cls(
            values=centipawns / 100,
            counts=column("options"),
            played=column("rank"),
            game=column("game"),
            ply=column("ply"),
            kinds=move_kinds(table) if kinds else None,
        )

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def starts(self) -> np.ndarray:
        """The index of each turn's first move, [turns]."""
        return np.cumsum(self.counts) - self.counts

    @property
    def chosen(self) -> np.ndarray:
        """The index of each move that was played, [turns]."""
        return self.starts + self.played

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each move's rank within its turn, from 0, [moves]."""
        return np.arange(len(self.values)) - self.repeat_for_moves(self.starts)

    @property
    def position_values(self) -> np.ndarray:
        """The value of each turn's best move at the last depth, [turns]."""
        return self.values[self.starts, -1]

    def resampling_groups(self) -> np.ndarray:
        """Number each turn by its game, for an interval. If there are few games, use stretches of turns."""
        _, game_numbers = np.unique(self.game, return_inverse=True)
        if game_numbers.max() + 1 < _MIN_GROUPS:
            return np.arange(len(self)) * _MIN_GROUPS // len(self)
        return game_numbers

    def repeat_for_moves(self, by_turn: np.ndarray) -> np.ndarray:
        """Turn an array [turns, …] into [moves, …], by giving each move its turn's value."""
        return np.repeat(by_turn, self.counts, axis=0)

    def sum_by_turn(self, by_move: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_move, self.starts)

    def min_by_turn(self, by_move: np.ndarray) -> np.ndarray:
        return np.minimum.reduceat(by_move, self.starts)

    def max_by_turn(self, by_move: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(by_move, self.starts)

    def normalised(self, by_move: np.ndarray) -> np.ndarray:
        """Scale the moves' weights so that each turn's sum to 1."""
        return by_move / self.repeat_for_moves(self.sum_by_turn(by_move))

    def take(self, which: np.ndarray) -> "Turns":
        """Return the turns that a mask or an array of indices selects."""
        counts = self.counts[which]
        new_starts = np.cumsum(counts) - counts
        moves = np.repeat(self.starts[which] - new_starts, counts) + np.arange(counts.sum())
        kinds = {name: values[moves] for name, values in self.kinds.items()} if self.kinds else None
        return Turns(self.values[moves], counts, self.played[which], self.game[which], self.ply[which], kinds)

    def with_played(self, played: np.ndarray) -> "Turns":
        """Return the same positions, with the moves of these ranks played."""
        return replace(self, played=played)

    def with_sampled_moves(self, chances: np.ndarray, random: np.random.Generator) -> "Turns":
        """Return the same positions, with moves that are drawn in proportion to `chances`, [moves]."""
        # Each turn's chances sum to 1, so turn n takes up the stretch from n to n + 1 of the running sum.
        draws = np.arange(len(self)) + random.random(len(self))
        is_before_draw = np.cumsum(self.normalised(chances)) < self.repeat_for_moves(draws)
        return self.with_played(np.minimum(self.sum_by_turn(is_before_draw.astype(int)), self.counts - 1))
