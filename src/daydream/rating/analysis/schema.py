"""The analysis format: a row per turn, with the value of every legal move at every depth."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from daydream.util.errors import DaydreamError
from daydream.util.files import atomic, read_json
from daydream.util.parquet import open_table, versioned

Row = dict[str, Any]
_METHOD = b"daydream.method"

# Values are centipawns for the side to move.
SCHEMA = versioned(
    [
        ("game", pa.int32()),
        ("ply", pa.int32()),
        ("fen", pa.string()),
        ("played", pa.string()),
        ("repeats", pa.int32()),  # how often the game has been in this position before
        ("value", pa.int32()),
        ("options", pa.int32()),  # the length of the lists below; 0 where a glance showed the game decided
        ("rank", pa.int32()),  # the played move's place in them
        ("moves", pa.list_(pa.string())),  # best first
        ("values", pa.list_(pa.list_(pa.int32()))),  # by move, then by depth from 1
    ]
)


class Method(NamedTuple):
    """What an analysis was made with. A calibration holds for one method alone."""

    engine: str
    depth: int

    @classmethod
    def of_calibration(cls, path: Path) -> "Method":
        """Without the rest of the calibration, whose code must not rerun an analysis."""
        content = read_json(path)
        if not content.keys() >= set(cls._fields):
            raise DaydreamError(
                f"{path} is not a calibration. Give a file like results/calibration/calibration.json."
            )
        return cls(content["engine"], content["depth"])

    def __str__(self) -> str:
        return f"{self.engine} at depth {self.depth}"

    def require(self, found: "Method", what: object, advice: str) -> None:
        if found != self:
            raise DaydreamError(f"{what}: this is {found}, but the calibration holds for {self}. {advice}")


def turn_row(place: Row, values: dict[str, list[int]]) -> Row:
    """`place` has the columns up to `repeats`, and `values` has the best move first."""
    moves = list(values)
    return place | {
        "value": values[moves[0]][-1],
        "options": len(moves),
        "rank": moves.index(place["played"]),
        "moves": moves,
        "values": list(values.values()),
    }


def as_table(rows: list[Row]) -> pa.Table:
    return pa.Table.from_pylist(rows, schema=SCHEMA)


def write_analysis(path: Path, rows: list[Row], method: Method) -> None:
    table = as_table(rows).replace_schema_metadata(SCHEMA.metadata | {_METHOD: json.dumps(method)})
    with atomic(path) as scratch:
        pq.write_table(table, scratch, compression="zstd")


def method_of(path: Path) -> Method:
    with open_table(path) as file:
        if _METHOD not in (metadata := file.schema_arrow.metadata or {}):
            raise DaydreamError(f"{path} is not an analysis. Delete it and make it again.")
        return Method(*json.loads(metadata[_METHOD]))


def read_analysis(paths: Sequence[Path], method: Method) -> pa.Table:
    """The shards' rows, by game and ply. A shard that was made in another way is refused."""
    tables = []
    for path in paths:
        method.require(method_of(path), path, "Delete the file, to have its games analysed again.")
        with open_table(path) as file:
            tables.append(file.read(use_threads=False).cast(SCHEMA))
    return pa.concat_tables(tables).sort_by([("game", "ascending"), ("ply", "ascending")])
