"""Decodes the text files that users give, in Unicode, in Windows-1252 or in an encoding that they name."""

import codecs
import logging
import re
from collections.abc import Iterable, Iterator
from functools import cache

from daydream.util.errors import DaydreamError
from daydream.util.text import printable

log = logging.getLogger(__name__)

# Only these encodings are detected. In a file of games the only text outside ASCII is often a few names,
# which is too little to tell other code pages apart: "Ibáñez" passes for Cyrillic.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_WINDOWS_1252 = "cp1252"
# These bytes show that text is not Windows-1252: four accented letters in a row, which no western language
# has, or a two-byte UTF-8 character among bytes that are not UTF-8.
_NOT_WINDOWS_1252 = re.compile(rb"[\xc0-\xff]{4}|[\xc2\xc3\xc5\xd0\xd1][\x80-\xbf]")
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_BINARY_CHECK_BYTES = 1024  # A zero byte this near the start of a block marks the file as binary.

_ADVICE = "save it as UTF-8, or name its encoding, such as cp1251, with --encoding or corpus.encoding"
_ADVICE_IF_MIXED = f"If it was joined from files in several encodings, give those files. Otherwise {_ADVICE}."


def decoded(blocks: Iterable[bytes], name: str, encoding: str | None = None) -> Iterator[str]:
    """Decode a file's blocks of bytes, and yield the text of each. `name` names the file in messages.

    If no `encoding` is given, it is detected from the first block that is not plain ASCII.
    """
    decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
    remaining = iter(blocks)
    try:
        for block in remaining:
            if decoder is None and not _is_plain_ascii(block):
                block += next(remaining, b"")  # The block may end inside its first multi-byte character.
                encoding = _detect_encoding(block, name)
                decoder = codecs.getincrementaldecoder(encoding)()
            yield decoder.decode(block) if decoder else block.decode("ascii")
        if decoder:
            yield decoder.decode(b"", final=True)
    except UnicodeError as error:
        excerpt = ""
        if isinstance(error, UnicodeDecodeError):
            if encoding == "utf-8" and b"\0" in error.object[:_BINARY_CHECK_BYTES]:
                raise not_text(name) from None
            excerpt = _excerpt(error.object, error.start)
        raise DaydreamError(
            f'{name} is not all in {encoding}, or is cut short, near "{excerpt}". {_ADVICE_IF_MIXED}'
        ) from None


def not_text(name: str) -> DaydreamError:
    """Return the error for a binary file that was given where text is expected."""
    return DaydreamError(f"{name} is not text. Export it as PGN, CSV or plain text, and give that.")


def checked_encoding(name: str) -> str:
    """Return `name` if Python knows a text encoding by that name, and raise ValueError if it does not."""
    try:
        "1. e4".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f'"{name}" is not an encoding. Name one such as utf-8, cp1251 or gbk') from None
    return name


def _is_plain_ascii(block: bytes) -> bool:
    # English text in UTF-16 or UTF-32 also has only ASCII bytes, but many of them are zero.
    return block.isascii() and b"\0" not in block


def _detect_encoding(block: bytes, name: str) -> str:
    """Return the block's encoding. Windows-1252 is only a guess, so the user is warned of it."""
    import chardet  # It is slow to load, and most files are ASCII.

    guess = chardet.detect(
        block,
        max_bytes=len(block) + 1,
        include_encodings=(*_UNICODE, _WINDOWS_1252),
        no_match_encoding=_WINDOWS_1252,
        compat_names=False,
    )
    if guess["encoding"] != _WINDOWS_1252:
        return guess["encoding"] or "utf-8"
    if garbled := _NOT_WINDOWS_1252.search(block):
        excerpt = _excerpt(block, garbled.start())
        raise DaydreamError(
            f'{name} is neither Unicode nor Windows-1252, which gives "{excerpt}". {_ADVICE_IF_MIXED}'
        )
    if accent := _NOT_ASCII.search(block):
        _warn_once(name, _excerpt(block, accent.start()))
    return _WINDOWS_1252


@cache
def _warn_once(name: str, excerpt: str) -> None:
    log.warning(
        '%s is not in Unicode, and was read as Windows-1252, which gives "%s". If that looks wrong, %s.',
        name,
        excerpt,
        _ADVICE,
    )


def _excerpt(block: bytes, offset: int) -> str:
    """Return the text around the byte at `offset`, up to the ends of its line, to quote in a message."""
    before = block[max(0, offset - 20) : offset].rpartition(b"\n")[2]
    after = block[offset : offset + 30].partition(b"\n")[0]
    return printable((before + after).decode(_WINDOWS_1252, errors="replace").strip())
