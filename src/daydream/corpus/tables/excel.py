"""Excel workbooks. Each sheet is handed on as CSV, so that it is read as any other table is."""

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

_ROWS_LOOKED_AT = 50
_ROWS_A_BLOCK = 4096


def is_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except zipfile.BadZipFile:
        return False


def sheets(path: Path, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, Iterator[bytes]]]:
    """The name and UTF-8 blocks of each sheet that has a wanted cell near its top, or else of the first."""
    import openpyxl  # It is slow to load, and most files are not workbooks.

    with path.open("rb") as handle:
        with _blaming(path):
            workbook = openpyxl.load_workbook(handle, read_only=True, data_only=True)
        with closing(workbook):
            with _blaming(path):
                wanted = [sheet for sheet in workbook.worksheets if _has_cell(sheet, is_wanted)]
            for sheet in wanted or workbook.worksheets[:1]:
                yield f'{path}, sheet "{printable(sheet.title)}"', _as_csv(sheet, path)


def _has_cell(sheet: Any, is_wanted: Callable[[str], bool]) -> bool:
    return any(is_wanted(cell) for row in islice(_rows(sheet), _ROWS_LOOKED_AT) for cell in row)


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs state a size that leaves rows out.
    for row in sheet.iter_rows(values_only=True):
        yield ["" if value is None else str(value) for value in row]


def _as_csv(sheet: Any, path: Path) -> Iterator[bytes]:
    rows = _rows(sheet)
    width = 0
    while True:
        with _blaming(path):
            block = list(islice(rows, _ROWS_A_BLOCK))
        if not block:
            return
        # A workbook stores no empty cells at the end of a row, where its CSV would have them.
        width = max(width, *map(len, block))
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(row + [""] * (width - len(row)) for row in block)
        yield text.getvalue().encode()


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # They tell of styles and features that are not read.
            yield
    except Exception as error:  # openpyxl lets the errors of zipfile and of its XML parser through.
        raise DaydreamError(
            f"{path} is a workbook that cannot be read ({printable(str(error))[:100]}). "
            "Save it again, or as CSV."
        ) from None
