"""Reads CSV, and its relatives that are separated by semicolons, tabs or bars.

A file may have a title above its header, or no header at all. So the header and the separator are first
guessed from the file's *head*, which is its first hundred kilobytes or so.
"""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from daydream.corpus.tables.columns import (
    KNOWN_COLUMNS,
    MOVE_COLUMNS,
    is_movetext,
    may_be_moves,
    normalize_name,
)
from daydream.corpus.tables.rows import TableRow

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # Text does not hold this control character, so it makes each line one cell.
_MAX_HEADER_LINE = 20
_MAX_SAMPLE_ROWS = 30
_LINE_WITH_LATER_MOVE_NUMBER = re.compile(r"^\s*(?!1\.)\d+\.", re.MULTILINE)


class Header(NamedTuple):
    """Where a table's rows start, how their cells are separated, and what their columns are called."""

    lines_above_rows: int
    separator: str
    names: list[str]


class _CsvRecord(NamedTuple):
    """The cells of one record, or else the fault that kept them from being read. It may span many lines."""

    first_line: int
    cells: list[str]
    fault: str = ""


def possible_headers(head: str) -> list[Header]:
    """Return every way to take one of a text's first lines for a header, with each separator that it has."""
    headers = []
    for number, line in enumerate(islice(_split_lines([head]), _MAX_HEADER_LINE), 1):
        separators = [separator for separator in _SEPARATORS if separator in line] or [_NO_SEPARATOR]
        for separator in separators:
            for cells in _sample_rows([line], separator):  # A blank or broken line gives no row.
                headers.append(Header(number, separator, [cell.strip() for cell in cells]))
    return headers


def find_games_header(head: str) -> Header | None:
    """Return the header of the table of games that starts with `head`, or None if the text is no table."""
    lines = list(_split_lines([head]))
    candidates = possible_headers(head)
    best_first = sorted(candidates, key=lambda header: (-_count_known_names(header), -len(header.names)))
    for header in best_first:
        if _names_a_move_column(header, lines):
            return header
    for header in best_first:
        if not any(map(is_movetext, header.names)) and _find_game_column(header, lines) is not None:
            return header

    # The table may have no header, so that the candidate is really its first row.
    for first_row in candidates:
        names = [f"column {number}" for number in range(1, len(first_row.names) + 1)]
        header = Header(first_row.lines_above_rows - 1, first_row.separator, names)
        # If the games are in the first column, the text is as well read as a move list.
        # If the first cell is empty, the line is a transcript, such as ";1.e4 e5".
        if _find_game_column(header, lines) not in (None, 0) and first_row.names[0]:
            return header

    # A table that holds no games is accepted too, so that the error can name its columns.
    if best_first and _count_known_names(best_first[0]) > 1 and not any(map(is_movetext, lines)):
        return best_first[0]
    return None


def _count_known_names(header: Header) -> int:
    return sum(normalize_name(name) in KNOWN_COLUMNS for name in header.names)


def _names_a_move_column(header: Header, lines: list[str]) -> bool:
    """Return whether the header has a name such as "moves", above cells that may be moves."""
    columns = [index for index, name in enumerate(header.names) if normalize_name(name) in MOVE_COLUMNS]
    if not columns:
        return False
    lines_below = lines[header.lines_above_rows :]
    has_one_column = len(header.names) == 1
    # A lone word such as "Moves" may also be the title of a PGN file.
    if has_one_column and _looks_like_pgn("".join(lines_below).lstrip()):
        return False
    min_cells = 1 if has_one_column else max(2, max(columns) + 1)
    rows = [row for row in _sample_rows(lines_below, header.separator) if len(row) >= min_cells]
    return any(may_be_moves(row[column]) for row in rows for column in columns)


def _looks_like_pgn(text: str) -> bool:
    """Return whether a text has tags, or games that run over several lines, and is not a quoted cell."""
    if text.startswith('"'):
        return False
    return text.startswith("[") or bool(_LINE_WITH_LATER_MOVE_NUMBER.search(text))


