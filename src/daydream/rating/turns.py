"""Analysed turns as flat arrays, so that the model handles thousands of them in one step."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.rating.analysis.exclusions import eligible
from daydream.rating.analysis.schema import AnalysisMethod
from daydream.rating.stored_scales.move_kinds import move_kinds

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
    kinds: dict[str, np.ndarray] | None = None  # from `move_kinds`, which only a stored scale needs
    checked_loss: np.ndarray | None = None  # [turns], in pawns: the played move's, or NaN if it has no check
    pieces: np.ndarray | None = None  # [turns], the pieces on the board that are neither pawns nor kings

    @classmethod
    def of(cls, analysis: pa.Table, method: AnalysisMethod, kinds: bool = False) -> "Turns":
        """Return the eligible turns of an analysis."""
        table = eligible(analysis)

        def column(name: str) -> np.ndarray:
            return table[name].to_numpy().astype(int)

        centipawns = pc.list_flatten(pc.list_flatten(table["values"])).to_numpy()
        placements = pc.list_element(pc.split_pattern(table["fen"], " "), 0)
        return cls(
            values=centipawns.reshape(-1, method.values_per_move) / 100,
            counts=column("options"),
            played=column("rank"),
            game=column("game"),
            ply=column("ply"),
            kinds=move_kinds(table) if kinds else None,
            checked_loss=table["checked_loss"].cast(pa.float64()).to_numpy() / 100,
            pieces=pc.count_substring_regex(placements, "[nbrqNBRQ]").to_numpy(),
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
        return Turns(
            values=self.values[moves],
            counts=counts,
            played=self.played[which],
            game=self.game[which],
            ply=self.ply[which],
            kinds=kinds,
            checked_loss=None if self.checked_loss is None else self.checked_loss[which],
            pieces=None if self.pieces is None else self.pieces[which],
        )

    def with_played(self, played: np.ndarray) -> "Turns":
        """Return the same positions, with the moves of these ranks played. They have no check."""
        return replace(self, played=played, checked_loss=None)

    def with_first_move_in(self, mask: np.ndarray) -> "Turns":
        """Return the same turns, except that the engine's first move is played in those that `mask` marks."""
        is_changed = mask & (self.played > 0)
        checked_loss = None if self.checked_loss is None else np.where(is_changed, np.nan, self.checked_loss)
        return replace(self, played=np.where(mask, 0, self.played), checked_loss=checked_loss)

    def with_sampled_moves(self, chances: np.ndarray, random: np.random.Generator) -> "Turns":
        """Return the same positions, with moves that are drawn in proportion to `chances`, [moves]."""
        # Each turn's chances sum to 1, so turn n takes up the stretch from n to n + 1 of the running sum.
        draws = np.arange(len(self)) + random.random(len(self))
        is_before_draw = np.cumsum(self.normalised(chances)) < self.repeat_for_moves(draws)
        return self.with_played(np.minimum(self.sum_by_turn(is_before_draw.astype(int)), self.counts - 1))
