"""Reads and writes Parquet files that have a declared schema and carry a format version."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from daydream.util.errors import DaydreamError
from daydream.util.files import atomic, check_format

FORMAT_KEY = b"daydream.format"  # The key of the format version in a schema's metadata.


def versioned(fields: Iterable[Any], version: int = 1) -> pa.Schema:
    """Return a schema that has these fields, and the format version in its metadata."""
    return pa.schema(fields, metadata={FORMAT_KEY: str(version).encode()})


def write_rows(path: Path, rows: Sequence[Mapping[str, Any]], schema: pa.Schema) -> None:
    """Write a table atomically. A column that a row lacks is null, and a key that is no column is ignored."""
    with atomic(path) as scratch:
        pq.write_table(pa.Table.from_pylist(rows, schema=schema), scratch, compression="zstd")


def open_table(path: Path, version: int = 1) -> pq.ParquetFile:
    """Open a Parquet file without reading its rows.

    `version` is the newest format that the caller understands. A newer or damaged file raises DaydreamError.
    A file that carries no version is accepted.
    """
    try:
        file = pq.ParquetFile(path)
    except pa.ArrowInvalid:
        raise DaydreamError(f"{path} is cut short or is not Parquet. Delete it and make it again.") from None
    metadata = file.schema_arrow.metadata or {}
    check_format(path, int(metadata.get(FORMAT_KEY, version)), version)
    return file


def read_rows(path: Path, version: int = 1) -> list[dict[str, Any]]:
    """Read a whole table, as a dict for each row. `version` is the newest format that the caller knows."""
    return open_table(path, version).read().to_pylist()
