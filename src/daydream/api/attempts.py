"""What `dreamer.attempts` returns: attempts with their verdicts, which can be printed and drawn."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import IO, NamedTuple, overload

from daydream.evaluation.turns import Attempt
from daydream.game.given_games import GivenGame
from daydream.game.rules import Rules
from daydream.model.sampling import Sample
from daydream.reports.serializer import GameSerializer
from daydream.results.base import DreamerDescription
from daydream.util.errors import DaydreamError, os_errors_explained
from daydream.util.files import atomic
from daydream.util.tables import aligned_lines

_FORMATS = ("svg", "png", "pdf")
_MAX_LISTED = 12  # the distinct attempts that are printed


class JudgedAttempt(NamedTuple):
    """One attempt at a move, and the verdict on it."""

    move: str  # in UCI, unless a GPT wrote something that is no move
    legal: bool
    probability: float  # of this attempt, with the options that it was sampled with
    reason: str | None  # A code, such as "blocked". It is None for a legal attempt, as the sentence is.
    sentence: str | None


class AttemptedPosition(NamedTuple):
    """The position in which attempts were made, and who made them."""

    serializer: GameSerializer  # It has followed the game up to the position.
    description: DreamerDescription
    belief: str | None  # the believed board, as in `Game.board`


class Attempts(Sequence[JudgedAttempt]):
    """A model's attempts in one position, in the order in which they were drawn."""

    def __init__(self, attempts: list[JudgedAttempt], position: AttemptedPosition) -> None:
        self._attempts = attempts
        self._position = position

    def __len__(self) -> int:
        return len(self._attempts)

    def __iter__(self) -> Iterator[JudgedAttempt]:
        return iter(self._attempts)

    @overload
    def __getitem__(self, index: int) -> JudgedAttempt: ...

    @overload
    def __getitem__(self, index: slice) -> Attempts: ...

    def __getitem__(self, index: int | slice) -> JudgedAttempt | Attempts:
        if isinstance(index, slice):
            return Attempts(self._attempts[index], self._position)
        return self._attempts[index]

    def __repr__(self) -> str:
        """List the distinct attempts, with the near-misses first."""
        counted = self._counted()
        rows = [
            (
                attempt.move or "(nothing)",
                f"{count}×",
                f"p={attempt.probability:.2g}",
                attempt.sentence or "legal",
            )
            for attempt, count in counted[:_MAX_LISTED]
        ]
        lines = [self._headline(), *(f"  {line}" for line in (aligned_lines(rows, "<><<") if rows else []))]
        if len(counted) > _MAX_LISTED:
            lines.append(f"  and {len(counted) - _MAX_LISTED} others")
        return "\n".join(lines)

    def save(self, path: str | PathLike[str], belief: bool = False, dark: bool = False) -> None:
        """Draw the attempts on the board, in a file whose name ends in .svg, .png or .pdf.

        With `belief`, the board that the model believed in stands beside the real one. The figure is light,
        for print, unless `dark` is set.
        """
        file_format = Path(path).suffix.lower().lstrip(".") if isinstance(path, str | PathLike) else ""
        if file_format not in _FORMATS:
            raise DaydreamError(f"{path} is no name for a figure. End it in .svg, .png or .pdf.")
        if Path(path).is_dir():
            raise DaydreamError(f"{path} is a folder. Give the name of a file.")
        if belief and not self._position.belief:
            raise DaydreamError(
                f"This {self._position.description.kind} has no belief to draw. Leave out belief=True, "
                "or use a board model or a next-move model."
            )
        with os_errors_explained(), atomic(Path(path).expanduser()) as scratch, scratch.open("wb") as file:
            self._draw(file, file_format, belief, dark)

    def _repr_svg_(self) -> str:
        """Draw the attempts in a notebook. The believed board is shown if it is not the real one."""
        belief = self._position.belief
        file = io.BytesIO()
        self._draw(file, "svg", belief not in (None, self._position.serializer.game.board), dark=False)
        return file.getvalue().decode()

    def _draw(self, file: IO[bytes], file_format: str, with_belief: bool, dark: bool) -> None:
        from daydream.reports.drawing.figure import AttemptsFigure, DrawnAttempt

        serializer, _, belief = self._position
        drawn = []
        for attempt, count in self._counted()[: AttemptsFigure.MAX_CONSIDERED]:
            described = serializer.move_squares(attempt.move)
            if not attempt.legal:
                described = serializer.near_miss(Attempt(attempt.move, False, attempt.probability, belief))
            drawn.append(
                DrawnAttempt(described, count, attempt.probability, attempt.reason, attempt.sentence)
            )
        distinct_near_misses = len({attempt.move for attempt in self._attempts if not attempt.legal})
        figure = AttemptsFigure(serializer.game, belief if with_belief else None, dark)
        figure.draw(self._headline(), drawn, distinct_near_misses).write(file, file_format)

    def _counted(self) -> list[tuple[JudgedAttempt, int]]:
        """Return each distinct attempt with its count: the near-misses first, and then by probability."""
        counts = Counter(self._attempts)
        return sorted(counts.items(), key=lambda item: (item[0].legal, -item[0].probability, item[0].move))

    def _headline(self) -> str:
        legal = sum(attempt.legal for attempt in self._attempts)
        side = "White" if self._position.serializer.game.white_to_move else "Black"
        kind = self._position.description.kind
        return f"{side} to move: {legal:,} of this {kind}'s {len(self):,} attempts are legal."


def judge_attempts(
    rules: Rules,
    description: DreamerDescription,
    game: GivenGame,
    samples: Sequence[Sample],
    belief: str | None,
    edited: Collection[int],
) -> Attempts:
    """Judge samples at the end of a legal game. `edited` holds the squares whose belief the user set."""
    serializer = GameSerializer(rules, game.moves, game.fen)
    judged: dict[str, JudgedAttempt] = {}
    for move, probability, *_ in samples:
        if move in judged:
            continue
        assert probability is not None
        if move in serializer.game.legal:
            judged[move] = JudgedAttempt(move, True, probability, None, None)
        else:
            near_miss = serializer.explain(move, belief, edited)
            judged[move] = JudgedAttempt(move, False, probability, near_miss.reason, near_miss.sentence)
    attempts = [judged[sample.move] for sample in samples]
    return Attempts(attempts, AttemptedPosition(serializer, description, belief))
