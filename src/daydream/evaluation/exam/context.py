"""What the parts of the exam share: the dreamer, the random games, and the way that answers are scored."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from numpy.random import Generator

from daydream.game.games import Game, new_game
from daydream.game.players import random_move
from daydream.model.protocol import AnyDreamer, DecodeState
from daydream.model.stepping import step_together
from daydream.results.exam import ExamFailure, Unavailable
from daydream.training.seen_positions import TrainingPositionFilter
from daydream.util.progress import Progress
from daydream.util.seeds import stream

GAMES_PER_BATCH = 128
FAILURES_KEPT = 5  # for each measure
ALLOWED_PROBABILITY = 0.001  # A dreamer is said to allow a move to which it gives at least this probability.
NEEDS_PROBABILITIES = Unavailable(unavailable="it needs probabilities, and this model gives none")
ILLEGAL_GREEDY_MOVE = "Its likeliest move is illegal."


def probability_in_words(probability: float) -> str:
    return f"{100 * probability:.2g}%" if 1e-6 <= probability < 0.995 else f"about {probability:.0%}"


class ExamPositions(NamedTuple):
    """A batch of positions in which to question the dreamer. They are at the same ply of several games."""

    state: DecodeState
    ply: int
    rows: list[int]  # Each position's row in `state`.
    game_numbers: list[int]  # Each position's game, as an index into the games that are being visited.


@dataclass(frozen=True)
class ExamContext:
    """One run of the exam, as each of its parts sees it."""

    dreamer: AnyDreamer
    games: int
    """The exam's size: the number of random games. The other parts scale with it."""
    seed: int
    training_positions: TrainingPositionFilter
    """The positions that the dreamer trained on, which the exam avoids. It is empty if they are unknown."""
    failures: dict[str, list[ExamFailure]] = field(default_factory=dict)
    """The shortest failures so far, by the key of their measure. Each key belongs to one part's thread."""

    def keep_failure(
        self, key: str, moves: Sequence[str], attempt: str, note: str, other_route: Sequence[str] = ()
    ) -> None:
        """Keep a failure for the exam's page, if it is among the shortest of its measure."""
        routes = {"other_route": list(other_route)} if other_route else {}
        failure = ExamFailure(moves=list(moves), attempt=attempt, note=note, **routes)
        kept = sorted([*self.failures.get(key, []), failure], key=lambda each: len(each.moves))
        self.failures[key] = kept[:FAILURES_KEPT]

    def random(self, purpose: str, number: int = 0) -> Generator:
        """Return the random generator for one purpose and one game.

        The exam's seed keys start with "exam", so they never collide with training's, whatever the seeds.
        """
        return stream(self.seed, f"exam {purpose}", number)

    def random_game(self, random: Generator, max_plies: int) -> Iterator[Game]:
        """Play one game of uniformly random moves, and yield it before each ply.

        The same object is yielded every time, so a caller that keeps a position must copy it.
        """
        game = new_game(self.dreamer.rules)
        while len(game.moves) < max_plies and not game.outcome():
            yield game
            game.push(random_move(game, random))

    def visit(
        self, label: str, games: Sequence[Sequence[str]], plies: Sequence[Collection[int]]
    ) -> Iterator[ExamPositions]:
        """Feed each game's moves to the dreamer, and yield the positions at that game's `plies`, in batches.

        `label` names the part of the exam on the progress bar.
        """
        last_ply = {number: max(wanted) for number, wanted in enumerate(plies) if wanted}
        # Sorted by length, the games of a batch end at about the same ply.
        by_length = sorted(last_ply, key=lambda number: last_ply[number])

        def move_played(number: int, ply: int) -> str | None:
            return games[number][ply] if ply < last_ply[number] else None

        with Progress(f"Exam ({label})", sum(map(len, plies)), "positions") as progress:
            for start in range(0, len(by_length), GAMES_PER_BATCH):
                batch = by_length[start : start + GAMES_PER_BATCH]
                state = self.dreamer.decode_state(games=len(batch))
                for ply, active in step_together(state, batch, move_played):
                    if self.dreamer.has_stopped:
                        return
                    rows = [row for row, number in enumerate(active) if ply in plies[number]]
                    if rows:
                        yield ExamPositions(state, ply, rows, [active[row] for row in rows])
                        progress.update(len(rows))
