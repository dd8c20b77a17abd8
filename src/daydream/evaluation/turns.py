"""One turn of a dreamer.

The dreamer samples a move. If the move is illegal, it is kept as a near-miss and the dreamer samples again.
After `resample_cap` illegal attempts, a random legal move is *forced*, so that the game can go on.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from daydream.game.games import Game
from daydream.game.players import random_move
from daydream.model.board.beliefs import as_believed
from daydream.model.dreamer import Dreamer
from daydream.model.outside.service import NOT_ASKED, keeps_failing
from daydream.model.protocol import DecodeState, TakesFeedback
from daydream.model.sampling import UNIFORMS_PER_ATTEMPT, Sample, Sampling
from daydream.near_misses.answers import WrittenAnswer

MAX_FAILED_REPLIES = 10  # The run stops when an outside model's service has failed this often in one turn.


class Attempt(NamedTuple):
    """A move that the dreamer sampled, legal or not."""

    move: str
    legal: bool
    probability: float | None  # It is None for a model that gives no probabilities.
    belief: str | None = None  # Under forgetting or edits, the board that the dreamer believed in.
    written: WrittenAnswer | None = None  # An outside model's answer, without the text around it.
    reply: str | None = None  # All that an outside model wrote.


class Turn(NamedTuple):
    """The dreamer's attempts at one ply, and the move that came of them."""

    ply: int
    attempts: list[Attempt]  # They end with the first legal one, if there is one.
    move: str  # It is empty if the game ended in this turn, by a forfeit or because the run stopped early.
    forced: bool  # Whether no attempt was legal, so that `move` was picked at random.


def take_turn(dreamer: Dreamer, game: Game, sampling: Sampling, resample_cap: int, random: Generator) -> Turn:
    """Return the dreamer's turn in one game. The move is not played."""
    state = dreamer.decode_state(game.moves, sampling=sampling)
    [turn] = take_turns(state, [0], [game], [random], sampling, resample_cap)
    return turn


def take_turns(
    state: DecodeState,
    rows: Sequence[int],
    games: Sequence[Game],
    randoms: Sequence[Generator],
    sampling: Sampling,
    resample_cap: int,
) -> list[Turn]:
    """Return the dreamer's turn in each of several games, sampled in one batch. The moves are not played.

    `rows` gives each game's row in `state`, and `randoms` gives each game's random generator.

    Attempts are independent, so usually all `resample_cap` of them are sampled at once, and those after the
    first legal one are dropped. Under forgetting they are sampled one at a time, each on a new belief. The
    forgetting fades with each attempt, so that the dreamer usually finds a legal move before one is forced.
    """
    samples_per_round = 1 if sampling.forget_rate_by_ply or sampling.lazy else resample_cap
    turns = [
        _OpenTurn(row, game, random, resample_cap)
        for row, game, random in zip(rows, games, randoms, strict=True)
    ]
    unfinished = turns
    samples_so_far = 0
    while unfinished:
        faded = sampling.with_forgetting_reduced(min(1, samples_so_far / resample_cap))
        believed = as_believed(
            state, [turn.row for turn in unfinished], faded, [turn.random for turn in unfinished]
        )
        # [games, samples, UNIFORMS_PER_ATTEMPT]
        uniforms = np.stack(
            [turn.random.random((samples_per_round, UNIFORMS_PER_ATTEMPT)) for turn in unfinished]
        )
        asked = believed.decode_state
        if samples_so_far and isinstance(asked, TakesFeedback):
            asked = asked.retrying({turn.row: turn.rejected_answers for turn in unfinished})
        samples_by_game = asked.sample(believed.rows, uniforms, sampling)
        for turn, samples, belief in zip(unfinished, samples_by_game, believed.boards, strict=True):
            turn.add_attempts(samples, belief)
        samples_so_far += samples_per_round
        unfinished = [turn for turn in unfinished if not turn.is_over]
    return [turn.finish() for turn in turns]


class _OpenTurn:
    """A turn whose attempts are still being sampled."""

    def __init__(self, row: int, game: Game, random: Generator, resample_cap: int) -> None:
        self.row = row
        self.random = random
        self._game = game
        self._resample_cap = resample_cap
        self._attempts: list[Attempt] = []
        self._failed_replies = 0
        self._run_has_stopped = False

    @property
    def rejected_answers(self) -> list[WrittenAnswer]:
        return [attempt.written for attempt in self._attempts if attempt.written]

    @property
    def is_over(self) -> bool:
        if self._run_has_stopped:
            return True
        if not self._attempts:
            return False
        return self._attempts[-1].legal or len(self._attempts) >= self._resample_cap

    def add_attempts(self, samples: Sequence[Sample], belief: str | None) -> None:
        """Record the samples as attempts, up to the first legal one."""
        for sample in samples:
            if sample.failure == NOT_ASKED:
                self._run_has_stopped = True
                return
            if sample.failure:  # A failed reply is no attempt, so the turn will sample another.
                self._failed_replies += 1
                if self._failed_replies == MAX_FAILED_REPLIES:
                    raise keeps_failing(sample.failure)
                continue
            is_legal = sample.move in self._game.legal
            attempt = Attempt(sample.move, is_legal, sample.probability, belief, sample.written, sample.reply)
            self._attempts.append(attempt)
            if is_legal:
                return

    def finish(self) -> Turn:
        """Return the finished turn. If no attempt was legal, its move is a random legal one."""
        if self._run_has_stopped:
            return Turn(len(self._game.moves), self._attempts, move="", forced=False)
        last = self._attempts[-1]
        move = last.move if last.legal else random_move(self._game, self.random)
        return Turn(len(self._game.moves), self._attempts, move, forced=not last.legal)
