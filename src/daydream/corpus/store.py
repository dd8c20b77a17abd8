"""Streaming games to and from Parquet, with the hashes of the raw input that they came from."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from daydream._files import atomic
from daydream._tables import open_table
from daydream.corpus.schema import SCHEMA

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
