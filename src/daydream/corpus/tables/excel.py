"""Reads Excel workbooks. Each sheet is turned into CSV, so that it is then read as any other table is."""

import csv
import io
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from daydream.util.errors import DaydreamError
from daydream.util.text import printable

Worksheet = Any  # openpyxl is imported only when it is needed.

_MAX_ROWS_SEARCHED = 50
_ROWS_PER_BLOCK = 4096
_MAX_CHARACTERS_SHOWN = 100


def is_workbook(path: Path) -> bool:
    """Return whether a file is an .xlsx workbook, by its content."""
    try:
        with zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except zipfile.BadZipFile:
        return False


def read_sheets(path: Path, is_wanted_cell: Callable[[str], bool]) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Yield the name of each wanted sheet, with its rows as blocks of CSV in UTF-8.

    A sheet is wanted if it has a wanted cell near its top. If no sheet has one, the first sheet is yielded.
    """
    import openpyxl  # It is slow to load, and most files are not workbooks.

    with path.open("rb") as handle:
        with _reporting_damage(path):
            workbook = openpyxl.load_workbook(handle, read_only=True, data_only=True)
        with closing(workbook):
            with _reporting_damage(path):
                wanted = [sheet for sheet in workbook.worksheets if _has_cell_near_top(sheet, is_wanted_cell)]
            for sheet in wanted or workbook.worksheets[:1]:
                yield f'{path}, sheet "{printable(sheet.title)}"', _csv_blocks(sheet, path)


def _has_cell_near_top(sheet: Worksheet, is_wanted_cell: Callable[[str], bool]) -> bool:
    top_rows = islice(_rows_as_text(sheet), _MAX_ROWS_SEARCHED)
    return any(is_wanted_cell(cell) for row in top_rows for cell in row)


def _rows_as_text(sheet: Worksheet) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs state a size that leaves rows out.
    for row in sheet.iter_rows(values_only=True):
        yield ["" if value is None else str(value) for value in row]


def _csv_blocks(sheet: Worksheet, path: Path) -> Iterator[bytes]:
    rows = _rows_as_text(sheet)
    width = 0
    while True:
        with _reporting_damage(path):
            block = list(islice(rows, _ROWS_PER_BLOCK))
        if not block:
            return
        # A workbook stores no empty cells at the end of a row, where its CSV would have them.
        width = max(width, *map(len, block))
        padded_rows = (row + [""] * (width - len(row)) for row in block)
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(padded_rows)
        yield text.getvalue().encode()


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    """Turn any error of openpyxl into one that names the workbook, and silence openpyxl's warnings."""
    try:
        with warnings.catch_warnings(action="ignore"):  # They tell of styles and features that are not read.
            yield
    except Exception as error:  # openpyxl lets the errors of zipfile and of its XML parser through.
        cause = printable(str(error))[:_MAX_CHARACTERS_SHOWN]
        raise DaydreamError(
            f"{path} is a workbook that cannot be read ({cause}). Save it again, or as CSV."
        ) from None
