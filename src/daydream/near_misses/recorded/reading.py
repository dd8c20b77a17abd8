"""Reads a file of attempts, which may be any kind of table that games can be imported from.

A row that cannot be read keeps its place, so that the verdicts line up with the user's file.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from daydream.corpus.sources import is_parquet, texts_in
from daydream.corpus.tables.csv import Header, possible_headers
from daydream.util.errors import DaydreamError
from daydream.util.text import printable, writable

RowValues = dict[
    str, Any
]  # A row's values by column name. The user's file decides both the names and the types.

KNOWN_COLUMNS = ("attempt", "moves", "fen")
_FORMAT_ADVICE = 'Give JSON Lines, CSV, Parquet or .xlsx, with "attempt", and "moves" or "fen".'
_MAX_LISTED_COLUMNS = 12  # An error message names this many.


class AttemptRow(NamedTuple):
    """One row of a file of attempts."""

    where: str  # The row's place in the file, for messages: "line 7".
    values: RowValues
    problem: str | None = None  # Why the row could not be read.


class AttemptTable(NamedTuple):
    """The content of a file of attempts."""

    rows: list[AttemptRow]
    columns: dict[str, pa.Array | pa.ChunkedArray]  # Every column of the file, to be copied to the output.


def read_recorded(path: Path, encoding: str | None = None) -> AttemptTable:
    """Read a file of attempts. Raise DaydreamError if it is not a table with the columns that are needed."""
    if is_parquet(path):
        return _read_parquet(path)
    rows = list(_read_text_rows(path, encoding))
    if not rows:
        raise DaydreamError(f"{path} has no rows. Give a file with attempts in it.")
    names = list(dict.fromkeys(name for row in rows for name in row.values))
    # There are no names if no row could be read. The first row's problem then makes a better message.
    if names:
        require_columns(str(path), names)
    columns = {}
    for name in names:
        columns[name] = _to_arrow_column([row.values.get(name) for row in rows])
    return AttemptTable(rows, columns)


def _read_parquet(path: Path) -> AttemptTable:
    try:
        table = pq.read_table(path)
    except pa.ArrowInvalid:
        raise DaydreamError(f"{path} is Parquet that is cut short or damaged. Write it again.") from None
    names = [normalise_name(name) for name in table.column_names]
    columns = dict(zip(names, table.columns, strict=True))
    require_columns(str(path), list(columns))
    known_columns = pa.table({name: columns[name] for name in KNOWN_COLUMNS if name in columns})
    rows = [AttemptRow(f"row {number}", cells) for number, cells in enumerate(known_columns.to_pylist(), 1)]
    return AttemptTable(rows, columns)


def _read_text_rows(path: Path, encoding: str | None) -> Iterator[AttemptRow]:
    """Yield the rows of a JSON or CSV file, of a workbook's sheets, or of an archive's members."""
    for text in texts_in(path, encoding, lambda cell: normalise_name(cell) == "attempt"):
        rows = text.rows(_find_header)
        if rows is None:
            raise DaydreamError(
                f"{text.name} has no rows of JSON, and no header that names the columns. {_FORMAT_ADVICE}"
            )
        sheet_or_member = text.name.removeprefix(str(path)).lstrip("/, ")
        prefix = f"{sheet_or_member}, " if sheet_or_member else ""
        for row in rows:
            cells = {normalise_name(name): value for name, value in row.cells.items() if name}
            yield AttemptRow(f"{prefix}line {row.line}", cells, row.fault or None)


def _find_header(start_of_file: str) -> Header | None:
    for header in possible_headers(start_of_file):
        if _has_required_columns([normalise_name(name) for name in header.names]):
            return header
    return None


def normalise_name(name: str) -> str:
    """Return "fen" for " FEN", and likewise for the other known columns. Other names stay as they are."""
    normalised = name.strip().lower()
    return normalised if normalised in KNOWN_COLUMNS else name


def _has_required_columns(names: list[str]) -> bool:
    return "attempt" in names and ("moves" in names or "fen" in names)


def require_columns(table: str, names: list[str], advice: str = _FORMAT_ADVICE) -> None:
    if not _has_required_columns(names):
        missing = '"moves" or "fen"' if "attempt" in names else '"attempt"'
        present = printable(", ".join(names[:_MAX_LISTED_COLUMNS]))
        raise DaydreamError(f"{table} has no {missing}, only {present or 'no columns'}. Rename one. {advice}")


def _to_arrow_column(values: list[Any]) -> pa.Array:
    """Keep the values' own type if they share one. Mixed values and JSON objects become text."""
    types = {type(value) for value in values if value is not None}
    are_numbers = types <= {int, float}
    if are_numbers or (len(types) == 1 and dict not in types):
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            return pa.array(values)
    return pa.array([_to_text(value) for value in values], pa.string())


def _to_text(value: Any) -> str | None:
    if value is None:
        return None
    return writable(value if isinstance(value, str) else json.dumps(value))
