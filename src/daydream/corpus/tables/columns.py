"""What the columns of a table of games mean, under the names that sites and data sets give them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from daydream.corpus.pgn.tags import forfeit_result
from daydream.corpus.pgn.tokens import RESULTS

Cells = Sequence[str]

# Names are as `plain` gives them, and the likelier come first.
MOVES = (
    "moves", "movetext", "pgn", "transcript", "san", "uci", "an", "lan", "movessan", "sanmoves", "movesuci",
    "ucimoves", "movelist", "gamemoves", "notation", "game", "text",
)  # fmt: skip
_RESULT = ("result", "gameresult", "outcome", "winner", "winnercolor", "score")
_STATUS = ("status", "victorystatus")
_TAGS = {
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
    **{side: (side, f"{side}name", f"{side}id") for side in ("white", "black")},
    **{f"{side}elo": (f"{side}elo", f"{side}rating", f"{side[0]}elo") for side in ("white", "black")},
    **{f"{side}title": (f"{side}title",) for side in ("white", "black")},
}
_CLOCK = ("clockinitial", "clockincrement", "incrementcode", "speed", "timeclass")
KNOWN = {*MOVES, *_RESULT, *_STATUS, *_CLOCK, "whiteresult", "blackresult"}.union(*_TAGS.values())

_DRAW = "1/2-1/2"
_WINNERS = {
    **dict.fromkeys(("white", "w", "whitewins", "whitewin", "whitewon"), "1-0"),
    **dict.fromkeys(("black", "b", "blackwins", "blackwin", "blackwon"), "0-1"),
    **dict.fromkeys(("draw", "drawn", "tie", "d", "=", "½", "0.5", "0,5", "0,5-0,5"), _DRAW),
}
_DRAWN = {"draw", "stalemate", "agreed", "repetition", "insufficient", "50move", "timevsinsufficient"}
# Lichess's statuses, as the Termination tag of its PGN has them.
_TERMINATIONS = {
    **dict.fromkeys(
        ("mate", "resign", "draw", "stalemate", "variantend", "insufficientmaterialclaim"), "Normal"
    ),
    **dict.fromkeys(("outoftime", "timeout"), "Time forfeit"),
    **dict.fromkeys(("aborted", "nostart"), "Abandoned"),
    **dict.fromkeys(("created", "started"), "Unterminated"),
    "cheat": "Rules infraction",
}
_DRAWN_IF_NOBODY_WON = {"outoftime", "timeout", "variantend", "insufficientmaterialclaim"}

_MOVE = r"(?:[A-Z♔-♟]?[a-l]?\d{0,2}[-x]?[a-l]\d{1,2}[^\s,;]{0,4})"
_GAP = r"""(?:[\s,;'"]|\d+\.|\.|\{[^}]*\})"""
_MOVETEXT = re.compile(rf"\[?{_GAP}*{_MOVE}{_GAP}+{_MOVE}(?!\w)")
_TAGGED = re.compile(r'\s*\[\w+\s+"')
_SQUARE = re.compile(r"[a-lA-L]\d")


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """One spelling for "White Elo", "elo_white" and the like. "players.white.user.name" is "whitename"."""
    letters = re.sub(r"players?|user|[\W_]", "", name.lower())
    return re.sub(r"^(.+)(white|black)$", r"\2\1", letters)


def is_movetext(cell: str) -> bool:
    """True for what can be nothing but a game: tags, or two moves in a row."""
    return bool(_TAGGED.match(cell) or _MOVETEXT.match(cell[:2000]))


def may_be_moves(cell: str) -> bool:
    return bool(_SQUARE.search(cell))


def _move_columns(table: Mapping[str, Cells]) -> list[str]:
    """Those that are named as moves, or else the one that holds games."""
    named = [name for wanted in MOVES for name in table if plain(name) == wanted]
    # Some of these names also stand for a count of moves, or for a game's number.
    usable = [name for name in named if plain(name) in MOVES[:2] and any(map(may_be_moves, table[name]))]
    usable += [name for name in named if name not in usable and any(map(is_movetext, table[name]))]
    if usable:
        return usable
    holding = [
        name for name, cells in table.items() if 2 * sum(map(is_movetext, cells)) > sum(map(bool, cells))
    ]
    return holding if len(holding) == 1 else named[:1]


class Columns:
    """Some rows of a table. A cell is text, and "" where it is empty."""

    def __init__(self, table: Mapping[str, Cells], count: int) -> None:
        self._table = table
        self._count = count
        self._by_name = {plain(name): cells for name, cells in reversed(list(table.items()))}
        self.move_names = _move_columns(table)
        self.movetexts = self._movetexts()
        self.results, self.unread_result = self._results()

    def tag(self, name: str) -> Cells:
        if name == "result":
            return self.results
        if name == "timecontrol":
            return _first(self._cells(*_TAGS[name]), self._clocks(), self._cells("speed", "timeclass"))
        if name == "termination":
            statuses = [_TERMINATIONS.get(status.lower(), status) for status in self._cells(*_STATUS)]
            return _first(self._cells(*_TAGS[name]), statuses)
        if name == "fen":
            # Chess.com's "fen" is the last position. A game's own tags, or another column, have the first.
            fens = self._cells(*[column for column in _TAGS[name] if column in self._by_name][:1])
            return [
                "" if _TAGGED.match(text) else fen for fen, text in zip(fens, self.movetexts, strict=True)
            ]
        return self._cells(*_TAGS[name])

    def _cells(self, *names: str) -> Cells:
        return _first([""] * self._count, *(self._by_name[name] for name in names if name in self._by_name))

    def _movetexts(self) -> Cells:
        """Of several columns, one with tags has the most to say."""
        texts = [self._table[name] for name in self.move_names]
        tagged = [[cell if _TAGGED.match(cell) else "" for cell in cells] for cells in texts[1:]]
        return _first([""] * self._count, *tagged, *texts)

    def _clocks(self) -> Cells:
        """As the TimeControl tag has them, in seconds. An increment code starts with minutes."""
        given = zip(*map(self._cells, _CLOCK[:3]), strict=True)
        return [
            f"{initial.removesuffix('.0')}+{increment.removesuffix('.0') or 0}"
            if initial
            else re.sub(r"^\d{1,6}", lambda n: str(60 * int(n[0])), code)
            for initial, increment, code in given
        ]

    def _results(self) -> tuple[Cells, str]:
        """Each row's result, and the first value that should have given one and did not."""
        said = [self._by_name[name] for name in _RESULT if name in self._by_name]
        said = said or [cells for cells in self._table.values() if _are_results(cells)]
        players = self.tag("white"), self.tag("black")
        read = [list(map(_result, cells, *players)) for cells in said]
        sides = map(_by_sides, self._cells("whiteresult"), self._cells("blackresult"))
        drawn = _DRAWN | _DRAWN_IF_NOBODY_WON if "winner" in self._by_name else _DRAWN
        statuses = [_DRAW if status.lower() in drawn else "" for status in self._cells(*_STATUS)]
        results = _first(*read, list(sides), statuses)
        unread = (cell for cell, result in zip(self._cells(*_RESULT), results, strict=True) if not result)
        return results, next((cell for cell in unread if cell.strip(" ?-")), "")


def _first(*columns: Cells) -> Cells:
    """In each row, the first cell that is not empty."""
    filled = [cells for cells in columns if any(cells)] or [columns[0]]
    return (
        filled[0] if len(filled) == 1 else [next(filter(None, row), "") for row in zip(*filled, strict=True)]
    )


def _are_results(cells: Iterable[str]) -> bool:
    values = {cell.strip().lower() for cell in cells} - {""}
    return bool(values) and values <= RESULTS.keys()


def _result(cell: str, white: str, black: str) -> str:
    # A spreadsheet is kept from taking 1-0 for a date by a leading ' or by ="1-0".
    text = cell.strip().removeprefix('="').strip("'\"")
    if not text or text in RESULTS or forfeit_result(text):
        return text
    if text in (white, black) and white != black:
        return "1-0" if text == white else "0-1"
    word = re.sub(r"[\s_]", "", text.lower())
    return RESULTS.get(word) or _WINNERS.get(word, "")


def _by_sides(white: str, black: str) -> str:
    """Chess.com says how the game ended for each player."""
    white, black = white.lower(), black.lower()
    return "1-0" if white == "win" else "0-1" if black == "win" else _DRAW if white in _DRAWN else ""
