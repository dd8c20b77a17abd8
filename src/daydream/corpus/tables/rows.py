"""The rows of a table, whichever format held them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

_ROWS_PER_GROUP = 4096

ColumnCells = Sequence[str]  # One column of some rows. An empty cell is "".


class TableRow(NamedTuple):
    """One row of CSV or one object of JSON, or else a record that could not be read."""

    line: int
    """The line of the file on which the row starts, counted from 1."""
    cells: Mapping[str, Any]
    """The values by column name. They are text, unless the row `is_json_object`."""
    fault: str = ""
    """Why the row could not be read. It is empty for a row that could."""
    is_json_object: bool = False
    """Whether `cells` is a JSON object as it was parsed, with values of any type."""
    is_stray_line: bool = False
    """Whether this is a line of other text between the objects of a JSON file."""


class RowGroup(NamedTuple):
    """Some thousands of rows, held as columns."""

    columns: Mapping[str, ColumnCells]
    """The cells of each column, by its name in the file."""
    locations: Sequence[str]
    """Where each row is in the file, such as "line 7"."""
    faults: Mapping[int, str] = {}
    """Why a row could not be read, by the row's index in the group."""


def group_rows(rows: Iterator[TableRow]) -> Iterator[RowGroup]:
    """Gather rows whose cells are text into groups. A group has every column that any of its rows has."""
    while group := list(islice(rows, _ROWS_PER_GROUP)):
        names = dict.fromkeys(name for row in group for name in row.cells)
        yield RowGroup(
            columns={name: _cells_of_column(group, name) for name in names},
            locations=[f"line {row.line:,}" for row in group],
            faults={index: row.fault for index, row in enumerate(group) if row.fault},
        )


def _cells_of_column(rows: list[TableRow], name: str) -> ColumnCells:
    return [row.cells.get(name, "").strip() for row in rows]
