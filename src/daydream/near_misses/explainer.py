"""Explains the near-misses of a game: why each is illegal, its nearest legal move, and when it was legal."""

from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from daydream.game.engine.uci import Engine
from daydream.game.games import new_game
from daydream.game.notation import Grid, Move
from daydream.game.rules import Rules
from daydream.near_misses.answers import WrittenAnswer
from daydream.near_misses.false_memories import FalseMemory, describe_false_memories, find_false_memories
from daydream.near_misses.reasons import find_fault
from daydream.near_misses.written_reasons import find_written_fault

# Among legal moves that are equally near an attempt, these two prefer the same piece and then the same
# promotion. They are small enough to decide nothing but ties.
_ORIGIN_WEIGHT = 1.001
_PROMOTION_WEIGHT = 0.0001


class NearMiss(NamedTuple):
    """The explanation of one illegal attempt."""

    reason: str  # A code, such as "blocked". docs/dreams.md lists them all.
    sentence: str
    nearest: str | None  # The nearest legal move. None if there is none, or a written answer has no origin.
    legal_plies_ago: int | None  # None if the move has never been legal in this game.
    memories: list[FalseMemory]  # The wrong beliefs about the board that would make the move legal.
    move: str  # The attempt in UCI. If its squares cannot be told, it is the attempt as it was given.


class Explainer:
    """Follows one game, and explains illegal attempts in its current position.

    Read the position from `game`, but make moves with this class's `push`, which also records the history.
    """

    def __init__(self, rules: Rules, engine: Engine | None = None, fen: str | None = None) -> None:
        self.game = new_game(rules, engine, fen)
        self._white_moved_first = self.game.white_to_move
        self._last_legal_ply: dict[str, int] = {}  # By UCI move.
        self._boards = [self.game.board]  # One for each position so far. The last is the current one.

    def push(self, move: str) -> None:
        """Make a legal UCI move."""
        legal_before = self.game.legal
        ply = len(self.game.moves)
        self.game.push(move)
        self._last_legal_ply.update(dict.fromkeys(legal_before, ply))
        self._boards.append(self.game.board)

    def explain(
        self,
        attempt: str,
        belief: str | None = None,
        edited: Collection[int] = (),
        written: WrittenAnswer | None = None,
    ) -> NearMiss:
        """Explain an attempt that is illegal in the current position.

        `belief` is the board that the dreamer believed in, if forgetting or an edit may have made it wrong,
        and `edited` holds the squares that were edited. `written` is the text of an outside model's answer,
        which is then judged in place of `attempt`.
        """
        game = self.game
        ply = len(game.moves)
        if attempt in game.legal:
            raise ValueError(f'"{attempt}" is legal at ply {ply}, so there is nothing to explain')
        if written:
            fault, meant_move = find_written_fault(game, written)
        else:
            fault = find_fault(game, attempt)
            meant_move = attempt
        move = meant_move or attempt

        sentence = fault.sentence
        memories = find_false_memories(game, move, belief) if belief else []
        if memories:
            cause = describe_false_memories(
                game.rules, self._boards, memories, edited, self._white_moved_first
            )
            sentence += f"; {cause}"

        # An ambiguous answer is given one of its meanings, which is legal now.
        last_legal_ply = None if move in game.legal else self._last_legal_ply.get(move)
        return NearMiss(
            reason=fault.reason,
            sentence=sentence,
            nearest=None if meant_move is None else _nearest_legal_move(game.rules.grid, move, game.legal),
            legal_plies_ago=None if last_legal_ply is None else ply - last_legal_ply,
            memories=memories,
            move=move,
        )


def _nearest_legal_move(grid: Grid, attempt: str, legal: list[str]) -> str | None:
    """Return the legal move whose origin and target lie closest to the attempt's.

    If the attempt names no squares, return the move that has the most characters in the same places.
    """
    move = grid.parse(attempt)
    if move is None:
        return max(legal, key=lambda uci: _count_matching_characters(uci, attempt), default=None)
    from_origin = _square_distances(grid)[move.origin]
    from_target = _square_distances(grid)[move.target]
    ranked = []
    for uci, (origin, target, promotion) in _parse_moves(grid, tuple(legal)):
        distance = _ORIGIN_WEIGHT * from_origin[origin] + from_target[target]
        if promotion != move.promotion:
            distance += _PROMOTION_WEIGHT
        ranked.append((distance, uci))
    return min(ranked)[1] if ranked else None


def _count_matching_characters(first: str, second: str) -> int:
    return sum(map(str.__eq__, first, second))


@lru_cache(maxsize=1)
def _parse_moves(grid: Grid, moves: tuple[str, ...]) -> list[tuple[str, Move]]:
    """Pair each UCI move with its squares. This is cached because one turn may have twenty near-misses."""
    return [(uci, move) for uci in moves if (move := grid.parse(uci))]


@lru_cache(maxsize=8)
def _square_distances(grid: Grid) -> list[list[float]]:
    """Return the straight-line distance between every two squares."""
    rank, file = np.divmod(np.arange(grid.squares), grid.files)  # [squares] each
    return np.hypot(rank[:, None] - rank, file[:, None] - file).tolist()  # [squares, squares]
