"""Which turns count towards a rating. Those that do are called *eligible*.

A rating leaves out opening moves, the late moves of long games, repeated positions and decided positions.
"""

import pyarrow as pa

from daydream.rating.analysis.schema import AnalysisRow

FIRST_MOVE = 9
LAST_MOVE = 60
PLIES = range(2 * (FIRST_MOVE - 1), 2 * LAST_MOVE)
DECIDED = 300  # A position is decided if one side is ahead by more than so many centipawns.


def is_eligible(turn: AnalysisRow) -> bool:
    """Tell whether a turn counts. One with a single legal move says nothing about who played it."""
    is_undecided = abs(turn["value"]) <= DECIDED
    return turn["ply"] in PLIES and not turn["repeats"] and is_undecided and turn["options"] > 1


def eligible(analysis: pa.Table) -> pa.Table:
    """Return the eligible rows, with a column "previous" for the move before, where the analysis has it."""
    if "previous" in analysis.column_names:
        return analysis
    turns = analysis.select(["game", "ply", "played", "repeats", "value", "options"]).to_pylist()
    # Only turns that were searched in full are used. AIF holds no others, and must give the same rating.
    played = {(turn["game"], turn["ply"]): turn["played"] for turn in turns if turn["options"]}
    previous = pa.array([played.get((turn["game"], turn["ply"] - 1)) for turn in turns], pa.string())
    return analysis.append_column("previous", previous).filter(pa.array(map(is_eligible, turns), pa.bool_()))
