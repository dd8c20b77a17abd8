"""Reads the tags of many games at once, and turns them into the corpus's columns."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.corpus.pgn.lexer import LexedGames, extract_spans
from daydream.corpus.pgn.tokens import RESULT_BY_SPELLING, TAG_NAMES

# The marks that stand in place of a result when a game is forfeited, each with the result that it gives.
_RESULT_BY_FORFEIT_MARK = {
    **dict.fromkeys(("+/-", "+-", "+:-", "+--", "1f-0f", "1-0ff", "1-0f"), "1-0"),
    **dict.fromkeys(("-/+", "-+", "-:+", "--+", "0f-1f", "0-1ff", "0-1f"), "0-1"),
    **dict.fromkeys(("-/-", "-:-", "---", "0-0", "0:0", "0f-0f"), "*"),
}
_UNKNOWN_VALUES = pa.array(["", "?", "??", "????.??.??"])
_ESCAPED_CHARACTER = re.compile(r'\\(["\\])')
_NO_BREAK_SPACE = "\xa0"
# A game's URL ends in its id, which is a code of eight characters on Lichess and a number on Chess.com.
_GAME_URL = r"(?:lichess\.org/|chess\.com/(?:\w+/)+)(?:(?P<code>\w{8})(?:/|#|$)|(?P<number>\d+)$)"
# Lichess marks a provisional rating with "?". A spreadsheet may write 1500 as "1,500" or as "1500.0".
_RATING = re.compile(r"(?P<whole>[1-9][.,'\s][0-9]{3}|[0-9]{1,4})(\?|[.,][0-9]*)?")
_YEAR_FIRST_DATE = re.compile(r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)")
# A date such as 01/02/2024 may be either of two days, so no format here reads it.
_OTHER_DATE_FORMATS = ("%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
# This matches seconds or milliseconds since 1970, which a spreadsheet may shorten to "1.51486E+12".
_TIMESTAMP = re.compile(r"(\d{10}|\d{13})(\.\d*)?|\d[.,]\d+[eE]\+(0?9|12)")
_MAX_TIMESTAMP_IN_SECONDS = 1e11


class GameTags:
    """The tags of many games, as one column for each name in TAG_NAMES.

    `read_raw` returns a tag's undecoded value in each game. It is called when the tag is first asked for.
    """

    def __init__(self, read_raw: Callable[[str], pa.BinaryArray]) -> None:
        self._read_raw = read_raw
        self._columns: dict[str, pa.Array] = {}

    def get(self, name: str) -> pa.Array:
        """Return a tag's text in each game. It is null where the tag is absent, empty or "?"."""
        if name not in self._columns:
            self._columns[name] = _decode_values(self._read_raw(name))
        return self._columns[name]

    def convert(self, name: str, function: Callable[[str], object], data_type: pa.DataType) -> pa.Array:
        """Return `function` of a tag's text in each game, and null where the text is null."""
        encoded = self.get(name).dictionary_encode()  # Python need only look at each distinct text once.
        values = [function(text) for text in encoded.dictionary.to_pylist()]
        return pa.array(values, data_type).take(encoded.indices)

    def satisfies(self, name: str, condition: Callable[[str], bool]) -> np.ndarray:
        """Return for each game whether it has the tag, with a text that meets the condition."""
        return self.convert(name, condition, pa.bool_()).fill_null(False).to_numpy(zero_copy_only=False)


def raw_tag_values(text: bytes, lexed: LexedGames, name: str) -> pa.BinaryArray:
    """Return a tag's value in each game as it stands in the text. It is empty where the tag is absent."""
    return extract_spans(text, lexed.tag_spans[:, TAG_NAMES.index(name)])


def _decode_values(raw: pa.BinaryArray) -> pa.Array:
    """Return the values as trimmed text, with null for those that say nothing."""
    if not raw.total_values_length:
        return pa.nulls(len(raw), pa.string())
    texts = raw.view(pa.string())
    _validity, _offsets, data = raw.buffers()
    all_bytes = data.to_pybytes()
    # Most values are plain ASCII. Only the others go through Python.
    if not all_bytes.isascii() or b"\\" in all_bytes:
        is_special = pc.or_(pc.invert(pc.string_is_ascii(texts)), pc.match_substring(raw, "\\"))
        encoded = raw.filter(is_special).dictionary_encode()
        distinct = [_normalize_value(value) for value in encoded.dictionary.to_pylist()]
        texts = pc.replace_with_mask(texts, is_special, pa.array(distinct, pa.string()).take(encoded.indices))
    texts = pc.utf8_trim_whitespace(texts)
    return pc.if_else(pc.is_in(texts, _UNKNOWN_VALUES), None, texts)


