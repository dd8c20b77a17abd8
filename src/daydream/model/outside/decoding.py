"""An outside model in many games at once. The board serves only to spell moves and to read answers."""

from collections.abc import Sequence

import numpy as np

from daydream.game import san
from daydream.game.games import Game, new_game
from daydream.game.rules import Rules
from daydream.model.outside.backend import Answer, Backend, Question
from daydream.model.protocol import Candidates, likeliest_sampled
from daydream.model.sampling import Sample, Sampling
from daydream.near_misses.answers import Written, legal_move, shortened
from daydream.util.text import writable

_SEEDS = 2**31  # as many as every server takes


class OutsideDecodeState:
    def __init__(
        self, backend: Backend, rules: Rules, in_san: bool, moves: Sequence[str], games: int
    ) -> None:
        self._backend = backend
        self._in_san = in_san
        self._games = [new_game(rules)] * games
        self._words: list[tuple[str, ...]] = [()] * games
        for move in moves:
            self.advance(range(games), [move] * games)

    def advance(self, rows: Sequence[int], moves: Sequence[str]) -> None:
        self._games = [self._games[row].copy() for row in rows]
        self._words = [
            (*self._words[row], self._push(game, move))
            for row, game, move in zip(rows, self._games, moves, strict=True)
        ]

    def sample(self, rows: Sequence[int], uniforms: np.ndarray, sampling: Sampling) -> list[list[Sample]]:
        seeds = (uniforms[..., 0] * _SEEDS).astype(np.int64).tolist()
        questions = [Question(self._words[row], own) for row, own in zip(rows, seeds, strict=True)]
        answered = self._backend.answer(questions, sampling.temperature)
        return [
            [self._read(self._games[row], answer) for answer in answers]
            for row, answers in zip(rows, answered, strict=True)
        ]

    def score(self, rows: Sequence[int], candidates: Candidates, sampling: Sampling) -> list[np.ndarray]:
        assert sampling.temperature == 1
        words = [
            [san.san_of(self._games[row], move) if self._in_san else move for move in own]
            for row, own in zip(rows, candidates, strict=True)
        ]
        return [np.array(own) for own in self._backend.score([self._words[row] for row in rows], words)]

    def likeliest(self, rows: Sequence[int], count: int) -> list[list[Sample]]:
        return likeliest_sampled(self, rows, count)

    def _push(self, game: Game, move: str) -> str:
        return san.push_spelt(game, move) if self._in_san else game.extend([move]).moves[-1]

    def _read(self, game: Game, answer: Answer) -> Sample:
        if answer.failure:
            return Sample("", None, failure=answer.failure)
        written = shortened(game, Written(writable(answer.text), self._in_san))
        return Sample(legal_move(game, written) or written.text, answer.probability, written)
