"""Reading games from text: PGN, move lists, tables and JSON."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from daydream.corpus.batch import Batch, build_batch
from daydream.corpus.pgn.lexer import LINES, PGN, scan
from daydream.corpus.pgn.tags import Tags, in_header
from daydream.corpus.sources import Text
from daydream.corpus.tables.csv import find_header
from daydream.corpus.tables.rows import RowReader, game_rows, grouped
from daydream.game.rules import Rules

# Within a table's cell, a tag's quotes are doubled.
_TAG_LINE = re.compile(r'^[ \t]*\[\w+ "[^"]', re.MULTILINE)
_TAG = re.compile(rb'\[[ \t]*(?:[A-Za-z]\w{0,40}[ \t]*"|Event )')
_FIRST_MOVE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*1[ \t]?\.", re.MULTILINE)
_RESULT = re.compile(rb"\s(?:1-0|0-1|1/2-1/2|\*)\s")


def read_games(text: Text, origin: str, rules: Rules) -> Iterator[Batch]:
    rows = None if _TAG_LINE.search(text.head) else text.rows(find_header)
    if rows is None:
        yield from _lexed(text.blocks, LINES if _is_move_list(text.first) else PGN, text.name, origin, rules)
        return
    reader = RowReader(text.name, origin, rules)
    yield from (batch for group in grouped(game_rows(rows)) for batch, _ in reader.read(group))


def _lexed(blocks: Iterable[bytes], layout: int, name: str, origin: str, rules: Rules) -> Iterator[Batch]:
    text, start, mid_line, games, line = b"", 0, False, 0, 1
    for block in chain(blocks, [None]):
        line += text.count(b"\n", 0, start)
        text, start = text[start:] + (b"\n" if block is None else block), 0
        while True:
            found = scan(text, start, mid_line, block is None, layout)
            start, mid_line = found.stop, found.mid_line
            if not len(found.starts):
                break
            tags = Tags(partial(in_header, text, found))
            yield build_batch(rules, text, found, tags, origin, partial(_place, name, text, games, line))
            games += len(found.starts)


def _place(name: str, text: bytes, games_before: int, first_line: int, row: int, offset: int) -> str:
    line = first_line + text.count(b"\n", 0, offset)
    return f"{name}, game {games_before + row + 1:,} (line {line:,})"


def _is_move_list(head: bytes) -> bool:
    if _TAG.search(head):
        return False
    numbered = len(_FIRST_MOVE.findall(head))
    lines = sum(bool(line.strip()) for line in head.splitlines())
    return not numbered or (numbered == lines and not _RESULT.search(head + b"\n"))
