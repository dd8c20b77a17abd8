"""Parquet files with a declared schema and a format version."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from daydream.util.errors import DaydreamError
from daydream.util.files import atomic, check_format

FORMAT_KEY = b"daydream.format"


def versioned(fields: Iterable[Any], version: int = 1) -> pa.Schema:
    return pa.schema(fields, metadata={FORMAT_KEY: str(version).encode()})


def write_rows(path: Path, rows: list[dict[str, Any]], schema: pa.Schema) -> None:
    with atomic(path) as scratch:
        pq.write_table(pa.Table.from_pylist(rows, schema=schema), scratch, compression="zstd")


def open_table(path: Path, version: int = 1) -> pq.ParquetFile:
    try:
        file = pq.ParquetFile(path)
    except pa.ArrowInvalid:
        raise DaydreamError(f"{path} is cut short or is not Parquet. Delete it and make it again.") from None
    check_format(path, int((file.schema_arrow.metadata or {}).get(FORMAT_KEY, version)), version)
    return file


def read_rows(path: Path, version: int = 1) -> list[dict[str, Any]]:
    return open_table(path, version).read().to_pylist()
