"""The turns that a rating leaves out: book moves, long games, repetitions and decided positions."""

from collections.abc import Mapping
from typing import Any

FIRST_MOVE, LAST_MOVE = 9, 60
PLIES = range(2 * (FIRST_MOVE - 1), 2 * LAST_MOVE)
DECIDED = 300  # centipawns


def is_eligible(turn: Mapping[str, Any]) -> bool:
    """For a row of an analysis. A turn with one legal move says nothing about who played it."""
    return (
        turn["ply"] in PLIES and not turn["repeats"] and abs(turn["value"]) <= DECIDED and turn["options"] > 1
    )
