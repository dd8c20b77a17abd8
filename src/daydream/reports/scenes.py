"""A game as every view draws it: positions, plies and near-misses, in plain data."""

from __future__ import annotations

import math
import zlib
from collections import Counter
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from daydream.game.notation import Grid
from daydream.game.rules import Rules
from daydream.game.san import push_spelt
from daydream.near_misses.explainer import Explainer

if TYPE_CHECKING:  # it loads torch, which a game with no model does without
    from daydream.evaluation.turns import Attempt, Turn

Scene = dict[str, Any]
_DIMMEST, _DECADES = 0.4, 4


def glow(probability: float | None) -> float:
    """A ghost's brightness. It follows the logarithm, as near-misses range over several decades."""
    likelihood = 0.75 if probability is None else max(0.0, 1 + math.log10(max(probability, 1e-30)) / _DECADES)
    return round(_DIMMEST + (1 - _DIMMEST) * likelihood, 2)


def _bend(grid: Grid, text: str) -> float:
    """How far a ghost's path bows to its right, as a share of its length.

    Each move has a bow of its own, so that ghosts on one line stay apart, and none leaves the board.
    """
    if (move := grid.parse(text)) is None:
        return 0
    start, end = (complex(square % grid.files, square // grid.files) for square in move[:2])
    quirk = zlib.crc32(text.encode())
    bend = (8 + quirk // 2 % 12) / (100 if quirk % 2 else -100)
    apex = start + (end - start) * complex(0.5, -bend)
    inside = -0.4 < apex.real < grid.files - 0.6 and -0.4 < apex.imag < grid.ranks - 0.6
    return bend if inside else -bend


class GameSerializer(Explainer):
    """Follows one game, and describes each position and ply."""

    def __init__(self, rules: Rules, moves: Sequence[str] = (), fen: str | None = None) -> None:
        super().__init__(rules, fen=fen)
        self._last_held = self.game.board  # by square: what stands there, or last did
        for move in moves:
            self.push(move)

    def push(self, move: str) -> None:
        super().push(move)
        pairs = zip(self.game.board, self._last_held, strict=True)
        self._last_held = "".join(before if now == "." else now for now, before in pairs)

    def position(self) -> Scene:
        game, king = self.game, self.game.rules.letter("king") or "k"
        square = game.board.find(king.upper() if game.white_to_move else king)
        checked = square if game.in_check and square >= 0 else None
        return {"board": game.board, "white": game.white_to_move, "check": checked}

    def ends(self, text: str) -> Scene:
        """A move with its squares, which are None if it is no move on this board."""
        move = self.game.rules.grid.parse(text)
        return {
            "move": text,
            "origin": move.origin if move else None,
            "target": move.target if move else None,
        }

    def play(self, played: Turn | str, edited: Collection[int] = ()) -> Scene:
        """Describe the dreamer's turn, or anyone else's move, and make it."""
        if isinstance(played, str):
            return self._play(played, [], False, edited)
        return self._play(played.move, played.attempts, played.forced, edited)

    def _play(self, move: str, attempts: Sequence[Attempt], forced: bool, edited: Collection[int]) -> Scene:
        tries = Counter(attempt.move for attempt in attempts)
        distinct: dict[str, Attempt] = {}
        for attempt in attempts:
            if not attempt.legal:
                distinct.setdefault(attempt.move, attempt)
        ply = self.ends(move) | {
            "san": push_spelt(self.game.copy(), move),
            "dreamed": bool(attempts),
            "forced": forced,
            "attempts": len(attempts),
            "probability": attempts[-1].probability if attempts and not forced else None,
            "misses": [self.miss(attempt, tries[tried], edited) for tried, attempt in distinct.items()],
        }
        self.push(move)
        return ply

    def miss(self, attempt: Attempt, count: int = 1, edited: Collection[int] = ()) -> Scene:
        explained = self.explain(attempt.move, attempt.belief, edited, attempt.written)
        ends = self.ends(explained.move)
        # A move from an empty square is made by the ghost of what is remembered there, or last stood there.
        board = attempt.belief if attempt.belief and explained.memories else self._last_held
        piece = "." if ends["origin"] is None else board[ends["origin"]]
        return {
            **ends,
            **explained._asdict(),
            "move": attempt.written.text if attempt.written else attempt.move,
            "memories": [memory._asdict() for memory in explained.memories],
            "belief": attempt.belief,
            "believed": bool(explained.memories),
            "nearest": self.ends(explained.nearest) if explained.nearest else None,
            "piece": piece if piece.isalpha() else None,
            "legal_for": self._other_mover(ends["origin"], piece, explained.legal_plies_ago),
            "count": count,
            "probability": attempt.probability and float(f"{attempt.probability:.3g}"),
            "glow": glow(attempt.probability),
            "bend": _bend(self.game.rules.grid, explained.move),
        }

    def _other_mover(self, origin: int | None, piece: str, plies_ago: int | None) -> str | None:
        """Whose move it was when it was last legal, unless it was this same piece's, on this side's turn."""
        if origin is None or plies_ago is None:
            return None
        mover = self._boards[-1 - plies_ago][origin]
        if mover == piece and mover.isupper() == self.game.white_to_move:
            return None
        return f"{'White' if mover.isupper() else 'Black'}'s {self.game.rules.pieces[mover.lower()].name}"


def miss_in_words(miss: Scene) -> str:
    notes = [f"p={miss['probability']:.2g}"]
    if miss["count"] > 1:
        notes.append(f"tried {miss['count']} times")
    if ago := miss["legal_plies_ago"]:
        whose = f" for {miss['legal_for']}" if miss["legal_for"] else ""
        notes.append(f"legal {ago} {'ply' if ago == 1 else 'plies'} ago{whose}")
    return f"{miss['move'] or '(nothing)'}: {miss['sentence']} ({', '.join(notes)})"
