"""Works out what the columns of a table of games mean, from the names that sites and data sets give them."""

import re
from collections.abc import Mapping
from functools import lru_cache

from daydream.corpus.pgn.tags import forfeit_result
from daydream.corpus.pgn.tokens import DRAW, RESULT_BY_SPELLING
from daydream.corpus.tables.rows import ColumnCells

# Column names are spelt here as `normalize_name` returns them. In each tuple, the likelier names come first.
_SURE_MOVE_COLUMNS = ("moves", "movetext")
MOVE_COLUMNS = (
    *_SURE_MOVE_COLUMNS,
    "pgn",
    "transcript",
    "san",
    "uci",
    "an",
    "lan",
    "movessan",
    "sanmoves",
    "movesuci",
    "ucimoves",
    "movelist",
    "gamemoves",
    "notation",
    "game",
    "text",
)
_RESULT_COLUMNS = ("result", "gameresult", "outcome", "winner", "winnercolor", "score")
_PLAYER_RESULT_COLUMNS = ("whiteresult", "blackresult")
_STATUS_COLUMNS = ("status", "victorystatus")
_CLOCK_COLUMNS = ("clockinitial", "clockincrement", "incrementcode")
_SPEED_COLUMNS = ("speed", "timeclass")
_COLUMNS_BY_TAG = {
    "event": ("event", "tournament"),
    "site": ("site",),
    "link": ("link", "url", "gameurl"),
    "gameid": ("gameid", "id"),
    "date": ("date", "gamedate", "createdat", "starttime", "endtime"),
    "utcdate": ("utcdate",),
    "termination": ("termination",),
    "timecontrol": ("timecontrol",),
    "variant": ("variant", "variantkey", "variantname", "rules"),
    "fen": ("initialfen", "initialsetup", "startfen", "fen"),
    "white": ("white", "whitename", "whiteid"),
    "black": ("black", "blackname", "blackid"),
    "whiteelo": ("whiteelo", "whiterating", "welo"),
    "blackelo": ("blackelo", "blackrating", "belo"),
    "whitetitle": ("whitetitle",),
    "blacktitle": ("blacktitle",),
}
KNOWN_COLUMNS = set(MOVE_COLUMNS).union(
    _RESULT_COLUMNS,
    _PLAYER_RESULT_COLUMNS,
    _STATUS_COLUMNS,
    _CLOCK_COLUMNS,
    _SPEED_COLUMNS,
    *_COLUMNS_BY_TAG.values(),
)

_RESULT_BY_WINNER = {
    **dict.fromkeys(("white", "w", "whitewins", "whitewin", "whitewon"), "1-0"),
    **dict.fromkeys(("black", "b", "blackwins", "blackwin", "blackwon"), "0-1"),
    **dict.fromkeys(("draw", "drawn", "tie", "d", "=", "½", "0.5", "0,5", "0,5-0,5"), DRAW),
}
# A status is the word with which Lichess or Chess.com says how a game ended.
_DRAW_STATUSES = {"draw", "stalemate", "agreed", "repetition", "insufficient", "50move", "timevsinsufficient"}
_DRAW_STATUSES_IF_NO_WINNER = {"outoftime", "timeout", "variantend", "insufficientmaterialclaim"}
# These are the values that Lichess's own PGN has in the Termination tag.
_TERMINATION_BY_STATUS = {
    **dict.fromkeys(
        ("mate", "resign", "draw", "stalemate", "variantend", "insufficientmaterialclaim"), "Normal"
    ),
    **dict.fromkeys(("outoftime", "timeout"), "Time forfeit"),
    **dict.fromkeys(("aborted", "nostart"), "Abandoned"),
    **dict.fromkeys(("created", "started"), "Unterminated"),
    "cheat": "Rules infraction",
}

# A move is an optional piece, an optional origin, a target square, and a suffix such as "=Q+".
_MOVE = r"(?:[A-Z♔-♟]?[a-l]?\d{0,2}[-x]?[a-l]\d{1,2}[^\s,;]{0,4})"
# Between moves there may be a blank, punctuation, a move number or a comment.
_BETWEEN_MOVES = r"""(?:[\s,;'"]|\d+\.|\.|\{[^}]*\})"""
_TWO_MOVES = re.compile(rf"\[?{_BETWEEN_MOVES}*{_MOVE}{_BETWEEN_MOVES}+{_MOVE}(?!\w)")
_MAX_CHARACTERS_SEARCHED = 2000
_PGN_TAG = re.compile(r'\s*\[\w+\s+"')
_SQUARE = re.compile(r"[a-lA-L]\d")


