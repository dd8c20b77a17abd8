"""What the parts of the exam share: who sits it, how it is taken along games, and how a figure is made."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from daydream.game.games import Game, new_game
from daydream.game.players import random_move
from daydream.model.protocol import AnyDreamer, DecodeState
from daydream.model.stepping import step_together
from daydream.results.statistics import intervals
from daydream.training.seen_positions import TrainingPositionFilter
from daydream.util.progress import Progress
from daydream.util.seeds import stream

AT_ONCE = 128
ALLOWED = 0.001  # the probability from which a dreamer is said to allow a move
NEEDS_PROBABILITIES = {"unavailable": "it needs probabilities, and this model gives none"}

Figure = dict[str, Any]  # "right" of "count", their "rate" and its 95% "interval"
Part = dict[str, Any]


class Stop(NamedTuple):
    """Games that have come to a ply at which the dreamer is asked."""

    cursor: DecodeState
    ply: int
    rows: list[int]
    games: list[int]  # each row's place among the games


@dataclass(frozen=True)
class ExamContext:
    dreamer: AnyDreamer
    games: int
    seed: int
    seen: TrainingPositionFilter

    def random(self, purpose: str, number: int = 0) -> Generator:
        """Training has no purpose that begins so, and thus no stream in common, whatever the seeds."""
        return stream(self.seed, f"exam {purpose}", number)

    def random_game(self, random: Generator, plies: int) -> Iterator[Game]:
        """One game of uniformly random moves, before each of its plies."""
        game = new_game(self.dreamer.rules)
        while len(game.moves) < plies and not game.outcome():
            yield game
            game.push(random_move(game, random))

    def visit(
        self, label: str, games: Sequence[Sequence[str]], plies: Sequence[Collection[int]]
    ) -> Iterator[Stop]:
        """Take the dreamer along each game, and stop at that game's `plies`."""
        last = {number: max(own) for number, own in enumerate(plies) if own}
        in_order = sorted(last, key=last.__getitem__)  # so that a batch's games end together

        def move_played(number: int, ply: int) -> str | None:
            return games[number][ply] if ply < last[number] else None

        with Progress(f"Exam ({label})", sum(map(len, plies)), "positions") as bar:
            for first in range(0, len(in_order), AT_ONCE):
                batch = in_order[first : first + AT_ONCE]
                cursor = self.dreamer.decode_state(games=len(batch))
                for ply, going in step_together(cursor, batch, move_played):
                    if rows := [row for row, number in enumerate(going) if ply in plies[number]]:
                        yield Stop(cursor, ply, rows, [going[row] for row in rows])
                        bar.update(len(rows))


def figure(outcomes: Sequence[tuple[int, bool]]) -> Figure | None:
    """From each item's game and whether it was right. None if there was no item."""
    if not outcomes:
        return None
    games, rights = np.array(outcomes, np.int64).T
    right, count = int(rights.sum()), len(rights)
    rows = np.unique(games, return_inverse=True)[1]
    low, high = intervals(np.bincount(rows, rights), np.bincount(rows))
    return {"right": right, "count": count, "rate": right / count, "interval": [float(low), float(high)]}
