"""The turns worth a look on a board: the hardest ones, and the worst errors."""

from typing import Any

import chess
import numpy as np
import pyarrow as pa

from daydream.rating.analysis import Row
from daydream.rating.difficulty import points_lost
from daydream.rating.exchange import Games
from daydream.rating.games import COLOURS
from daydream.rating.model import Choices
from daydream.rating.turns import Turns

SHOWN = 6
_SAME_EPISODE = 4  # plies. A tactic that is missed move after move would else fill the list.


def moments_of(
    games: Games, analysis: pa.Table, choices: Choices, difficulty: np.ndarray, own: np.ndarray
) -> dict[str, list[dict[str, Any]]]:
    """`analysis` has a row for each of the turns, and `own` marks those to choose from."""
    turns = choices.turns
    lost = points_lost(choices)[turns.chosen]

    def describe(turn: int) -> dict[str, Any]:
        [row] = analysis.slice(turn, 1).to_pylist()
        figures = {
            "difficulty": round(float(difficulty[turn]), 4),
            "points_lost": round(float(lost[turn]), 4),
        }
        return _moment(row, games[row["game"]]) | figures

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


def _moment(row: Row, game: dict[str, Any]) -> dict[str, Any]:
    board = chess.Board(row["fen"])

    def move(rank: int) -> dict[str, Any]:
        uci = row["moves"][rank]
        return {"uci": uci, "san": board.san(board.parse_uci(uci)), "value": row["values"][rank][-1]}

    played = move(row["rank"])
    return {
        "game": row["game"] + 1,
        "ply": row["ply"],
        **{colour: game[colour] for colour in COLOURS},
        "fen": row["fen"],
        "played": played,
        "better": move(0) if played["value"] < row["value"] else None,
    }
