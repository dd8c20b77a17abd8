"""Turns the rows of a table into games.

The cells that hold the moves are joined into one text, which the PGN lexer reads. The other columns stand in
for the tags that the games lack.
"""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.corpus.batch import ImportedBatch, build_batch
from daydream.corpus.pgn.lexer import CELL_LAYOUT, LexedGames, lex_games
from daydream.corpus.pgn.tags import GameTags, raw_tag_values
from daydream.corpus.tables.columns import GameColumns
from daydream.corpus.tables.rows import ColumnCells, RowGroup
from daydream.game.rules import Rules
from daydream.util.errors import DaydreamError
from daydream.util.text import printable

log = logging.getLogger(__name__)

_CELL_END = chr(CELL_LAYOUT)
_UNINFORMATIVE_TAG_VALUES = (b"", b"?", b"*", b"????.??.??")
_MAX_COLUMNS_SHOWN = 20
_MAX_CHARACTERS_SHOWN = 40


class GameTableReader:
    """Reads the games of one table, a group of rows at a time.

    `name` is the table's name in messages, and `origin` goes into the corpus's column of that name.
    """

    def __init__(self, name: str, origin: str, rules: Rules) -> None:
        self._name = name
        self._origin = origin
        self._rules = rules
        self._has_move_column = False
        self._has_warned_of_results = False

    def read(self, group: RowGroup) -> Iterator[tuple[ImportedBatch, np.ndarray]]:
        """Yield batches of games, each with the index of every game's row. A cell may hold several games."""
        columns = GameColumns(group.columns, len(group.locations))
        self._check_columns(columns, group)
        text, cell_ends = _join_cells(columns.movetexts)
        lexed = lex_games(text, 0, CELL_LAYOUT, skip_line=False, is_last=True)
        while len(lexed.starts):
            game_rows = np.searchsorted(cell_ends, lexed.starts, side="right")
            tags = GameTags(partial(_tag_or_cell_values, text, lexed, columns, game_rows))
            locate = partial(_locate_game, self._name, group.locations, game_rows)
            row_faults = {
                game: group.faults[row] for game, row in enumerate(game_rows.tolist()) if row in group.faults
            }
            yield build_batch(self._rules, text, lexed, tags, self._origin, locate, row_faults), game_rows
            lexed = lex_games(text, lexed.stop, CELL_LAYOUT, skip_line=lexed.skip_line, is_last=True)

    def _check_columns(self, columns: GameColumns, group: RowGroup) -> None:
        """Fail if the table has shown no column of moves, and warn once of a result that cannot be read."""
        if columns.move_column_names:
            self._has_move_column = True
        if group.columns and not self._has_move_column:
            names = printable(", ".join(islice(group.columns, _MAX_COLUMNS_SHOWN)))
            raise DaydreamError(
                f'{self._name} has no column "moves" or "pgn", only: {names}. '
                'Name the one with the games "moves".'
            )
        if columns.first_unreadable_result and not self._has_warned_of_results:
            self._has_warned_of_results = True
            log.warning(
                '%s gives "%s" as a result, which does not say who won. Write 1-0, 0-1 or 1/2-1/2.',
                self._name,
                printable(columns.first_unreadable_result[:_MAX_CHARACTERS_SHOWN]),
            )


def _join_cells(movetexts: ColumnCells) -> tuple[bytes, np.ndarray]:
    """Return the cells as one text for the lexer, and the offset at which each cell ends."""
    encoded = []
    for movetext in movetexts:
        # An empty cell becomes "*", so that its row still counts as a game.
        cleaned = movetext.replace(_CELL_END, " ").strip() or "*"
        encoded.append(_encode_cell(cleaned + _CELL_END))
    return b"".join(encoded), np.cumsum([len(cell) for cell in encoded])


def _encode_cell(cell: str) -> bytes:
    return cell.encode(errors="replace")  # JSON can spell half of a character, which UTF-8 cannot.


def _tag_or_cell_values(
    text: bytes, lexed: LexedGames, columns: GameColumns, game_rows: np.ndarray, name: str
) -> pa.BinaryArray:
    """Return a tag's value for each game: from the game's own tags, or else from the cells of its row."""
    tag_values = raw_tag_values(text, lexed, name)
    cells = columns.tag_values(name)
    if not any(cells):
        return tag_values
    cell_values = pa.array([_encode_cell(cell) for cell in cells], pa.binary()).take(game_rows)
    lacks_tag = pc.is_in(tag_values, pa.array(_UNINFORMATIVE_TAG_VALUES))
    return pc.if_else(lacks_tag, cell_values, tag_values)


def _locate_game(name: str, locations: Sequence[str], game_rows: np.ndarray, game: int, _offset: int) -> str:
    return f"{name}, {locations[game_rows[game]]}"
