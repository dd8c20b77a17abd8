"""How an analysis is stored: a row for each turn, with the value of every legal move at every depth."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from daydream.util.errors import DaydreamError
from daydream.util.files import atomic, read_json
from daydream.util.parquet import open_table, versioned

AnalysisRow = dict[str, Any]  # It has the columns of `SCHEMA`.
_METHOD_KEY = b"daydream.method"

# Values are centipawns for the side to move.
SCHEMA = versioned(
    [
        ("game", pa.int32()),
        ("ply", pa.int32()),
        ("fen", pa.string()),
        ("played", pa.string()),
        ("repeats", pa.int32()),  # how often the game has been in this position before
        ("value", pa.int32()),  # the best move's final value
        ("options", pa.int32()),  # the length of the lists below, or 0 if the turn cannot be eligible
        ("rank", pa.int32()),  # the played move's index in them
        ("moves", pa.list_(pa.string())),  # best first
        ("values", pa.list_(pa.list_(pa.int32()))),  # by move, then by depth from 1; the last is final
        ("checked_loss", pa.int32()),  # what the played move loses; null if the method does not check it
    ]
)


class AnalysisMethod(NamedTuple):
    """What an analysis was made with. A calibration holds for one method alone."""

    engine: str
    depth: int  # Every legal move is searched to this depth.
    nodes: int | None = None  # The budget of the search for the best move. See `fixed_depth` for None.

    @property
    def values_per_move(self) -> int:
        """A move has a value at each depth, and one more if there is a search for the best move."""
        return self.depth if self.nodes is None else self.depth + 1

    @classmethod
    def of_calibration(cls, path: Path) -> "AnalysisMethod":
        """Read only a calibration's method, so that a change to the calibration's code reruns no analysis."""
        content = read_json(path)
        if not content.keys() >= {"engine", "depth"}:
            raise DaydreamError(
                f"{path} is not a calibration. Give a file like results/calibration/calibration.json."
            )
        return cls(content["engine"], content["depth"], content.get("nodes"))

    def __str__(self) -> str:
        if self.nodes is None:
            return f"{self.engine} at depth {self.depth}"
        return f"{self.engine} on {self.nodes:,} nodes, with every move to depth {self.depth}"

    def require(self, found: "AnalysisMethod", what: object, advice: str) -> None:
        """Raise DaydreamError unless `found` is this method.

        The message begins with `what`, and ends with `advice`.
        """
        if found != self:
            raise DaydreamError(f"{what}: this is {found}, but the calibration holds for {self}. {advice}")


def turn_row(turn: AnalysisRow, values: dict[str, list[int]]) -> AnalysisRow:
    """Make a row. `turn` has the columns up to "repeats", and `values` has the best move first."""
    moves = list(values)
    return turn | {
        "value": values[moves[0]][-1],
        "options": len(moves),
        "rank": moves.index(turn["played"]),
        "moves": moves,
        "values": list(values.values()),
    }


def untabled_row(turn: AnalysisRow, value: int) -> AnalysisRow:
    """Make the row of a turn that is not eligible, and whose moves were therefore not valued."""
    return turn | {"value": value, "options": 0, "rank": 0, "moves": [], "values": []}


def played_loss(row: AnalysisRow) -> int:
    """Return the centipawns that an eligible turn's played move loses: by its check, or else by the table."""
    checked = row.get("checked_loss")
    return row["value"] - row["values"][row["rank"]][-1] if checked is None else checked


def as_table(rows: list[AnalysisRow]) -> pa.Table:
    return pa.Table.from_pylist(rows, schema=SCHEMA)


def write_analysis(path: Path, rows: list[AnalysisRow], method: AnalysisMethod) -> None:
    table = as_table(rows).replace_schema_metadata(SCHEMA.metadata | {_METHOD_KEY: json.dumps(method)})
    with atomic(path) as scratch:
        pq.write_table(table, scratch, compression="zstd")


def method_of(path: Path) -> AnalysisMethod:
    with open_table(path) as file:
        if _METHOD_KEY not in (metadata := file.schema_arrow.metadata or {}):
            raise DaydreamError(f"{path} is not an analysis. Delete it and make it again.")
        return AnalysisMethod(*json.loads(metadata[_METHOD_KEY]))


def read_analysis(paths: Sequence[Path], method: AnalysisMethod) -> pa.Table:
    """Read shards as one table, in order of game and ply. A shard that another method made is refused."""
    tables = []
    for path in paths:
        method.require(method_of(path), path, "Delete the file, to have its games analysed again.")
        with open_table(path) as file:
            tables.append(file.read(use_threads=False))
    # A shard of an earlier release has no column "checked_loss", and gets one of nulls here.
    whole = pa.concat_tables([SCHEMA.empty_table(), *tables], promote_options="default")
    return whole.sort_by([("game", "ascending"), ("ply", "ascending")])
