"""Takes an outside model through many games at once."""

import copy
from collections.abc import Mapping, Sequence

import numpy as np

from daydream.game import san
from daydream.game.games import Game, new_game
from daydream.model.outside.backend import SEED_LIMIT, Answer, OutsideBackend, Question
from daydream.model.outside.prompts import Prompt, Prompter, Rejection
from daydream.model.protocol import Candidates, likeliest_by_sampling
from daydream.model.sampling import Sample, Sampling
from daydream.near_misses.answers import WrittenAnswer, read_legal_move, shorten_answer
from daydream.near_misses.written_reasons import find_written_fault
from daydream.util.text import writable


class OutsideDecodeState:
    """The `DecodeState` of an outside model, with one game in each row.

    It takes and returns UCI moves, whatever the model's notation. It keeps each game's position to write
    the prompts and to read the answers. The model is shown a position only if its template asks for one.
    """

    def __init__(
        self, backend: OutsideBackend, prompter: Prompter, moves: Sequence[str], game_count: int
    ) -> None:
        self._backend = backend
        self._prompter = prompter
        self._in_san = prompter.in_san
        # The rows may share one object at first, because `advance` copies a game before it makes a move.
        self._games = [new_game(prompter.rules)] * game_count
        self._written_moves: list[tuple[str, ...]] = [()] * game_count  # In the model's notation.
        # Each row's position for judging its answers. This is empty if those are the positions in `_games`.
        self._judged_positions: list[Game] = []
        self._rejected_by_row: Mapping[int, Sequence[WrittenAnswer]] = {}
        for move in moves:
            self.advance(range(game_count), [move] * game_count)

    def set_positions(self, games: Sequence[Game], shown: Sequence[Game]) -> None:
        """Make the rows these games, which may be at different plies. The prompts describe `shown`."""
        self._written_moves = [
            tuple(san.to_san(game.rules, game.moves) if self._in_san else game.moves) for game in games
        ]
        self._games = list(shown)
        self._judged_positions = list(games)

    def advance(self, rows: Sequence[int], moves: Sequence[str]) -> None:
        """Keep only these rows, renumbered from 0, and make a move in each. A row may be repeated."""
        games = []
        written_moves = []
        for row, move in zip(rows, moves, strict=True):
            game = self._games[row].copy()
            written_move = self._push(game, move)
            games.append(game)
            written_moves.append((*self._written_moves[row], written_move))
        self._games = games
        self._written_moves = written_moves

    def sample(self, rows: Sequence[int], uniforms: np.ndarray, sampling: Sampling) -> list[list[Sample]]:
        """Sample attempts in each row, with seeds that are made from `uniforms`."""
        seeds = (uniforms[..., 0] * SEED_LIMIT).astype(np.int64).tolist()  # [rows, attempts]
        questions = [
            Question(self.prompt(row), row_seeds) for row, row_seeds in zip(rows, seeds, strict=True)
        ]
        answers_by_row = self._backend.answer(questions, sampling.temperature)
        samples = []
        for row, answers in zip(rows, answers_by_row, strict=True):
            samples.append([self._to_sample(self._judged_in(row), answer) for answer in answers])
        return samples

    def score(self, rows: Sequence[int], candidates: Candidates, sampling: Sampling) -> list[np.ndarray]:
        """Return the probability of each row's candidate moves. The temperature must be 1."""
        assert sampling.temperature == 1
        written_candidates = []
        for row, moves in zip(rows, candidates, strict=True):
            game = self._judged_in(row)
            written_candidates.append([san.san_of(game, move) if self._in_san else move for move in moves])
        scores = self._backend.score([self.prompt(row) for row in rows], written_candidates)
        return [np.array(probabilities) for probabilities in scores]

    def likeliest(self, rows: Sequence[int], count: int) -> list[list[Sample]]:
        """Return up to `count` of each row's likeliest attempts, as far as sampling finds them."""
        return likeliest_by_sampling(self, rows, count)

    def retrying(self, rejected_by_row: Mapping[int, Sequence[WrittenAnswer]]) -> "OutsideDecodeState":
        """Return a state for retries, whose prompts tell of each row's illegal answers if feedback is set."""
        state = copy.copy(self)
        state._rejected_by_row = rejected_by_row if self._prompter.settings.feedback else {}
        return state

    def prompt(self, row: int) -> Prompt:
        """Return the prompt that asks for a row's next move."""
        rejections = [
            Rejection(answer.text, find_written_fault(self._judged_in(row), answer).fault.sentence)
            for answer in self._rejected_by_row.get(row, ())
        ]
        return self._prompter.prompt(self._games[row], self._written_moves[row], rejections)

    def judge_in(self, position: Game) -> None:
        """Write candidates and read answers in another position than the moves lead to, as an edit needs.

        The prompt stays as it is. In SAN, a move's text depends on the pieces that are on the board.
        """
        self._judged_positions = [position] * len(self._games)

    def _judged_in(self, row: int) -> Game:
        return (self._judged_positions or self._games)[row]

    def _push(self, game: Game, move: str) -> str:
        """Make a UCI move in a game, and return the move in the model's notation."""
        if self._in_san:
            return san.push_with_san(game, move)
        game.push(move)
        return move

    def _to_sample(self, game: Game, answer: Answer) -> Sample:
        """Read an answer. The sample's move is in UCI if it is legal, and is the answer's own text if not."""
        if answer.failure:
            return Sample("", None, failure=answer.failure)
        written = shorten_answer(game, WrittenAnswer(writable(answer.text), self._in_san))
        move = read_legal_move(game, written) or written.text
        return Sample(move, answer.probability, written, reply=writable(answer.reply or answer.text))
