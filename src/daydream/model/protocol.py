"""The interface through which the harness, the exam and the pages use a dreamer of any kind."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np

from daydream.game.rules import Rules
from daydream.model.outside.service import ServiceLog
from daydream.model.sampling import GREEDY, PLAIN, UNIFORMS_PER_ATTEMPT, Sample, Sampling
from daydream.near_misses.answers import WrittenAnswer
from daydream.results.base import DreamerDescription
from daydream.util.seeds import stream

Candidates = Sequence[Sequence[str]]  # for each game, the moves to score
SAMPLES_PER_SEARCH = 16  # how many attempts `likeliest_by_sampling` draws for each game


class DecodeState(Protocol):
    """What a dreamer has read of a batch of games that are all at the same ply. It is fed their moves.

    A game's index in the batch is its *row*. `copy.copy` gives an independent state, which can be advanced
    with other moves.
    """

    def advance(self, rows: Sequence[int], moves: Sequence[str]) -> None:
        """Keep only these games, renumbered from 0, and give each its next move. A row may be repeated."""

    def sample(self, rows: Sequence[int], uniforms: np.ndarray, sampling: Sampling) -> list[list[Sample]]:
        """Return attempts at the next move of each of these games.

        All the randomness comes from `uniforms`, which holds numbers in [0, 1) and has the shape
        [rows, attempts, UNIFORMS_PER_ATTEMPT].
        """

    def score(self, rows: Sequence[int], candidates: Candidates, sampling: Sampling) -> list[np.ndarray]:
        """Return, for each of these games, the probability that one attempt is each of its candidates."""

    def likeliest(self, rows: Sequence[int], count: int) -> list[list[Sample]]:
        """Return up to `count` of each game's likeliest attempts at temperature 1, the likeliest first."""


@runtime_checkable
class TakesFeedback(Protocol):
    """A `DecodeState` whose dreamer can be told about its illegal attempts before it tries again."""

    def retrying(self, rejected_by_row: Mapping[int, Sequence[WrittenAnswer]]) -> DecodeState:
        """Return a state from which to sample each row's next attempt, after these illegal answers."""


class AnyDreamer(Protocol):
    """What our own `Dreamer` and an `OutsideDreamer` have in common."""

    @property
    def rules(self) -> Rules:
        """The rule set that the dreamer plays."""

    @property
    def description(self) -> DreamerDescription:
        """What kind of model it is, and what it was given and taught."""

    @property
    def hash(self) -> str:
        """A hash that identifies the model. Every result records it."""

    def protocol(self, stage_settings: dict[str, Any]) -> dict[str, Any]:
        """Return a result's protocol: a stage's own settings, and how the model is asked."""

    @property
    def dream_modes(self) -> list[str]:
        """The names of the sampling options that make this model err, with forgetting first."""

    @property
    def has_probabilities(self) -> bool:
        """Whether its `DecodeState` supports `score` and `likeliest`."""

    @property
    def is_slow(self) -> bool:
        """Whether a turn costs a pass over a long text, or a request to a server."""

    @property
    def context_plies(self) -> int | None:
        """The length of the longest game that the model could be trained on, if that is known."""

    @property
    def has_stopped(self) -> bool:
        """Whether the run has stopped early, so that the dreamer gives no more answers."""

    def take_service_log(self) -> ServiceLog:
        """Return what the service behind the model has done since the last call, such as failed replies."""

    def sampling(
        self,
        temperature: float = ...,
        soft_cap: float | None = ...,
        dreaminess: float | None = ...,
        forgetting: float | None = ...,
    ) -> Sampling:
        """Turn a user's options into a `Sampling`. An option that the model lacks raises DaydreamError."""

    def decode_state(
        self, moves: Sequence[str] = ..., games: int = ..., sampling: Sampling | None = ...
    ) -> DecodeState:
        """Return the state of `games` games that have all begun with `moves`, ready for this sampling."""


def greedy_attempts(decode_state: DecodeState, rows: Sequence[int]) -> list[Sample]:
    """Return each game's attempt at temperature 0. Leave one that has a `failure` out of every figure."""
    uniforms = np.zeros((len(rows), 1, UNIFORMS_PER_ATTEMPT))
    return [sample for [sample] in decode_state.sample(rows, uniforms, GREEDY)]


def likeliest_by_sampling(decode_state: DecodeState, rows: Sequence[int], count: int) -> list[list[Sample]]:
    """Approximate `DecodeState.likeliest` by ranking a few samples.

    This serves dreamers that write their attempts as free text, and so have too many attempts to list.
    """
    uniforms = stream(0, "search").random((SAMPLES_PER_SEARCH, UNIFORMS_PER_ATTEMPT))
    same_for_each_game = np.tile(uniforms, (len(rows), 1, 1))
    likeliest = []
    for samples in decode_state.sample(rows, same_for_each_game, PLAIN):
        by_move = {sample.move: sample for sample in samples if not sample.failure}
        ranked = sorted(by_move.values(), key=lambda sample: -(sample.probability or 0))
        likeliest.append(ranked[:count])
    return likeliest
