"""Tables in text: CSV, and its relatives with semicolons, tabs or bars."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from daydream.corpus.tables.columns import KNOWN, MOVES, is_movetext, may_be_moves, plain

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_TITLE_LINES, _SAMPLE_ROWS = 20, 30
_LATER_MOVE = re.compile(r"^\s*(?!1\.)\d+\.", re.MULTILINE)


class Row(NamedTuple):
    line: int
    cells: Mapping[str, Any]  # They are text, unless the row is `nested`.
    fault: str = ""  # Why it could not be read.
    nested: bool = False  # Whether it is a JSON object, whose values are as they were.
    is_stray: bool = False  # Whether it is a line between JSON objects that is not one of them.


class Header(NamedTuple):
    lines: int  # above the first row
    separator: str
    names: list[str]


def possible_headers(head: str) -> list[Header]:
    """Each of the first lines, split by each separator that it holds."""
    return [
        Header(at + 1, separator, [name.strip() for name in names])
        for at, line in enumerate(islice(lines_of([head]), _TITLE_LINES))
        for separator in [mark for mark in _SEPARATORS if mark in line] or [_NO_SEPARATOR]
        for names in _sample([line], separator)
    ]


def find_header(head: str) -> Header | None:
    """None unless the text that starts with `head` is a table of games."""
    lines = list(lines_of([head]))
    options = possible_headers(head)
    best_first = sorted(options, key=lambda header: (-_known(header), -len(header.names)))
    for fits in (_names_its_moves, _stands_above_games):
        if header := next((header for header in best_first if fits(header, lines)), None):
            return header
    for header in options:
        # With no header, a table whose games come first is as well read as a move list.
        # A line that starts with its separator is a transcript: ";1.e4".
        bare = Header(
            header.lines - 1, header.separator, [f"column {n + 1}" for n in range(len(header.names))]
        )
        if _column_of_games(bare, lines) and header.names[0]:
            return bare
    # A table with no games in it, so that the message can name its columns.
    if best_first and _known(best_first[0]) > 1 and not any(map(is_movetext, lines)):
        return best_first[0]
    return None


def read_table(texts: Iterable[str], header: Header) -> Iterator[Row]:
    names = header.names
    # Moves may be parted by the separator, and unquoted, where no other column follows.
    open_ended = plain(names[-1]) in MOVES
    for line, cells in _records(islice(lines_of(texts), header.lines, None), header):
        if isinstance(cells, str):
            yield Row(line, {}, cells)
            continue
        if open_ended and len(cells) > len(names) and all(map(may_be_moves, cells[len(names) - 1 :][:2])):
            cells[len(names) - 1 :] = [" ".join(cells[len(names) - 1 :])]
        joined = "".join(cells).strip()
        if any(map(str.strip, cells[len(names) :])):
            yield Row(line, {}, f"it has {len(cells)} cells, and the header {len(names)}")
        elif joined and plain(joined) != plain("".join(names)):
            yield Row(line, dict(zip(names, cells, strict=False)))


def _records(lines: Iterator[str], header: Header) -> Iterator[tuple[int, list[str] | str]]:
    """Each record's first line, with its cells or else with why it cannot be read."""
    again: deque[str] = deque()  # Lines that are to be read once more.
    taken: list[str] = []  # The lines of the record that is being read.

    def supply() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line

    reader = _reader(supply(), header.separator)
    number = header.lines + 1
    while True:
        try:
            yield number, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            # If the next line looks like a row, a quote was left open, and has swallowed the rows after it.
            if len(taken) > 1 and 0 < len(header.names) - 1 <= taken[1].count(header.separator):
                again.extendleft(reversed(taken[1:]))
                del taken[1:]
            last = number + len(taken) - 1
            yield number, f"it cannot be read, up to line {last:,} ({error}). Check its quotes"
            reader = _reader(supply(), header.separator)
        number += len(taken)
        taken.clear()


def lines_of(texts: Iterable[str]) -> Iterator[str]:
    rest = ""
    for text in texts:
        *whole, rest = (rest + text).split("\n")
        yield from (line + "\n" for line in whole)
    if rest:
        yield rest


def _reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _sample(lines: Iterable[str], separator: str) -> list[list[str]]:
    """The first rows that are not blank, up to any that cannot be read."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(islice((row for row in _reader(lines, separator) if "".join(row).strip()), _SAMPLE_ROWS))
    return rows


def _known(header: Header) -> int:
    return sum(plain(name) in KNOWN for name in header.names)


def _names_its_moves(header: Header, lines: list[str]) -> bool:
    columns = [at for at, name in enumerate(header.names) if plain(name) in MOVES]
    below = lines[header.lines :]
    if not columns:
        return False
    if len(header.names) == 1:
        # The word may as well be the title of a PGN file, whose games run over several lines.
        text = "".join(below).lstrip()
        if not text.startswith('"') and (_LATER_MOVE.search(text) or text.startswith("[")):
            return False
    rows = _sample(below, header.separator)
    full = [row for row in rows if len(row) > max(columns) and (len(row) > 1 or len(header.names) == 1)]
    return any(may_be_moves(row[at]) for row in full for at in columns)


def _stands_above_games(header: Header, lines: list[str]) -> bool:
    return not any(map(is_movetext, header.names)) and _column_of_games(header, lines) is not None


def _column_of_games(header: Header, lines: list[str]) -> int | None:
    """The one column that holds games, if the rows are as wide as the header from the first on."""
    width, rows = len(header.names), _sample(lines[header.lines :], header.separator)
    fitting = [row for row in rows if len(row) == width]
    if width < 2 or not rows or len(rows[0]) != width or 2 * len(fitting) <= len(rows):
        return None
    columns = [at for at in range(width) if 2 * sum(is_movetext(row[at]) for row in fitting) > len(fitting)]
    return columns[0] if len(columns) == 1 and is_movetext(rows[0][columns[0]]) else None
