"""A file of attempts: JSON Lines, CSV or Parquet. A row that cannot be read keeps its place."""

import csv
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from daydream._errors import DaydreamError
from daydream._files import read_text

NEEDED = ("moves", "attempt")
_SEPARATORS = ",;\t|"
_TITLE_LINES = 20  # that may stand above a header
_FORM = 'Give JSON Lines, CSV or Parquet, with "moves" and "attempt".'


class Row(NamedTuple):
    where: str  # "line 7"
    values: dict[str, Any]
    problem: str | None = None


class Recorded(NamedTuple):
    rows: list[Row]
    columns: dict[str, pa.Array | pa.ChunkedArray]  # all of the file's, to be passed on


def read_recorded(path: Path) -> Recorded:
    with path.open("rb") as file:
        is_parquet = file.read(4) == b"PAR1"
    if is_parquet:
        return _from_parquet(path)
    text = read_text(path)
    lines = [f"{line}\n" for line in text.replace("\r\n", "\n").replace("\r", "\n").split("\n")]
    if header := _header(lines):
        rows = list(_from_csv(lines, *header))
    else:
        rows = _from_json_list(text) or list(_from_json_lines(lines))
    names = list(dict.fromkeys(name for row in rows for name in row.values))
    if header and not rows:
        raise DaydreamError(f"{path} has a header and no rows. Give a file with attempts in it.")
    _require(path, names)
    return Recorded(rows, {name: _column([row.values.get(name) for row in rows]) for name in names})


def _name(written: str) -> str:
    plain = written.strip().lower()
    return plain if plain in NEEDED else written


def _require(path: Path, names: list[str]) -> None:
    if not names:
        raise DaydreamError(f"{path} has no rows of JSON, and no header that names both columns. {_FORM}")
    for name in NEEDED:
        if name not in names:
            raise DaydreamError(f'{path} has no "{name}", only {", ".join(names[:12])}. Rename one. {_FORM}')


def _from_parquet(path: Path) -> Recorded:
    try:
        table = pq.read_table(path)
    except pa.ArrowInvalid:
        raise DaydreamError(f"{path} is Parquet that is cut short or damaged. Write it again.") from None
    columns = dict(zip(map(_name, table.column_names), table.columns, strict=True))
    _require(path, list(columns))
    listed = pa.table({name: columns[name] for name in NEEDED}).to_pylist()
    return Recorded([Row(f"row {number}", values) for number, values in enumerate(listed, 1)], columns)


def _from_json_list(text: str) -> list[Row]:
    try:
        listed = json.loads(text) if text.lstrip().startswith("[") else []
    except (ValueError, RecursionError):
        return []
    return [_object(f"item {number}", value) for number, value in enumerate(listed, 1)]


def _from_json_lines(lines: Iterable[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield _object(f"line {number}", json.loads(line.lstrip("\ufeff")))  # joined files keep theirs
            except (ValueError, RecursionError):
                yield Row(f"line {number}", {}, "it is not JSON")


def _object(where: str, value: Any) -> Row:
    if not isinstance(value, dict):
        return Row(where, {}, "it is no JSON object")
    return Row(where, {_name(name): each for name, each in value.items()})


def _header(lines: list[str]) -> tuple[int, str, list[str]] | None:
    """Its line, the separator and the names."""
    for at, line in enumerate(lines[:_TITLE_LINES]):
        for separator in _SEPARATORS if len(line) < csv.field_size_limit() and "{" not in line else "":
            names = [
                _name(name) for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            ]
            if set(NEEDED) <= set(names):
                return at, separator, names
    return None


def _from_csv(lines: list[str], at: int, separator: str, names: list[str]) -> Iterator[Row]:
    at += 1
    while at < len(lines):
        where = f"line {at + 1}"
        rest = (lines[index] for index in range(at, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error:  # read on from the next line, or an open quote would swallow the file
            yield Row(where, {}, "a quote in it is not closed")
            at += 1
            continue
        at += reader.line_num
        if any(cell.strip() for cell in cells) and list(map(_name, cells)) != names:
            values = {name: cell for name, cell in zip(names, cells, strict=False) if name}
            surplus = any(cell.strip() for cell in cells[len(names) :])
            yield Row(
                where, values, f"it has {len(cells)} cells, and the header {len(names)}" if surplus else None
            )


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


def writable(text: str) -> str:
    """JSON allows a lone surrogate, and UTF-8 does not."""
    return text.encode(errors="replace").decode()
