"""The corpus format: a row per game."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from daydream.util.files import atomic
from daydream.util.parquet import open_table, versioned

Split = Literal["train", "validation"]

SCHEMA = versioned(
    [
        pa.field("moves", pa.list_(pa.string()), nullable=False),
        pa.field("result", pa.string(), nullable=False),  # 1-0, 0-1, 1/2-1/2 or *
        pa.field("origin", pa.string(), nullable=False),  # selfplay, lichess:YYYY-MM or file:NAME
        pa.field("id", pa.string()),
        pa.field("white", pa.string()),
        pa.field("black", pa.string()),
        pa.field("white_elo", pa.int32()),
        pa.field("black_elo", pa.int32()),
        pa.field("date", pa.string()),  # as in PGN, where a part may be unknown: 2018.01.??
        pa.field("time_control", pa.string()),
        pa.field("termination", pa.string()),
        pa.field("random_plies", pa.int32()),  # opening plies that no player chose
        pa.field("split", pa.string()),  # train or validation; null outside a tier's corpus
    ]
)


def batches(path: Path, split: Split, columns: list[str]) -> Iterator[pa.RecordBatch]:
    """One side of the split, a little at a time."""
    with open_table(path) as file:
        for group in range(file.num_row_groups):
            for batch in file.iter_batches(
                4096, row_groups=[group], columns=[*columns, "split"], use_threads=False
            ):
                yield batch.filter(pc.equal(batch["split"], split))


def read_games(path: Path, split: Split, limit: int) -> list[tuple[list[str], int]]:
    """The first games of one side of the split: their moves, and how many of those were random."""
    games: list[tuple[list[str], int]] = []
    for batch in batches(path, split, ["moves", "random_plies"]):
        rows = batch.slice(0, limit - len(games)).to_pylist()
        games += [(row["moves"], row["random_plies"] or 0) for row in rows]
        if len(games) >= limit:
            break
    return games


GROUP = 4096
_RAW_INPUTS = "daydream.raw_inputs"


def write_games(out: Path, tables: Iterable[pa.Table], hashes: Mapping[str, str]) -> int:
    """Write the games and return their number. `hashes` is read last, so `tables` may fill it in."""
    count = 0
    with atomic(out) as scratch, scratch.open("wb") as handle:
        with pq.ParquetWriter(handle, SCHEMA, compression="zstd", write_statistics=False) as writer:
            for group in _regroup(tables):
                writer.write_table(group)
                count += len(group)
            writer.add_key_value_metadata({_RAW_INPUTS: json.dumps(dict(hashes), sort_keys=True)})
        handle.flush()
    return count


def stream_games(path: Path) -> Iterator[pa.Table]:
    with open_table(path) as file:
        for batch in stream_rows(file, SCHEMA.names):
            yield batch.cast(SCHEMA)


def stream_rows(file: pq.ParquetFile, columns: list[str]) -> Iterator[pa.Table]:
    # Asked for all row groups at once, pyarrow keeps every one that it has read.
    for group in range(file.num_row_groups):
        for batch in file.iter_batches(GROUP, row_groups=[group], columns=columns, use_threads=False):
            yield pa.Table.from_batches([batch])


def raw_inputs(corpus: Path) -> dict[str, str]:
    """The SHA-256 of each local file, or of the part of a dump that was used. Empty for self-play."""
    with open_table(corpus) as file:
        return dict(json.loads((file.metadata.metadata or {}).get(_RAW_INPUTS.encode(), b"{}")))


def _regroup(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Equal, contiguous groups, so that the file's bytes do not depend on how the games arrived."""
    waiting = SCHEMA.empty_table()
    for table in tables:
        if len(table):
            waiting = pa.concat_tables([waiting, table])
        while len(waiting) >= GROUP:
            yield waiting.slice(0, GROUP).combine_chunks()
            waiting = waiting.slice(GROUP)
    if len(waiting):
        yield waiting.combine_chunks()
