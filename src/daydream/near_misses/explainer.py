"""Near-misses explained: why each is illegal, its nearest legal move, and when it was last legal."""

from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from daydream.game.engine.uci import Engine
from daydream.game.games import new_game
from daydream.game.notation import Grid, Move
from daydream.game.rules import Rules
from daydream.near_misses.answers import Written
from daydream.near_misses.false_memories import FalseMemory, false_memories, in_words
from daydream.near_misses.reasons import find_fault
from daydream.near_misses.written_reasons import find_written_fault


class NearMiss(NamedTuple):
    reason: str
    sentence: str
    nearest: str | None  # None where no move is legal, or a written answer names no squares
    legal_plies_ago: int | None  # None if it never was legal in this game
    memories: list[FalseMemory]  # that make it legal as the dreamer believed the board to be
    move: str  # in UCI, where the attempt can be told in UCI


class Explainer:
    """Follows one game, in `game`, and explains illegal attempts in its current position."""

    def __init__(self, rules: Rules, engine: Engine | None = None, fen: str | None = None) -> None:
        self.game = new_game(rules, engine, fen)
        self._white_first = self.game.white_to_move
        self._last_legal: dict[str, int] = {}
        self._boards = [self.game.board]

    def push(self, move: str) -> None:
        were_legal, ply = self.game.legal, len(self.game.moves)
        self.game.push(move)
        self._last_legal.update(dict.fromkeys(were_legal, ply))
        self._boards.append(self.game.board)

    def explain(
        self,
        attempt: str,
        belief: str | None = None,
        edited: Collection[int] = (),
        written: Written | None = None,
    ) -> NearMiss:
        """`belief` is the board that the attempt was made on, where the dreamer forgot or was edited."""
        game, grid = self.game, self.game.rules.grid
        if attempt in game.legal:
            raise ValueError(f'"{attempt}" is legal at ply {len(game.moves)}, so there is nothing to explain')
        if written:
            (reason, sentence), meant = find_written_fault(game, written)
            attempt = meant or attempt
        else:
            reason, sentence = find_fault(game, attempt)
        last = None if attempt in game.legal else self._last_legal.get(attempt)
        if memories := false_memories(game, attempt, belief) if belief else []:
            sentence += f"; {in_words(game.rules, self._boards, memories, edited, self._white_first)}"
        return NearMiss(
            reason,
            sentence,
            nearest=None if written and not meant else _nearest(grid, attempt, game.legal),
            legal_plies_ago=None if last is None else len(game.moves) - last,
            memories=memories,
            move=attempt,
        )


def _nearest(grid: Grid, attempt: str, legal: list[str]) -> str | None:
    """The legal move whose two ends lie closest to the attempt's, or else the most alike in spelling."""
    move = grid.parse(attempt)
    if move is None:
        return max(legal, key=lambda text: sum(map(str.__eq__, text, attempt)), default=None)
    from_origin, from_target = _distances(grid)[move.origin], _distances(grid)[move.target]
    # The small weights settle ties: first for the same piece, then for the same promotion.
    distances = [
        (1.001 * from_origin[origin] + from_target[target] + 0.0001 * (promotion != move.promotion), text)
        for text, (origin, target, promotion) in _parsed(grid, tuple(legal))
    ]
    return min(distances)[1] if distances else None


@lru_cache(maxsize=1)
def _parsed(grid: Grid, legal: tuple[str, ...]) -> list[tuple[str, Move]]:
    """Kept, because a turn has up to twenty near-misses."""
    return [(text, move) for text in legal if (move := grid.parse(text))]


@lru_cache(maxsize=8)
def _distances(grid: Grid) -> list[list[float]]:
    rank, file = np.divmod(np.arange(grid.squares), grid.files)
    return np.hypot(rank[:, None] - rank, file[:, None] - file).tolist()
