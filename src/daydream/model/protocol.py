"""All that the harness, the exam and the pages ask of a dreamer, of whichever kind."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from daydream.game.rules import Rules
from daydream.model.description import Description
from daydream.model.outside.service import ServiceLog
from daydream.model.sampling import GREEDY, PLAIN, UNIFORMS, Sample, Sampling
from daydream.util.seeds import stream

Candidates = Sequence[Sequence[str]]
SEARCHED = 16  # samples that stand in for a search


class DecodeState(Protocol):
    """A dreamer's place in many games at once, all at the same ply. All it is ever told is the moves.

    `copy.copy` gives one that can go on in other ways.
    """

    def advance(self, rows: Sequence[int], moves: Sequence[str]) -> None:
        """Keep only these games, renumbered from 0, and give each its next move. A row may be repeated."""

    def sample(self, rows: Sequence[int], uniforms: np.ndarray, sampling: Sampling) -> list[list[Sample]]:
        """Attempts for each row, from uniforms [rows, attempts, UNIFORMS]."""

    def score(self, rows: Sequence[int], candidates: Candidates, sampling: Sampling) -> list[np.ndarray]:
        """For each row, the probability that one attempt is each of its candidates."""

    def likeliest(self, rows: Sequence[int], count: int) -> list[list[Sample]]:
        """Each row's likeliest attempts at temperature 1, in falling order: at most `count`."""


class AnyDreamer(Protocol):
    @property
    def rules(self) -> Rules: ...

    @property
    def description(self) -> Description: ...

    @property
    def hash(self) -> str:
        """What tells its results from another model's."""

    @property
    def prompt_settings(self) -> dict[str, Any]:
        """How it is asked for a move, where there is more than one way. A result records it."""

    @property
    def dream_modes(self) -> list[str]:
        """The harness settings that make it dream."""

    @property
    def has_probabilities(self) -> bool:
        """Whether its cursor can `score` and find the `likeliest`."""

    @property
    def is_slow(self) -> bool:
        """Whether a turn costs a pass over a long text, or a request."""

    @property
    def context_plies(self) -> int | None:
        """The longest game that it trained on, if that is known."""

    def take_service_log(self) -> ServiceLog:
        """What its service has done since the last call."""

    def sampling(
        self,
        temperature: float = ...,
        soft_cap: float | None = ...,
        dreaminess: float | None = ...,
        forgetting: float | None = ...,
    ) -> Sampling: ...

    def decode_state(
        self, moves: Sequence[str] = ..., games: int = ..., sampling: Sampling | None = ...
    ) -> DecodeState: ...


def greedy(cursor: DecodeState, rows: Sequence[int]) -> list[Sample]:
    """Each row's attempt at temperature 0. A draw with a `failure` must be left out of every figure."""
    return [draw for [draw] in cursor.sample(rows, np.zeros((len(rows), 1, UNIFORMS)), GREEDY)]


def likeliest_sampled(cursor: DecodeState, rows: Sequence[int], count: int) -> list[list[Sample]]:
    """For a dreamer that spells its attempts, and so has too many to list."""
    uniforms = np.tile(stream(0, "search").random((SEARCHED, UNIFORMS)), (len(rows), 1, 1))
    drawn = cursor.sample(rows, uniforms, PLAIN)
    found = ({draw.move: draw for draw in draws if not draw.failure}.values() for draws in drawn)
    return [sorted(draws, key=lambda draw: -(draw.probability or 0))[:count] for draws in found]
