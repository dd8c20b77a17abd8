"""From the rows of a table to games, whichever format held them."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.corpus.batch import Batch, build_batch
from daydream.corpus.pgn.lexer import CELLS, Scan, scan
from daydream.corpus.pgn.tags import Tags, in_header
from daydream.corpus.schema import GROUP
from daydream.corpus.tables.columns import Cells, Columns
from daydream.corpus.tables.csv import Row
from daydream.corpus.tables.json import game_cells
from daydream.game.rules import Rules
from daydream.util.errors import DaydreamError
from daydream.util.text import printable

log = logging.getLogger(__name__)


class Rows(NamedTuple):
    table: Mapping[str, Cells]
    places: Sequence[str]  # "line 7"
    faults: Mapping[int, str] = {}


def game_rows(rows: Iterator[Row]) -> Iterator[Row]:
    """A row for each game, with every cell as text. One JSON object may hold many games."""
    for row in rows:
        if row.nested:
            yield from (Row(row.line, cells) for cells in game_cells(row.cells))
        elif not row.is_stray:
            yield row


def grouped(rows: Iterator[Row]) -> Iterator[Rows]:
    while group := list(islice(rows, GROUP)):
        names = dict.fromkeys(name for row in group for name in row.cells)
        yield Rows(
            {name: [row.cells.get(name, "").strip() for row in group] for name in names},
            [f"line {row.line:,}" for row in group],
            {index: row.fault for index, row in enumerate(group) if row.fault},
        )


class RowReader:
    """Reads one file's rows, a group at a time."""

    def __init__(self, name: str, origin: str, rules: Rules) -> None:
        self._name = name
        self._origin = origin
        self._rules = rules
        self._has_moves = False
        self._warned = False

    def read(self, rows: Rows) -> Iterator[tuple[Batch, np.ndarray]]:
        """Each batch, and the row that each of its games is from. A cell may hold several."""
        columns = self._columns(rows)
        # A "*" keeps a game for a row that is empty.
        cells = [_bytes(cell.replace(chr(CELLS), " ").strip() or "*") for cell in columns.movetexts]
        ends = np.cumsum([len(cell) + 1 for cell in cells])
        text, start, mid_line = bytes([CELLS]).join([*cells, b""]), 0, False
        while len((found := scan(text, start, mid_line, True, CELLS)).starts):
            start, mid_line = found.stop, found.mid_line
            sources = np.searchsorted(ends, found.starts, side="right")
            tags = Tags(partial(_tag, text, found, columns, sources))
            place = partial(_place, self._name, rows.places, sources)
            faults = {
                game: rows.faults[row] for game, row in enumerate(sources.tolist()) if row in rows.faults
            }
            yield build_batch(self._rules, text, found, tags, self._origin, place, faults), sources

    def _columns(self, rows: Rows) -> Columns:
        columns = Columns(rows.table, len(rows.places))
        self._has_moves |= bool(columns.move_names)
        if rows.table and not self._has_moves:
            listed = printable(", ".join(islice(rows.table, 20)))
            raise DaydreamError(
                f'{self._name} has no column "moves" or "pgn", only: {listed}. '
                'Name the one with the games "moves".'
            )
        if columns.unread_result and not self._warned:
            self._warned = True
            log.warning(
                '%s gives "%s" as a result, which does not say who won. Write 1-0, 0-1 or 1/2-1/2.',
                self._name,
                printable(columns.unread_result[:40]),
            )
        return columns


def _bytes(cell: str) -> bytes:
    return cell.encode(errors="replace")  # JSON can spell half of a character.


def _tag(text: bytes, found: Scan, columns: Columns, sources: np.ndarray, name: str) -> pa.BinaryArray:
    """A game's own tag, or else its row's."""
    own, cells = in_header(text, found, name), columns.tag(name)
    if not any(cells):
        return own
    of_rows = pa.array(list(map(_bytes, cells)), pa.binary()).take(sources)
    return pc.if_else(pc.is_in(own, pa.array([b"", b"?", b"*", b"????.??.??"])), of_rows, own)


def _place(name: str, places: Sequence[str], sources: np.ndarray, game: int, _offset: int) -> str:
    return f"{name}, {places[sources[game]]}"
