"""The Parquet format of a corpus, with the functions that write and read it.

A file has one row for each game. The parts that a corpus is assembled from have the same format, and so does
the output of `daydream ingest`. A file's metadata records its *raw inputs*, which are the hashes of the files
or the Lichess dumps that its games came from.
"""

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
        pa.field("moves", pa.list_(pa.string()), nullable=False),  # in UCI notation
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
        pa.field("random_plies", pa.int32()),  # the opening plies that no player chose
        pa.field("split", pa.string()),  # train or validation; null outside a tier's corpus
    ]
)
_GAMES_PER_ROW_GROUP = 4096
_RAW_INPUTS_KEY = "daydream.raw_inputs"


def write_games(out: Path, tables: Iterable[pa.Table], raw_inputs: Mapping[str, str]) -> int:
    """Write the games to one file, and return their number.

    `raw_inputs` is read after the last table, so the code that yields the tables may still be filling it in.
    """
    game_count = 0
    with atomic(out) as scratch, scratch.open("wb") as handle:
        with pq.ParquetWriter(handle, SCHEMA, compression="zstd", write_statistics=False) as writer:
            for row_group in _equal_row_groups(tables):
                writer.write_table(row_group)
                game_count += len(row_group)
            writer.add_key_value_metadata({_RAW_INPUTS_KEY: json.dumps(dict(raw_inputs), sort_keys=True)})
        handle.flush()
    return game_count


def _equal_row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Yield the games in groups of one size, so that a file's bytes do not depend on how they arrived."""
    pending = SCHEMA.empty_table()
    for table in tables:
        if len(table):
            pending = pa.concat_tables([pending, table])
        while len(pending) >= _GAMES_PER_ROW_GROUP:
            yield pending.slice(0, _GAMES_PER_ROW_GROUP).combine_chunks()
            pending = pending.slice(_GAMES_PER_ROW_GROUP)
    if len(pending):
        yield pending.combine_chunks()


def read_games(path: Path, split: Split, limit: int) -> list[tuple[list[str], int]]:
    """Return the first `limit` games of a split, each as its moves and its number of random opening plies."""
    games: list[tuple[list[str], int]] = []
    for batch in read_batches(path, split, ["moves", "random_plies"]):
        rows = batch.slice(0, limit - len(games)).to_pylist()
        games += [(row["moves"], row["random_plies"] or 0) for row in rows]
        if len(games) >= limit:
            break
    return games


def read_raw_inputs(path: Path) -> dict[str, str]:
    """Return the SHA-256 of each local file, or of the part of a dump that was read. Self-play has none."""
    with open_table(path) as file:
        metadata = file.metadata.metadata or {}
    return dict(json.loads(metadata.get(_RAW_INPUTS_KEY.encode(), b"{}")))


def read_batches(path: Path, split: Split, columns: list[str]) -> Iterator[pa.RecordBatch]:
    """Yield some columns of the training games or of the validation games, a few thousand rows at a time."""
    with open_table(path) as file:
        for batch in stream_columns(file, [*columns, "split"]):
            yield batch.filter(pc.equal(batch["split"], split))


def stream_games(path: Path) -> Iterator[pa.Table]:
    """Yield all of a file's games with all their columns, a few thousand at a time."""
    with open_table(path) as file:
        for batch in stream_columns(file, SCHEMA.names):
            yield pa.Table.from_batches([batch]).cast(SCHEMA)


def stream_columns(file: pq.ParquetFile, columns: list[str]) -> Iterator[pa.RecordBatch]:
    """Yield some columns of any Parquet file, a few thousand rows at a time."""
    # Asked for all row groups at once, pyarrow keeps in memory every one that it has read.
    for row_group in range(file.num_row_groups):
        yield from file.iter_batches(
            _GAMES_PER_ROW_GROUP, row_groups=[row_group], columns=columns, use_threads=False
        )
