"""Turns a game into the plain data that every view draws: positions, plies and near-misses.

The pages' scripts and the play server's clients read these keys, and docs/playing.md lists them.
"""

from __future__ import annotations

import math
import zlib
from collections import Counter
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from daydream.game.notation import Grid
from daydream.game.rules import Rules
from daydream.game.san import push_with_san
from daydream.near_misses.explainer import Explainer
from daydream.reports.rule_words import cause_of_variant_end, has_explosions

if TYPE_CHECKING:  # That module loads torch, which a game with no model does not need.
    from daydream.evaluation.turns import Attempt, Turn

PageData = dict[str, Any]  # A JSON object for a page's script.

_MIN_GLOW = 0.4
_DECADES_OF_GLOW = 4  # A probability of 10⁻⁴ or less gets the least glow.
_BRIGHTNESS_WITHOUT_PROBABILITY = 0.75


class GameSerializer(Explainer):
    """Follows one game, and describes each of its positions and plies."""

    def __init__(self, rules: Rules, moves: Sequence[str] = (), fen: str | None = None) -> None:
        super().__init__(rules, fen=fen)
        self._last_occupants = self.game.board  # For each square, what stands there or last did.
        for move in moves:
            self.push(move)

    def push(self, move: str) -> None:
        super().push(move)
        pairs = zip(self.game.board, self._last_occupants, strict=True)
        self._last_occupants = "".join(before if now == "." else now for now, before in pairs)

    def position(self) -> PageData:
        """Describe the current position. Its "check" is the square of a king in check, or None."""
        game = self.game
        king = game.rules.letter("king") or "k"
        king_square = game.board.find(king.upper() if game.white_to_move else king)
        check = king_square if game.in_check and king_square >= 0 else None
        return {"board": game.board, "white": game.white_to_move, "check": check}

    def outcome(self, ending: str, result: str) -> PageData:
        """Describe how the game has ended. An ending that chess lacks has a "cause", where one is known."""
        outcome = {"ending": ending, "result": result}
        if ending == "variant_end" and (cause := cause_of_variant_end(self.game, result)):
            outcome["cause"] = cause
        return outcome

    def move_squares(self, text: str) -> PageData:
        """Describe a move by its squares, which are None if it is no move on this board."""
        move = self.game.rules.grid.parse(text)
        return {
            "move": text,
            "origin": move.origin if move else None,
            "target": move.target if move else None,
        }

    def play(self, played: Turn | str, edited: Collection[int] = ()) -> PageData:
        """Describe the dreamer's turn, or anyone else's move, and then make the move.

        `edited` holds the squares that were edited in the dreamer's memory.
        """
        if isinstance(played, str):
            return self._play(played, [], False, edited)
        return self._play(played.move, played.attempts, played.forced, edited)

    def turn_without_move(self, attempts: Sequence[Attempt]) -> PageData:
        """Describe a last turn that has attempts but no move, as a forfeit does."""
        return {
            "move": None,
            "dreamed": True,
            "forced": True,
            "attempts": len(attempts),
            "misses": self._near_misses(attempts, ()),
        }

    def near_miss(self, attempt: Attempt, count: int = 1, edited: Collection[int] = ()) -> PageData:
        """Describe an illegal attempt in the current position, which was made `count` times."""
        explained = self.explain(attempt.move, attempt.belief, edited, attempt.written)
        squares = self.move_squares(explained.move)
        # A move from an empty square is made by the ghost of what is remembered there, or last stood there.
        board = attempt.belief if attempt.belief and explained.memories else self._last_occupants
        piece = "." if squares["origin"] is None else board[squares["origin"]]
        return {
            **squares,
            **explained._asdict(),
            "move": attempt.written.text if attempt.written else attempt.move,
            "memories": [memory._asdict() for memory in explained.memories],
            "belief": attempt.belief,
            "believed": bool(explained.memories),
            "nearest": self.move_squares(explained.nearest) if explained.nearest else None,
            "piece": piece if piece.isalpha() else None,
            "legal_for": self._earlier_mover(squares["origin"], piece, explained.legal_plies_ago),
            "count": count,
            "probability": attempt.probability and float(f"{attempt.probability:.3g}"),
            "glow": glow(attempt.probability),
            "bend": _bend(self.game.rules.grid, explained.move),
        }

    def _play(
        self, move: str, attempts: Sequence[Attempt], forced: bool, edited: Collection[int]
    ) -> PageData:
        ply = self.move_squares(move) | {
            "san": push_with_san(self.game.copy(), move),
            "dreamed": bool(attempts),
            "forced": forced,
            "attempts": len(attempts),
            "probability": attempts[-1].probability if attempts and not forced else None,
            "misses": self._near_misses(attempts, edited),
        }
        before = self.game.board
        self.push(move)
        if has_explosions(self.game.rules) and (exploded := _exploded(before, self.game.board, ply)):
            ply["exploded"] = exploded
        return ply

    def _near_misses(self, attempts: Sequence[Attempt], edited: Collection[int]) -> list[PageData]:
        """Describe each different illegal attempt once, as it was first made."""
        times_tried = Counter(attempt.move for attempt in attempts)
        first_tries: dict[str, Attempt] = {}
        for attempt in attempts:
            if not attempt.legal:
                first_tries.setdefault(attempt.move, attempt)
        return [self.near_miss(each, times_tried[each.move], edited) for each in first_tries.values()]

    def _earlier_mover(self, origin: int | None, piece: str, plies_ago: int | None) -> str | None:
        """Name the piece for which the move was last legal, unless that is this same piece of this side."""
        if origin is None or plies_ago is None:
            return None
        mover = self._boards[-1 - plies_ago][origin]
        if mover == piece and mover.isupper() == self.game.white_to_move:
            return None
        return f"{'White' if mover.isupper() else 'Black'}'s {self.game.rules.pieces[mover.lower()].name}"