def _find_game_column(header: Header, lines: list[str]) -> int | None:
    """Return the index of the only column that holds games, or None.

    The first row, and most of those that are sampled, must be as wide as the header and have a game there.
    """
    width = len(header.names)
    rows = _sample_rows(lines[header.lines_above_rows :], header.separator)
    full_rows = [row for row in rows if len(row) == width]
    if width < 2 or not rows or len(rows[0]) != width or len(full_rows) <= len(rows) / 2:
        return None
    game_columns = []
    for column in range(width):
        game_count = sum(is_movetext(row[column]) for row in full_rows)
        if game_count > len(full_rows) / 2:
            game_columns.append(column)
    if len(game_columns) == 1 and is_movetext(rows[0][game_columns[0]]):
        return game_columns[0]
    return None


def _sample_rows(lines: Iterable[str], separator: str) -> list[list[str]]:
    """Return the first rows that are not blank, up to any that cannot be read."""
    filled_rows = (row for row in _csv_reader(lines, separator) if "".join(row).strip())
    sample = []
    with suppress(csv.Error):
        for row in islice(filled_rows, _MAX_SAMPLE_ROWS):
            sample.append(row)
    return sample


def read_csv_rows(blocks: Iterable[str], header: Header) -> Iterator[TableRow]:
    """Yield the rows below the header of a text. Blank rows and repeats of the header are skipped."""
    names = header.names
    last_column = len(names) - 1
    moves_come_last = normalize_name(names[last_column]) in MOVE_COLUMNS
    header_text = normalize_name("".join(names))
    lines = islice(_split_lines(blocks), header.lines_above_rows, None)
    for line, cells, fault in _read_records(lines, header):
        if fault:
            yield TableRow(line, {}, fault)
            continue
        # Where no column follows the moves, they may be unquoted and have the separator between them.
        has_extra_cells = len(cells) > len(names)
        if moves_come_last and has_extra_cells and all(map(may_be_moves, cells[last_column:][:2])):
            cells[last_column:] = [" ".join(cells[last_column:])]
        row_text = "".join(cells).strip()
        if any(map(str.strip, cells[len(names) :])):
            yield TableRow(line, {}, f"it has {len(cells)} cells, and the header {len(names)}")
        elif row_text and normalize_name(row_text) != header_text:
            yield TableRow(line, dict(zip(names, cells, strict=False)))


def _read_records(lines: Iterator[str], header: Header) -> Iterator[_CsvRecord]:
    """Yield the records in the lines below a header. After a broken record, reading goes on with the next."""
    lines_to_reread: deque[str] = deque()
    record_lines: list[str] = []  # the lines that the reader has taken for the current record

    def feed_lines() -> Iterator[str]:
        while True:
            line = lines_to_reread.popleft() if lines_to_reread else next(lines, "")
            if not line:
                return
            record_lines.append(line)
            yield line

    reader = _csv_reader(feed_lines(), header.separator)
    first_line = header.lines_above_rows + 1
    while True:
        try:
            yield _CsvRecord(first_line, next(reader))
        except StopIteration:
            return
        except csv.Error as error:
            # If the second line looks like a row, a quote was left open, and has swallowed the rows after it.
            if len(record_lines) > 1 and _looks_like_row(record_lines[1], header):
                lines_to_reread.extendleft(reversed(record_lines[1:]))
                del record_lines[1:]
            last_line = first_line + len(record_lines) - 1
            fault = f"it cannot be read, up to line {last_line:,} ({error}). Check its quotes"
            yield _CsvRecord(first_line, [], fault)
            reader = _csv_reader(feed_lines(), header.separator)
        first_line += len(record_lines)
        record_lines.clear()


def _looks_like_row(line: str, header: Header) -> bool:
    separators_per_row = len(header.names) - 1
    return 0 < separators_per_row <= line.count(header.separator)


def _split_lines(blocks: Iterable[str]) -> Iterator[str]:
    """Yield the lines of a text that comes in blocks, each with its newline."""
    unfinished = ""
    for block in blocks:
        *finished, unfinished = (unfinished + block).split("\n")
        for line in finished:
            yield line + "\n"
    if unfinished:
        yield unfinished


def _csv_reader(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
