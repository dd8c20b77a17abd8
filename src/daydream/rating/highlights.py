"""Picks the turns that are worth a look on a board: the hardest ones, and the worst errors."""

import chess
import numpy as np
import pyarrow as pa

from daydream.rating.analysis.error_check import Checks
from daydream.rating.analysis.schema import played_loss
from daydream.rating.input_games import GamesByNumber
from daydream.rating.model import Choices, expectation
from daydream.results.rating import Highlight, ValuedMove

_MAX_HIGHLIGHTS = 6
# Highlights of one game are more plies apart than this. A tactic that is missed move after move would
# otherwise fill the list.
_MIN_PLIES_APART = 4


class Highlighter:
    """Chooses among some turns. `analysis` has a row for each of them, and `difficulty` a value."""

    def __init__(
        self,
        games: GamesByNumber,
        analysis: pa.Table,
        choices: Choices,
        difficulty: np.ndarray,
        checks: Checks,
    ) -> None:
        self._games = games
        self._analysis = analysis
        self._turns = choices.turns
        self._difficulty = difficulty
        keys = zip(self._turns.game.tolist(), self._turns.ply.tolist(), strict=True)
        self._checks = [checks.get(key) for key in keys]
        self._points_lost = np.zeros(len(self._turns))
        for turn, check in enumerate(self._checks):
            if check and check.is_error:
                pawns = np.array([check.best_value, check.played_value]) / 100
                after_best, after_played = expectation(pawns, choices.player)
                self._points_lost[turn] = after_best - after_played

    def hardest_turns(self, allowed: np.ndarray) -> list[Highlight]:
        """Return the hardest of the turns that the mask `allowed` marks."""
        return self._highest(self._difficulty, allowed)

    def worst_errors(self, allowed: np.ndarray) -> list[Highlight]:
        """Return the confirmed errors among those turns that gave up the most expected points."""
        return self._highest(self._points_lost, allowed & (self._points_lost > 0))

    def _highest(self, scores: np.ndarray, allowed: np.ndarray) -> list[Highlight]:
        game = self._turns.game
        ply = self._turns.ply
        highlights: list[Highlight] = []
        remaining = allowed.copy()
        while remaining.any() and len(highlights) < _MAX_HIGHLIGHTS:
            turn = int(np.where(remaining, scores, -np.inf).argmax())
            highlights.append(self._describe(turn))
            remaining &= (game != game[turn]) | (np.abs(ply - ply[turn]) > _MIN_PLIES_APART)
        return highlights

    def _describe(self, turn: int) -> Highlight:
        [row] = self._analysis.slice(turn, 1).to_pylist()
        game = self._games[row["game"]]
        check = self._checks[turn]
        board = chess.Board(row["fen"])

        def valued(uci: str, value: int) -> ValuedMove:
            return ValuedMove(uci=uci, san=board.san(board.parse_uci(uci)), value=value)

        return Highlight(
            game=row["game"] + 1,
            ply=row["ply"],
            white=game["white"],
            black=game["black"],
            fen=row["fen"],
            played=valued(row["played"], check.played_value if check else row["value"] - played_loss(row)),
            better=valued(check.best_move, check.best_value) if check and check.is_error else None,
            difficulty=round(float(self._difficulty[turn]), 4),
            points_lost=round(float(self._points_lost[turn]), 4),
        )
