"""From bytes to text. Every text file that a user gives is decoded here, once."""

import codecs
import logging
import re
from collections.abc import Iterable, Iterator
from functools import cache

from daydream.util.errors import DaydreamError
from daydream.util.text import printable

log = logging.getLogger(__name__)
_WESTERN = "cp1252"
# No other code page is offered: a name is too short to tell them apart, and "Ibáñez" passes for Cyrillic.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# No western language has four accented letters in a row. The pairs are UTF-8 among other bytes.
_NOT_WESTERN = re.compile(rb"[\xc0-\xff]{4}|[\xc2\xc3\xc5\xd0\xd1][\x80-\xbf]")
_WAY_OUT = "save it as UTF-8, or name its encoding, such as cp1251, with --encoding or corpus.encoding"
_IF_JOINED = f"If it was joined from files in several encodings, give those files. Otherwise {_WAY_OUT}."


def decoded(blocks: Iterable[bytes], name: str, encoding: str | None = None) -> Iterator[str]:
    """The text of each block. With no `encoding`, the first block that is not plain ASCII tells it."""
    decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
    rest = iter(blocks)
    try:
        for block in rest:
            if decoder is None and not (block.isascii() and b"\0" not in block):
                block += next(rest, b"")  # The block may end within its first wide character.
                encoding = _encoding_of(block, name)
                decoder = codecs.getincrementaldecoder(encoding)()
            yield decoder.decode(block) if decoder else block.decode("ascii")
        if decoder:
            yield decoder.decode(b"", final=True)
    except UnicodeError as error:
        if encoding == "utf-8" and isinstance(error, UnicodeDecodeError) and b"\0" in error.object[:1024]:
            raise not_text(name) from None
        near = _around(error.object, error.start) if isinstance(error, UnicodeDecodeError) else ""
        raise DaydreamError(
            f'{name} is not all in {encoding}, or is cut short, near "{near}". {_IF_JOINED}'
        ) from None


def not_text(name: str) -> DaydreamError:
    return DaydreamError(f"{name} is not text. Export it as PGN, CSV or plain text, and give that.")


def checked_encoding(name: str) -> str:
    try:
        "1. e4".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f'"{name}" is not an encoding. Name one such as utf-8, cp1251 or gbk') from None
    return name


def _encoding_of(block: bytes, name: str) -> str:
    import chardet  # It is slow to load, and most files are ASCII.

    found = chardet.detect(
        block,
        max_bytes=len(block) + 1,
        include_encodings=(*_UNICODE, _WESTERN),
        no_match_encoding=_WESTERN,
        compat_names=False,
    )
    if found["encoding"] != _WESTERN:
        return found["encoding"] or "utf-8"
    if garbled := _NOT_WESTERN.search(block):
        near = _around(block, garbled.start())
        raise DaydreamError(f'{name} is neither Unicode nor Windows-1252, which gives "{near}". {_IF_JOINED}')
    if accent := re.search(rb"[\x80-\xff]", block):
        _warn_once(name, _around(block, accent.start()))
    return _WESTERN


@cache
def _warn_once(name: str, example: str) -> None:
    log.warning(
        '%s is not in Unicode, and was read as Windows-1252, which gives "%s". If that looks wrong, %s.',
        name,
        example,
        _WAY_OUT,
    )


def _around(raw: bytes, at: int) -> str:
    """The part of its line that is near a byte, for a message."""
    before = raw[max(0, at - 20) : at].rpartition(b"\n")[2]
    after = raw[at : at + 30].partition(b"\n")[0]
    return printable((before + after).decode(_WESTERN, errors="replace").strip())
