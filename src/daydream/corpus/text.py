"""Reading games from a stream of bytes: PGN, move lists, tables and JSON."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from daydream._errors import DaydreamError
from daydream.corpus.batch import Batch, build_batch
from daydream.corpus.decoding import Decoder, as_utf8
from daydream.corpus.delimited import find_header, read_table
from daydream.corpus.objects import is_json, read_objects
from daydream.corpus.rows import RowReader, grouped
from daydream.corpus.scan import LINES, PGN, scan
from daydream.corpus.tags import Tags, in_header
from daydream.game.rules import Rules

_HEAD = 1 << 17  # bytes in which to look for a table
# Within a table's cell, a tag's quotes are doubled.
_TAG_LINE = re.compile(r'^[ \t]*\[\w+ "[^"]', re.MULTILINE)
_TAG = re.compile(rb'\[[ \t]*(?:[A-Za-z]\w{0,40}[ \t]*"|Event )')
_FIRST_MOVE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*1[ \t]?\.", re.MULTILINE)
_RESULT = re.compile(rb"\s(?:1-0|0-1|1/2-1/2|\*)\s")


def read_text(
    blocks: Iterable[bytes], name: str, origin: str, rules: Rules, encoding: str | None = None
) -> Iterator[Batch]:
    """The games of one file. Its first block tells its format."""
    rest = _unix_lines(as_utf8(iter(blocks), name, encoding))
    first = next(rest, b"").removeprefix(codecs.BOM_UTF8)
    if b"\0" in first[:1024].rstrip(b"\0"):
        raise DaydreamError(f"{name} is not text. Export the games as PGN, and import that.")
    head = first[:_HEAD].decode(errors="surrogateescape")
    blocks = chain([first], rest)
    texts = codecs.iterdecode(blocks, "utf-8", "surrogateescape")
    is_pgn = _TAG_LINE.search(head)
    if not is_pgn and is_json(head):
        rows = read_objects(texts)
    elif not is_pgn and (header := find_header(head)):
        rows = read_table(texts, header)
    else:
        yield from _lexed(blocks, LINES if _is_move_list(first) else PGN, name, origin, rules)
        return
    reader = RowReader(name, origin, rules)
    yield from (batch for group in grouped(rows) for batch, _ in reader.read(group))


def _lexed(blocks: Iterable[bytes], layout: int, name: str, origin: str, rules: Rules) -> Iterator[Batch]:
    text, start, mid_line, games, line = b"", 0, False, 0, 1
    decode = Decoder(name)
    for block in chain(blocks, [None]):
        line += text.count(b"\n", 0, start)
        text, start = text[start:] + (b"\n" if block is None else block), 0
        while True:
            found = scan(text, start, mid_line, block is None, layout)
            start, mid_line = found.stop, found.mid_line
            if not len(found.starts):
                break
            tags = Tags(partial(in_header, text, found), decode)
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


def _unix_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    after_return = False
    for block in blocks:
        rest = block.removeprefix(b"\n") if after_return else block
        after_return = block.endswith(b"\r")
        yield rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in rest else rest