def _normalize_value(value: bytes) -> str:
    """Undo PGN's escapes, and spell accents and spaces in one way, whichever program saved the name."""
    unescaped = _ESCAPED_CHARACTER.sub(r"\1", value.decode(errors="replace"))
    return unicodedata.normalize("NFC", unescaped).replace(_NO_BREAK_SPACE, " ")


def tag_columns(tags: GameTags, lexed: LexedGames) -> dict[str, pa.Array]:
    """Return those columns of the corpus that come from the games' tags and results, by name."""
    movetext_results = pa.array(lexed.results, pa.string(), mask=lexed.results == "*")
    tag_results = tags.convert("result", _parse_result, pa.string())
    comment_results = pa.array(lexed.comment_results, pa.string())
    forfeits = tags.convert("result", lambda text: "forfeit" if forfeit_result(text) else None, pa.string())
    return {
        "result": pc.coalesce(movetext_results, tag_results, comment_results, "*"),
        "id": pc.coalesce(tags.get("gameid"), _ids_in_urls(tags.get("site")), _ids_in_urls(tags.get("link"))),
        "white": tags.get("white"),
        "black": tags.get("black"),
        "white_elo": tags.convert("whiteelo", _parse_rating, pa.int32()),
        "black_elo": tags.convert("blackelo", _parse_rating, pa.int32()),
        "date": pc.coalesce(
            tags.convert("date", _normalize_date, pa.string()),
            tags.convert("utcdate", _normalize_date, pa.string()),
        ),
        "time_control": tags.get("timecontrol"),
        "termination": pc.coalesce(tags.get("termination"), forfeits),
    }


def has_bot_player(tags: GameTags) -> np.ndarray:
    """Return for each game whether either player has the title BOT."""
    return tags.satisfies("whitetitle", _is_bot_title) | tags.satisfies("blacktitle", _is_bot_title)


def _is_bot_title(title: str) -> bool:
    return title.upper() == "BOT"


def forfeit_result(text: str) -> str | None:
    """Return the result that a forfeit's mark gives, such as "1-0" for "+/-". Any other text gives None."""
    mark = re.sub("[–—−]", "-", text).replace(" ", "").lower()
    return _RESULT_BY_FORFEIT_MARK.get(mark)


def _parse_result(text: str) -> str | None:
    """Return a Result tag in its standard form, or None unless it gives a win or a draw."""
    result = RESULT_BY_SPELLING.get(text) or forfeit_result(text)
    return None if result == "*" else result


def _ids_in_urls(urls: pa.Array) -> pa.Array:
    """Return the game's id in each URL of Lichess or Chess.com, and null for any other text."""
    codes, numbers = pc.extract_regex(urls, _GAME_URL).flatten()
    return pc.binary_join_element_wise(codes, numbers, "")  # One of the two is empty.


@lru_cache(maxsize=1 << 13)
def _parse_rating(text: str) -> int | None:
    match = _RATING.fullmatch(text)
    if not match:
        return None
    rating = int(re.sub(r"\D", "", match["whole"]))
    return rating or None  # A rating of 0 means that the player is unrated.


@lru_cache(maxsize=1 << 13)
def _normalize_date(text: str) -> str:
    """Return a date in PGN's form, YYYY.MM.DD. A date that cannot be read with certainty stays as it is."""
    if _TIMESTAMP.fullmatch(text):
        timestamp = float(text.replace(",", "."))
        seconds = timestamp / 1000 if timestamp > _MAX_TIMESTAMP_IN_SECONDS else timestamp
        return f"{datetime.fromtimestamp(seconds, UTC):%Y.%m.%d}"
    if match := _YEAR_FIRST_DATE.match(text):
        return f"{match['year']}.{match['month']:0>2}.{match['day']:0>2}"
    for date_format in _OTHER_DATE_FORMATS:
        with suppress(ValueError):
            return f"{datetime.strptime(text, date_format):%Y.%m.%d}"
    return text
