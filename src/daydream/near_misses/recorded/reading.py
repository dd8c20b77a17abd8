"""A file of attempts, in any form of table that games are imported from. A bad row keeps its place."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from daydream.corpus.sources import is_parquet, texts_in
from daydream.corpus.tables.csv import Header, possible_headers
from daydream.util.errors import DaydreamError
from daydream.util.text import printable, writable

_READ = ("attempt", "moves", "fen")
_FORM = 'Give JSON Lines, CSV, Parquet or .xlsx, with "attempt", and "moves" or "fen".'


class Row(NamedTuple):
    where: str  # "line 7"
    values: dict[str, Any]
    problem: str | None = None


class Recorded(NamedTuple):
    rows: list[Row]
    columns: dict[str, pa.Array | pa.ChunkedArray]  # all of the file's, to be passed on


def read_recorded(path: Path, encoding: str | None = None) -> Recorded:
    if is_parquet(path):
        return _from_parquet(path)
    rows = list(_rows(path, encoding))
    if not rows:
        raise DaydreamError(f"{path} has no rows. Give a file with attempts in it.")
    names = list(dict.fromkeys(name for row in rows for name in row.values))
    if names:  # If no row could be read, the first row's problem tells more.
        _require_columns(path, names)
    return Recorded(rows, {name: _column([row.values.get(name) for row in rows]) for name in names})


def _rows(path: Path, encoding: str | None) -> Iterator[Row]:
    for text in texts_in(path, encoding, lambda cell: _name(cell) == "attempt"):
        rows = text.rows(_find_header)
        if rows is None:
            raise DaydreamError(
                f"{text.name} has no rows of JSON, and no header that names the columns. {_FORM}"
            )
        part = text.name.removeprefix(str(path)).lstrip("/, ")  # It is a sheet, or a member of an archive.
        for row in rows:
            values = {_name(name): value for name, value in row.cells.items() if name}
            yield Row(f"{part}, line {row.line}".lstrip(", "), values, row.fault or None)


def _find_header(head: str) -> Header | None:
    return next(
        (header for header in possible_headers(head) if _suffice(list(map(_name, header.names)))), None
    )


def _name(written: str) -> str:
    plain = written.strip().lower()
    return plain if plain in _READ else written


def _suffice(names: list[str]) -> bool:
    return "attempt" in names and ("moves" in names or "fen" in names)


def _require_columns(path: Path, names: list[str]) -> None:
    if not _suffice(names):
        missing = '"moves" or "fen"' if "attempt" in names else '"attempt"'
        raise DaydreamError(
            f"{path} has no {missing}, only {printable(', '.join(names[:12]))}. Rename one. {_FORM}"
        )


def _from_parquet(path: Path) -> Recorded:
    try:
        table = pq.read_table(path)
    except pa.ArrowInvalid:
        raise DaydreamError(f"{path} is Parquet that is cut short or damaged. Write it again.") from None
    columns = dict(zip(map(_name, table.column_names), table.columns, strict=True))
    _require_columns(path, list(columns))
    listed = pa.table({name: columns[name] for name in _READ if name in columns}).to_pylist()
    return Recorded([Row(f"row {number}", values) for number, values in enumerate(listed, 1)], columns)


def _column(values: list[Any]) -> pa.Array:
    """Values of mixed kinds become text."""
    kinds = {type(value) for value in values} - {type(None)}
    try:
        if kinds <= {int, float} or (len(kinds) == 1 and dict not in kinds):
            return pa.array(values)
    except (pa.ArrowException, OverflowError, UnicodeError):
        pass
    texts = (value if value is None or isinstance(value, str) else json.dumps(value) for value in values)
    return pa.array([text and writable(text) for text in texts], pa.string())