@lru_cache(maxsize=4096)
def normalize_name(name: str) -> str:
    """Return one spelling for all the ways to write a column's name.

    "White Elo" and "elo_white" both give "whiteelo", and "players.white.user.name" gives "whitename".
    """
    squeezed = re.sub(r"players?|user|[\W_]", "", name.lower())
    return re.sub(r"^(.+)(white|black)$", r"\2\1", squeezed)


def is_movetext(cell: str) -> bool:
    """Return whether a cell can be nothing but a game, because it starts with a PGN tag or with two moves."""
    return bool(_PGN_TAG.match(cell) or _TWO_MOVES.match(cell[:_MAX_CHARACTERS_SEARCHED]))


def may_be_moves(cell: str) -> bool:
    """Return whether a cell names a square, as any game does."""
    return bool(_SQUARE.search(cell))


class GameColumns:
    """Some rows of a table, read as the moves, the results and the tags of games.

    `columns` has the cells of each column, by its name in the file.
    """

    def __init__(self, columns: Mapping[str, ColumnCells], row_count: int) -> None:
        self._columns = columns
        self._empty_column = [""] * row_count
        self._by_normal_name: dict[str, ColumnCells] = {}
        for name, cells in columns.items():
            self._by_normal_name.setdefault(normalize_name(name), cells)
        self.move_column_names = _find_move_columns(columns)
        self.movetexts = self._read_movetexts()
        self._results = self._read_results()
        self.first_unreadable_result = self._find_unreadable_result()

    def tag_values(self, tag: str) -> ColumnCells:
        """Return what each row gives in place of a PGN tag, which is named in lower case."""
        if tag == "result":
            return self._results
        if tag == "fen":
            return self._read_start_fens()
        cells = self._cells(*_COLUMNS_BY_TAG[tag])
        if tag == "timecontrol":
            return _coalesce(cells, self._read_clocks(), self._cells(*_SPEED_COLUMNS))
        if tag == "termination":
            statuses = self._cells(*_STATUS_COLUMNS)
            terminations = [_TERMINATION_BY_STATUS.get(status.lower(), status) for status in statuses]
            return _coalesce(cells, terminations)
        return cells

    def _present_columns(self, *names: str) -> list[ColumnCells]:
        return [self._by_normal_name[name] for name in names if name in self._by_normal_name]

    def _cells(self, *names: str) -> ColumnCells:
        """Return, for each row, the first cell that is not empty among the columns of these names."""
        return _coalesce(self._empty_column, *self._present_columns(*names))

    def _read_movetexts(self) -> ColumnCells:
        """Return the text of each row's game. Of several cells, one that has PGN tags tells the most."""
        move_columns = [self._columns[name] for name in self.move_column_names]
        with_tags = [_keep_cells_with_tags(cells) for cells in move_columns[1:]]
        return _coalesce(self._empty_column, *with_tags, *move_columns)

    def _read_start_fens(self) -> ColumnCells:
        """Return the start position that each row gives.

        Chess.com's column "fen" has the last position. So only the likeliest column counts, and none does for
        a game that has tags of its own.
        """
        fen_columns = self._present_columns(*_COLUMNS_BY_TAG["fen"])
        if not fen_columns:
            return self._empty_column
        return [
            "" if _PGN_TAG.match(movetext) else fen
            for fen, movetext in zip(fen_columns[0], self.movetexts, strict=True)
        ]

    def _read_clocks(self) -> ColumnCells:
        columns = [self._cells(name) for name in _CLOCK_COLUMNS]
        return [_format_time_control(*row) for row in zip(*columns, strict=True)]

    def _read_results(self) -> ColumnCells:
        """Return each row's result: from a result column, or else each player's result, or else a status."""
        result_columns = self._present_columns(*_RESULT_COLUMNS)
        if not result_columns:
            result_columns = [cells for cells in self._columns.values() if _holds_only_results(cells)]
        whites = self.tag_values("white")
        blacks = self.tag_values("black")
        stated = [list(map(_parse_result_cell, cells, whites, blacks)) for cells in result_columns]

        from_players = list(map(_result_from_players, self._cells("whiteresult"), self._cells("blackresult")))

        draw_statuses = _DRAW_STATUSES
        if "winner" in self._by_normal_name:
            draw_statuses = _DRAW_STATUSES | _DRAW_STATUSES_IF_NO_WINNER
        statuses = self._cells(*_STATUS_COLUMNS)
        from_statuses = [DRAW if status.lower() in draw_statuses else "" for status in statuses]
        return _coalesce(*stated, from_players, from_statuses)

    def _find_unreadable_result(self) -> str:
        """Return the first cell that should have given its row a result and did not, or else ""."""
        for cell, result in zip(self._cells(*_RESULT_COLUMNS), self._results, strict=True):
            if not result and cell.strip(" ?-"):
                return cell
        return ""


