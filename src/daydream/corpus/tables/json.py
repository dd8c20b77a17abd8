"""Reads JSON as a table: one object on each line, a list of objects, or such a list within a document.

Objects are parsed one at a time, so that a large file is never held whole and a damaged object spoils only
itself.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

from daydream.corpus.tables.columns import MOVE_COLUMNS, normalize_name
from daydream.corpus.tables.rows import TableRow

_LINE_THAT_OPENS_JSON = re.compile(r'^[ \t]*(?:\[\s*)?\{\s*"[^"\n]*"\s*:', re.MULTILINE)
_MAX_PREAMBLE = 1000  # the characters that may stand above the JSON, such as a comment or a Markdown fence
# Chess.com's documents open with `{"games": [`. Stepping into that list spares parsing the whole document.
_OBJECT_OPENING = re.compile(r'\{(?P<list_of_games>\s*"games"\s*:\s*\[)?')
# This matches a line that is not a comment, a Markdown fence, or the punctuation around a list.
_STRAY_LINE = re.compile(r"^(?:\w|\[[^\n]*\w)[^\n]*$", re.MULTILINE)
_MAX_DEPTH = 4  # how far nested objects are followed, in search of games and of their cells
_MAX_INDENT = 80
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)  # pandas writes a missing value as NaN.


def is_json(head: str) -> bool:
    """Return whether the text that starts with `head` is JSON."""
    return bool(_LINE_THAT_OPENS_JSON.search(head.lstrip()[:_MAX_PREAMBLE]))


def read_json_rows(blocks: Iterable[str]) -> Iterator[TableRow]:
    """Yield a row for each outermost object in the text's blocks, and for each stray line between them."""
    text = ""
    offset = 0  # Everything in `text` before this has been read.
    line = 1  # the line that `offset` is on
    for block in chain(blocks, [None]):  # None marks the end.
        text = text[offset:] + (block or "")
        offset = 0
        while opening := _OBJECT_OPENING.search(text, offset):
            start = opening.start()
            start_line = line + text.count("\n", offset, start)
            if opening["list_of_games"]:
                row = None
                end = opening.end()
            elif parsed := _parse_object(text, start, start_line, is_last=block is None):
                row, end = parsed
            else:
                break  # The object goes on in the next block.
            is_first_object = line == 1 and offset == 0
            if not is_first_object:  # Text above the first object is a title.
                yield from _stray_lines(text[offset:start], line)
            if row is not None:
                yield row
            line = start_line + text.count("\n", start, end)
            offset = end
    yield from _stray_lines(text[offset:], line)


def _parse_object(text: str, start: int, line: int, is_last: bool) -> tuple[TableRow, int] | None:
    """Return the row for the object at `start`, and the offset from which to go on.

    Return None if the object may be completed by more text. `is_last` says that there is no more.
    """
    try:
        json_object, end = _DECODER.raw_decode(text, start)
        return TableRow(line, json_object, is_json_object=True), end
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it nests too deep").removesuffix(" starting at").removesuffix(" at")
    # The next game is the next object or list that starts a line, and is indented no further than this one.
    line_start = text.rfind("\n", 0, start) + 1
    indent = min(start - line_start, _MAX_INDENT)
    next_object = re.compile(r"\n[ \t]{0," + str(indent) + r"}(?=[{\[])").search(text, start)
    if next_object:
        return TableRow(line, {}, f"its JSON is damaged ({cause})"), next_object.start()
    if is_last:
        fault = f"its JSON is cut short or damaged ({cause}), and nothing after it was read"
        return TableRow(line, {}, fault), len(text)
    return None


def _stray_lines(gap: str, first_line: int) -> Iterator[TableRow]:
    """Yield a row for each stray line in `gap`, which is text outside objects that starts on `first_line`."""
    for number, line in enumerate(gap.split("\n")[1:], first_line + 1):
        if _STRAY_LINE.match(line):
            yield TableRow(number, {}, "it is no JSON object", is_stray_line=True)


def flatten_json_rows(rows: Iterable[TableRow]) -> Iterator[TableRow]:
    """Replace each JSON object by a row of text for every game in it, and drop stray lines.

    Other rows pass unchanged.
    """
    for row in rows:
        if row.is_json_object:
            for game in _find_games(row.cells) or [row.cells]:
                yield TableRow(row.line, _game_cells(game))
        elif not row.is_stray_line:
            yield row


def _find_games(value: object, depth: int = 0) -> list[Mapping[str, Any]]:
    """Return the objects in a JSON value that have moves, however the document wraps them."""
    if isinstance(value, dict):
        if any(normalize_name(name) in MOVE_COLUMNS and _cell_text(field) for name, field in value.items()):
            return [value]
        children = list(value.values())
    elif isinstance(value, list):
        children = value
    else:
        return []
    if depth >= _MAX_DEPTH:
        return []
    return [game for child in children for game in _find_games(child, depth + 1)]


def _game_cells(game: Mapping[str, Any]) -> dict[str, str]:
    cells = _flatten_object(game)
    if "status" in cells:
        return {"winner": ""} | cells  # Lichess leaves the winner out where there is none.
    return cells


def _flatten_object(json_object: Mapping[str, Any], prefix: str = "", depth: int = 0) -> dict[str, str]:
    """Return an object's fields as text. A nested field is named by its path, as in "clock.initial"."""
    cells = {}
    for name, field in json_object.items():
        if not isinstance(field, dict):
            cells[prefix + name] = _cell_text(field)
        elif depth < _MAX_DEPTH:
            cells |= _flatten_object(field, f"{prefix}{name}.", depth + 1)
    return cells


def _cell_text(value: object) -> str:
    """Return a string, a number or a list of strings as text. Any other value gives an empty cell."""
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        return " ".join(value)
    return str(value).strip() if type(value) in (str, int, float) else ""  # `isinstance` would admit a bool.
