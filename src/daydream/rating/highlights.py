"""The turns worth a look on a board: the hardest ones, and the worst errors."""

from typing import Any

import chess
import numpy as np
import pyarrow as pa

from daydream.rating.analysis.aif_conversion import Games
from daydream.rating.analysis.error_check import Check, Checks
from daydream.rating.analysis.schema import Row
from daydream.rating.games import COLOURS
from daydream.rating.model import Choices, expectation
from daydream.rating.turns import Turns

SHOWN = 6
_SAME_EPISODE = 4  # plies. A tactic that is missed move after move would else fill the list.


def moments_of(
    games: Games,
    analysis: pa.Table,
    choices: Choices,
    difficulty: np.ndarray,
    own: np.ndarray,
    checks: Checks,
) -> dict[str, list[dict[str, Any]]]:
    """`analysis` has a row for each of the turns, and `own` marks those to choose from.

    A move is given as an error only if `checks` confirms it.
    """
    turns = choices.turns
    checked = [checks.get(place) for place in zip(turns.game.tolist(), turns.ply.tolist(), strict=True)]
    lost = np.zeros(len(turns))
    for turn, check in enumerate(checked):
        if check and check.is_error:
            best, played = expectation(np.array([check.best_value, check.played_value]) / 100, choices.player)
            lost[turn] = best - played

    def describe(turn: int) -> dict[str, Any]:
        [row] = analysis.slice(turn, 1).to_pylist()
        figures = {
            "difficulty": round(float(difficulty[turn]), 4),
            "points_lost": round(float(lost[turn]), 4),
        }
        return _moment(row, games[row["game"]], checked[turn]) | figures

    return {
        "hardest_turns": [describe(turn) for turn in _highest(turns, difficulty, own)],
        "worst_errors": [describe(turn) for turn in _highest(turns, lost, own & (lost > 0))],
    }


def _highest(turns: Turns, score: np.ndarray, allowed: np.ndarray) -> list[int]:
    chosen: list[int] = []
    left = allowed.copy()
    while left.any() and len(chosen) < SHOWN:
        turn = int(np.where(left, score, -np.inf).argmax())
        chosen.append(turn)
        left &= (turns.game != turns.game[turn]) | (np.abs(turns.ply - turns.ply[turn]) > _SAME_EPISODE)
    return chosen


def _moment(row: Row, game: dict[str, Any], check: Check | None) -> dict[str, Any]:
    board = chess.Board(row["fen"])

    def move(uci: str, value: int) -> dict[str, Any]:
        return {"uci": uci, "san": board.san(board.parse_uci(uci)), "value": value}

    played = move(row["played"], check.played_value if check else row["values"][row["rank"]][-1])
    return {
        "game": row["game"] + 1,
        "ply": row["ply"],
        **{colour: game[colour] for colour in COLOURS},
        "fen": row["fen"],
        "played": played,
        "better": move(check.best_move, check.best_value) if check and check.is_error else None,
    }