def _coalesce(*columns: ColumnCells) -> ColumnCells:
    """Return, for each row, the first of the columns' cells that is not empty."""
    filled = [cells for cells in columns if any(cells)]
    if not filled:
        return columns[0]
    if len(filled) == 1:
        return filled[0]
    return [next(filter(None, row), "") for row in zip(*filled, strict=True)]


def _find_move_columns(columns: Mapping[str, ColumnCells]) -> list[str]:
    """Return the names of the columns that hold the moves, with the likeliest first."""
    named = [name for wanted in MOVE_COLUMNS for name in columns if normalize_name(name) == wanted]
    # A name is not enough, because "moves" may be a count of moves, and "game" a game's number.
    confirmed = [
        name
        for name in named
        if normalize_name(name) in _SURE_MOVE_COLUMNS and any(map(may_be_moves, columns[name]))
    ]
    confirmed += [name for name in named if name not in confirmed and any(map(is_movetext, columns[name]))]
    if confirmed:
        return confirmed
    by_content = [name for name, cells in columns.items() if _holds_mostly_games(cells)]
    return by_content if len(by_content) == 1 else named[:1]


def _holds_mostly_games(cells: ColumnCells) -> bool:
    filled_count = sum(map(bool, cells))
    return sum(map(is_movetext, cells)) > filled_count / 2


def _keep_cells_with_tags(cells: ColumnCells) -> ColumnCells:
    return [cell if _PGN_TAG.match(cell) else "" for cell in cells]


def _format_time_control(initial: str, increment: str, increment_code: str) -> str:
    """Return a TimeControl tag, from a clock in seconds or else a code such as "15+2", with minutes first."""
    if initial:
        return f"{initial.removesuffix('.0')}+{increment.removesuffix('.0') or 0}"
    return re.sub(r"^\d{1,6}", lambda minutes: str(60 * int(minutes[0])), increment_code)


def _holds_only_results(cells: ColumnCells) -> bool:
    values = {cell.strip().lower() for cell in cells} - {""}
    return bool(values) and values <= RESULT_BY_SPELLING.keys()


def _parse_result_cell(cell: str, white: str, black: str) -> str:
    """Return a cell as a Result tag, or "" if it names no outcome. It may name the player who won."""
    # People write '1-0 or ="1-0", so that a spreadsheet does not take the result for a date.
    text = cell.strip().removeprefix('="').strip("'\"")
    if not text or text in RESULT_BY_SPELLING or forfeit_result(text):
        return text
    if text in (white, black) and white != black:
        return "1-0" if text == white else "0-1"
    squeezed = re.sub(r"[\s_]", "", text.lower())
    return RESULT_BY_SPELLING.get(squeezed) or _RESULT_BY_WINNER.get(squeezed, "")


def _result_from_players(white_status: str, black_status: str) -> str:
    """Return a game's result, or "", from how it ended for each player. Chess.com gives it in that form."""
    if white_status.lower() == "win":
        return "1-0"
    if black_status.lower() == "win":
        return "0-1"
    return DRAW if white_status.lower() in _DRAW_STATUSES else ""
