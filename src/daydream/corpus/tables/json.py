"""Rows in JSON: an object a line, a list of them, or either within a document, as Chess.com has it."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

from daydream.corpus.tables.columns import MOVES, plain
from daydream.corpus.tables.csv import Row

# Stepping into the list of games spares holding the whole document.
_OPENING = re.compile(r'\{(\s*"games"\s*:\s*\[)?')
_JSON = re.compile(r'^[ \t]*(?:\[\s*)?\{\s*"[^"\n]*"\s*:', re.MULTILINE)
_PREAMBLE = 1000  # characters that may stand above it, such as a comment or a Markdown fence
_DEPTH = 4  # of the objects within a game that are looked at
_decode = json.JSONDecoder(parse_constant=lambda _: None).raw_decode  # NaN is how pandas writes a gap.
# A line that is not a comment, a Markdown fence or the punctuation around a list.
_STRAY_LINE = re.compile(r"^(?:\w|\[[^\n]*\w)[^\n]*$", re.MULTILINE)


def is_json(head: str) -> bool:
    return bool(_JSON.search(head.lstrip()[:_PREAMBLE]))


def read_objects(texts: Iterable[str]) -> Iterator[Row]:
    text, at, line = "", 0, 1
    for block in chain(texts, [None]):
        text, at = text[at:] + (block or ""), 0
        while opening := _OPENING.search(text, at):
            start = opening.start()
            value, end = (None, opening.end()) if opening[1] else _object_at(text, start, block is None)
            if end < 0:
                break
            if line > 1 or at:  # What stands above the first object is a title.
                yield from _stray_lines(text[at:start], line)
            line += text.count("\n", at, start)
            if isinstance(value, dict):
                yield Row(line, value, nested=True)
            elif value:
                yield Row(line, {}, value)
            line += text.count("\n", start, end)
            at = end
    yield from _stray_lines(text[at:], line)


def _stray_lines(gap: str, line: int) -> Iterator[Row]:
    """`gap` is the text between two objects, and starts on this line."""
    for number, stray in enumerate(gap.split("\n")[1:], line + 1):
        if _STRAY_LINE.match(stray):
            yield Row(number, {}, "it is no JSON object", is_stray=True)


def game_cells(value: Mapping[str, Any]) -> Iterator[dict[str, str]]:
    """The cells of each game in an object."""
    for game in _games(value) or [value]:
        cells = _cells(game)
        # Lichess leaves the winner out where there is none.
        yield {"winner": ""} | cells if "status" in cells else cells


def _object_at(text: str, start: int, last: bool) -> tuple[dict[str, Any] | str, int]:
    """The object or what is wrong with it, and where to go on. That is -1 if it takes more text to tell."""
    try:
        return _decode(text, start)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it nests too deep").removesuffix(" starting at").removesuffix(" at")
    # The next game is the next object that starts a line, and is indented no further than this one.
    indent = start - text.rfind("\n", 0, start) - 1
    if following := re.compile(rf"\n[ \t]{{0,{min(indent, 80)}}}(?=[{{\[])").search(text, start):
        return f"its JSON is damaged ({cause})", following.start()
    return f"its JSON is cut short or damaged ({cause}), and nothing after it was read", len(
        text
    ) if last else -1


def _games(value: Any, depth: int = 0) -> list[Mapping[str, Any]]:
    """The objects that have moves, however the document wraps them."""
    if isinstance(value, dict) and any(plain(name) in MOVES and _text(each) for name, each in value.items()):
        return [value]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [game for each in inner for game in _games(each, depth + 1)] if depth < _DEPTH else []


def _cells(value: Mapping[str, Any], prefix: str = "", depth: int = 0) -> dict[str, str]:
    cells = {}
    for name, each in value.items():
        if not isinstance(each, dict):
            cells[prefix + name] = _text(each)
        elif depth < _DEPTH:
            cells |= _cells(each, f"{prefix}{name}.", depth + 1)
    return cells


def _text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        return " ".join(value)
    return str(value).strip() if type(value) in (str, int, float) else ""