def glow(probability: float | None) -> float:
    """Return a ghost's brightness.

    It follows the logarithm, because near-misses range over several decades.
    """
    if probability is None:
        brightness = _BRIGHTNESS_WITHOUT_PROBABILITY
    else:
        brightness = max(0.0, 1 + math.log10(max(probability, 1e-30)) / _DECADES_OF_GLOW)
    return round(_MIN_GLOW + (1 - _MIN_GLOW) * brightness, 2)


def near_miss_in_words(miss: PageData) -> str:
    """Return one line of text for what `GameSerializer.near_miss` described."""
    notes = [f"p={miss['probability']:.2g}"]
    if miss["count"] > 1:
        notes.append(f"tried {miss['count']} times")
    if plies_ago := miss["legal_plies_ago"]:
        whose = f" for {miss['legal_for']}" if miss["legal_for"] else ""
        notes.append(f"legal {plies_ago} {'ply' if plies_ago == 1 else 'plies'} ago{whose}")
    return f"{miss['move'] or '(nothing)'}: {miss['sentence']} ({', '.join(notes)})"


def _exploded(before: str, after: str, ply: PageData) -> list[int]:
    """Return the squares on which a ply blew up a piece, in a rule set whose captures explode."""
    if after.count(".") <= before.count("."):
        return []
    emptied = {square for square, symbol in enumerate(before) if symbol != "." and after[square] == "."}
    return sorted(emptied - {ply["origin"]} | {ply["target"]})


def _bend(grid: Grid, text: str) -> float:
    """Return how far a ghost's path curves to its right, as a share of its length.

    A hash of the move picks the curve, so that ghosts on one line stay apart. No path leaves the board.
    """
    move = grid.parse(text)
    if move is None:
        return 0
    amount, goes_right = divmod(zlib.crc32(text.encode()), 2)
    bend = (8 + amount % 12) / (100 if goes_right else -100)
    # Points are complex numbers, whose real part is the file.
    start = complex(move.origin % grid.files, move.origin // grid.files)
    end = complex(move.target % grid.files, move.target // grid.files)
    apex = start + (end - start) * complex(0.5, -bend)
    # The path may pass the centre of an edge square by 0.4 of a square.
    is_within_files = -0.4 < apex.real < grid.files - 0.6
    is_within_ranks = -0.4 < apex.imag < grid.ranks - 0.6
    return bend if is_within_files and is_within_ranks else -bend
