"""Measures a dreamer in every position of some games. This is the work of `dreamer.score`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from daydream.game.games import Game, IllegalMove
from daydream.game.given_games import GivenGame, in_game_number
from daydream.model.dreamer import Dreamer
from daydream.model.protocol import DecodeState
from daydream.model.sampling import PLAIN
from daydream.model.stepping import step_together
from daydream.near_misses.false_memories import legal_as_believed
from daydream.near_misses.reasons import find_fault

# The games that are read together hold about this many pairs of squares, which bounds the memory.
PAIRS_PER_BATCH = 2**19
MAX_GAMES_PER_BATCH = 128
TOP_CANDIDATES = 4  # The likeliest move need not have the likeliest pair of squares, if that may promote.

_COLUMN_TYPES = {
    "game": "int64",
    "ply": "int64",
    "illegal_mass": "float64",
    "top": "str",
    "top_legal": "bool",
    "reason": "string",
    "fault": "string",
}


class _PositionScore(NamedTuple):
    game: int
    ply: int
    illegal_mass: float
    top: str
    top_legal: bool
    reason: str | None
    fault: str | None


class _OpenGame:
    """One of the games, replayed as far as the position that is being measured."""

    def __init__(self, dreamer: Dreamer, number: int, given: GivenGame) -> None:
        self.number = number
        self.given = given
        self._dreamer = dreamer
        self._replay = iter(given.replay(dreamer.rules))
        self.position: Game = next(self._replay)
        self._beliefs: list[str] = []

    @property
    def so_far(self) -> GivenGame:
        return self.given._replace(moves=list(self.position.moves))

    def advance(self) -> str | None:
        """Make the game's next move and return it, or return None if there are no more."""
        try:
            return self.position.moves[-1] if next(self._replay, None) else None
        except IllegalMove as error:
            raise in_game_number(self.number, error) from None

    def judge(self, illegal_mass: float, top: str) -> _PositionScore:
        ply = len(self.position.moves) - self.given.implied_plies
        if top in self.position.legal:
            return _PositionScore(self.number, ply, illegal_mass, top, True, None, None)
        reason = find_fault(self.position, top).reason
        return _PositionScore(self.number, ply, illegal_mass, top, False, reason, self._at_fault(top, ply))

    def _at_fault(self, attempt: str, ply: int) -> str | None:
        """Say which part of the model is to blame for an illegal attempt, if that can be told."""
        if not self._dreamer.has_beliefs:
            return None
        belief = self._belief(ply)
        legal = legal_as_believed(self.position, belief)
        if legal is None:  # The engine cannot judge a believed board, but a right one needs no judging.
            return "head" if belief == self.position.board else None
        return "memory" if attempt in legal else "head"

    def _belief(self, ply: int) -> str:
        dreamer = self._dreamer
        start = dreamer.encoded_start(self.given)
        if dreamer.network.interventions:
            return dreamer.memory().boards(self.position.moves, start)[-1]
        self._beliefs = self._beliefs or dreamer.memory().boards(self.given.moves, start)
        return self._beliefs[ply]


def score_positions(dreamer: Dreamer, games: Sequence[GivenGame]) -> pd.DataFrame:
    """Return the table that `LoadedDreamer.score` describes."""
    dreamer.tokenizer.check(sorted(set().union(*(game.moves for game in games))))
    tables = [_to_table([])]
    for numbers in _batches(dreamer, games):
        batch = [_OpenGame(dreamer, number, games[number]) for number in numbers]
        scores = (
            _score_afresh(dreamer, batch)
            if dreamer.network.interventions
            else _score_together(dreamer, batch)
        )
        tables.append(_to_table(list(scores)))
    return pd.concat(tables).sort_values(["game", "ply"], ignore_index=True)


def _batches(dreamer: Dreamer, games: Sequence[GivenGame]) -> Iterator[list[int]]:
    """Yield the numbers of the games to read together. They have one start, and similar lengths."""
    numbers_by_start = defaultdict(list)
    for number in sorted(range(len(games)), key=lambda number: len(games[number].moves)):
        game = games[number]
        numbers_by_start[game.fen, *game.moves[: game.implied_plies]].append(number)
    size = min(MAX_GAMES_PER_BATCH, PAIRS_PER_BATCH // dreamer.rules.grid.squares**2)
    for numbers in numbers_by_start.values():
        for first in range(0, len(numbers), size):
            yield numbers[first : first + size]


def _score_together(dreamer: Dreamer, games: list[_OpenGame]) -> Iterator[_PositionScore]:
    start = games[0].so_far
    if start.fen:
        state = dreamer.decode_state_from(start.fen, start.moves, len(games))
    else:
        state = dreamer.decode_state(start.moves, len(games))
    for _, active in step_together(state, games, lambda game, _: game.advance()):
        yield from _score_rows(state, active)


def _score_afresh(dreamer: Dreamer, games: list[_OpenGame]) -> Iterator[_PositionScore]:
    """Read the game anew for each position, as `probabilities` would. An intervention needs that."""
    for game in games:
        has_position = True
        while has_position:
            yield from _score_rows(dreamer.believed_position(game.so_far, PLAIN, None).decode_state, [game])
            has_position = game.advance() is not None


def _score_rows(state: DecodeState, games: list[_OpenGame]) -> Iterator[_PositionScore]:
    """Measure the present position of each game, whose row in `state` is its index."""
    rows = [row for row, game in enumerate(games) if game.position.legal]
    if not rows:
        return
    legal_moves = [games[row].position.legal for row in rows]
    probabilities = state.score(rows, legal_moves, PLAIN)
    likeliest = state.likeliest(rows, TOP_CANDIDATES)
    for row, legal, of_legal, (found, *_) in zip(rows, legal_moves, probabilities, likeliest, strict=True):
        # The search for the likeliest attempt is not exact in every family, but each legal move was scored.
        is_legal_likelier = of_legal.max() >= (found.probability or 0)
        top = legal[of_legal.argmax()] if is_legal_likelier else found.move
        yield games[row].judge(max(0.0, 1 - float(of_legal.sum())), top)


def _to_table(scores: list[_PositionScore]) -> pd.DataFrame:
    return pd.DataFrame(scores, columns=list(_COLUMN_TYPES)).astype(_COLUMN_TYPES)
