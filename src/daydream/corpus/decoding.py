"""A file's encoding. The lexer reads bytes, so only the values that are kept become text."""

import codecs
import logging
from collections.abc import Iterator
from itertools import chain

from daydream._encodings import HOW_TO_NAME, UNICODE, WESTERN, encoding_of
from daydream._errors import DaydreamError

log = logging.getLogger(__name__)
_HEAD = 4096


def as_utf8(blocks: Iterator[bytes], name: str, encoding: str | None) -> Iterator[bytes]:
    """With no `encoding`, bytes that are not Unicode pass as they are, for a `Decoder`."""
    head = next(blocks, b"")
    codec = encoding or encoding_of(head[:_HEAD], (*UNICODE, "utf-8"))
    if codec == "utf-8" and not encoding:
        yield from chain([head], blocks)
        return
    errors = "strict" if encoding else "surrogateescape"
    try:
        for text in codecs.iterdecode(chain([head], blocks), codec, errors):
            yield text.encode(errors=errors)
    except UnicodeError as error:
        raise DaydreamError(
            f"{name} is not in {codec}, or is cut short: {error}. Name its encoding with {HOW_TO_NAME}."
        ) from None


class Decoder:
    """Value by value, since a file that was joined from several may mix encodings."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._warned = False

    def __call__(self, raw: bytes) -> str:
        codec = encoding_of(raw, ("utf-8", WESTERN))
        text = raw.decode(codec, errors="replace")
        if codec == WESTERN and not self._warned:
            self._warned = True
            log.warning(
                '%s is not in Unicode, and was read as Windows-1252, which gives "%s". If that looks wrong, '
                "name the encoding, such as cp1251 for Cyrillic, with %s.",
                self._name,
                printable(text[:60]),
                HOW_TO_NAME,
            )
        return text


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)
