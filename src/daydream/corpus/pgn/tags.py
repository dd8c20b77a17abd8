"""What a game's tags say, as the corpus's columns."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.corpus.pgn.lexer import Scan, cut_out
from daydream.corpus.pgn.tokens import RESULTS, TAGS

# How a game that was not played is marked, and the result that stands for it.
FORFEITS = {
    **dict.fromkeys(("+/-", "+-", "+:-", "+--", "1f-0f", "1-0ff", "1-0f"), "1-0"),
    **dict.fromkeys(("-/+", "-+", "-:+", "--+", "0f-1f", "0-1ff", "0-1f"), "0-1"),
    **dict.fromkeys(("-/-", "-:-", "---", "0-0", "0:0", "0f-0f"), "*"),
}
_UNKNOWN = pa.array(["", "?", "??", "????.??.??"])
_ESCAPE = re.compile(r'\\(["\\])')
_ADDRESS = r"(?:lichess\.org/|chess\.com/(?:\w+/)+)(?:(?P<code>\w{8})(?:/|#|$)|(?P<number>\d+)$)"
_DATE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
# 01/02/2024 may be either of two days, and stays as it is written.
_OTHER_DATES = ("%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
# Seconds or milliseconds since 1970, perhaps as a spreadsheet shortens them.
_TIMESTAMP = re.compile(r"(\d{10}|\d{13})(\.\d*)?|\d[.,]\d+[eE]\+(0?9|12)")


class Tags:
    """The tags of many games. A tag that is absent, empty or "?" is null."""

    def __init__(self, values: Callable[[str], pa.BinaryArray]) -> None:
        self._values = values
        self._read: dict[str, pa.Array] = {}

    def get(self, name: str, read: Callable[[str], Any] | None = None, kind: pa.DataType = None) -> pa.Array:
        if name not in self._read:
            self._read[name] = self._texts(self._values(name))
        texts = self._read[name]
        if read is None:
            return texts
        # Each different text is held once, so Python need only look at those.
        distinct = texts.dictionary_encode()
        values = [read(text) for text in distinct.dictionary.to_pylist()]
        return pa.array(values, kind or pa.string()).take(distinct.indices)

    def test(self, name: str, holds: Callable[[str], bool]) -> np.ndarray:
        return self.get(name, holds, pa.bool_()).fill_null(False).to_numpy(zero_copy_only=False)

    def _texts(self, raw: pa.BinaryArray) -> pa.Array:
        if not raw.total_values_length:
            return pa.nulls(len(raw), pa.string())
        texts, joined = raw.view(pa.string()), raw.buffers()[2].to_pybytes()
        if not joined.isascii() or b"\\" in joined:
            special = pc.or_(pc.invert(pc.string_is_ascii(texts)), pc.match_substring(raw, "\\"))
            distinct = raw.filter(special).dictionary_encode()
            plain = [_plain(value.decode(errors="replace")) for value in distinct.dictionary.to_pylist()]
            texts = pc.replace_with_mask(texts, special, pa.array(plain, pa.string()).take(distinct.indices))
        texts = pc.utf8_trim_whitespace(texts)
        return pc.if_else(pc.is_in(texts, _UNKNOWN), None, texts)


def _plain(value: str) -> str:
    """One spelling for a name, whichever program saved it."""
    return unicodedata.normalize("NFC", _ESCAPE.sub(r"\1", value)).replace("\xa0", " ")


def in_header(text: bytes, found: Scan, name: str) -> pa.BinaryArray:
    return cut_out(text, found.tags[:, TAGS.index(name)])


def forfeit_result(mark: str) -> str | None:
    """None unless it is the mark of a forfeit."""
    return FORFEITS.get(re.sub("[–—−]", "-", mark).replace(" ", "").lower())


def result_of(text: str) -> str | None:
    """None where it does not say who won."""
    result = RESULTS.get(text) or forfeit_result(text)
    return None if result == "*" else result


def columns(tags: Tags, found: Scan) -> dict[str, pa.Array]:
    ending = pa.array(found.results, pa.string(), mask=found.results == "*")
    forfeit = tags.get("result", lambda text: forfeit_result(text) and "forfeit")
    return {
        "result": pc.coalesce(ending, tags.get("result", result_of), pa.array(found.noted, pa.string()), "*"),
        "id": pc.coalesce(tags.get("gameid"), _ids(tags.get("site")), _ids(tags.get("link"))),
        "white": tags.get("white"),
        "black": tags.get("black"),
        "white_elo": tags.get("whiteelo", _elo, pa.int32()),
        "black_elo": tags.get("blackelo", _elo, pa.int32()),
        "date": pc.coalesce(tags.get("date", _date), tags.get("utcdate", _date)),
        "time_control": tags.get("timecontrol"),
        "termination": pc.coalesce(tags.get("termination"), forfeit),
    }


def has_bot(tags: Tags) -> np.ndarray:
    white, black = (
        tags.test(name, lambda title: title.upper() == "BOT") for name in ("whitetitle", "blacktitle")
    )
    return white | black


def _ids(addresses: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*pc.extract_regex(addresses, _ADDRESS).flatten(), "")


@lru_cache(maxsize=1 << 13)
def _elo(text: str) -> int | None:
    # Lichess marks a provisional rating with "?", and 0 means unrated. Spreadsheets add the rest.
    match = re.fullmatch(r"([1-9][.,'\s][0-9]{3}|[0-9]{1,4})(\?|[.,][0-9]*)?", text)
    return (int(re.sub(r"\D", "", match[1])) or None) if match else None


@lru_cache(maxsize=1 << 13)
def _date(text: str) -> str:
    if _TIMESTAMP.fullmatch(text):
        stamp = float(text.replace(",", "."))
        return f"{datetime.fromtimestamp(stamp / 1000 if stamp > 1e11 else stamp, UTC):%Y.%m.%d}"
    if match := _DATE.match(text):
        return f"{match[1]}.{match[2]:0>2}.{match[3]:0>2}"
    for form in _OTHER_DATES:
        with suppress(ValueError):
            return f"{datetime.strptime(text, form):%Y.%m.%d}"
    return text
