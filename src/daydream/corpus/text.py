"""Reading PGN and move lists from a stream of bytes."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from daydream._errors import DaydreamError
from daydream.corpus.batch import Batch, build_batch
from daydream.corpus.decoding import Decoder, as_utf8
from daydream.corpus.scan import scan
from daydream.corpus.tags import Tags
from daydream.game.rules import Rules

_TAG = re.compile(rb'\[[ \t]*(?:[A-Za-z]\w{0,40}[ \t]*"|Event )')
_FIRST_MOVE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*1[ \t]?\.", re.MULTILINE)
_RESULT = re.compile(rb"\s(?:1-0|0-1|1/2-1/2|\*)\s")


def read_text(
    blocks: Iterable[bytes], name: str, origin: str, rules: Rules, encoding: str | None = None
) -> Iterator[Batch]:
    """The games of one file. Its first block decides the encoding, and whether it is PGN."""
    text, start, mid_line, games, line = b"", 0, False, 0, 1
    decode = Decoder(name)
    by_line: bool | None = None
    for block in chain(_unix_lines(as_utf8(iter(blocks), name, encoding)), [None]):
        if by_line is None:
            if b"\0" in (block or b"")[:1024].rstrip(b"\0"):
                raise DaydreamError(f"{name} is not text. Export the games as PGN, and import that.")
            by_line = _is_move_list(block or b"")
        line += text.count(b"\n", 0, start)
        text, start = text[start:] + (b"\n" if block is None else block), 0
        while True:
            found = scan(text, start, mid_line, block is None, by_line)
            start, mid_line = found.stop, found.mid_line
            if not len(found.starts):
                break
            place = partial(_place, name, text, games, line)
            yield build_batch(rules, text, found, Tags.of_text(text, found.tags, decode), origin, place)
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
