"""What a game's tags say: the corpus's columns, and whether the game belongs to the rule set."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.corpus.decoding import Decoder
from daydream.corpus.scan import RESULTS, TAGS, cut_out
from daydream.game.rules import Rules

_UNKNOWN = {"", "?", "??", "????.??.??"}
_STANDARD = {"standard", "chess", "normal", "classical", "standardchess", "orthodox"}
_ESCAPE = re.compile(r'\\(["\\])')
_ADDRESS = re.compile(r"(?:lichess\.org/|chess\.com/(?:\w+/)+)(\w{8}(?=/|#|$)|\d+$)")
_DATE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")


class Tags:
    """The tags of many games. A tag that is absent, empty or "?" is null."""

    def __init__(self, values: Callable[[str], pa.DictionaryArray], decode: Decoder) -> None:
        self._values = values
        self._decode = decode

    @classmethod
    def of_text(cls, text: bytes, spans: np.ndarray, decode: Decoder) -> "Tags":
        return cls(lambda name: cut_out(text, spans[:, TAGS.index(name)]), decode)

    def get(self, name: str, read: Callable[[str], Any] = str, kind: pa.DataType = None) -> pa.Array:
        values = self._values(name)
        texts = [
            (raw.decode() if raw.isascii() else self._decode(raw)).strip()
            for raw in values.dictionary.to_pylist()
        ]
        known = [
            None if text in _UNKNOWN else read(_ESCAPE.sub(r"\1", text) if "\\" in text else text)
            for text in texts
        ]
        return pa.array(known, kind or pa.string()).take(values.indices)

    def test(self, name: str, holds: Callable[[str], bool]) -> np.ndarray:
        return self.get(name, holds, pa.bool_()).fill_null(False).to_numpy(zero_copy_only=False)


def columns(tags: Tags, endings: np.ndarray) -> dict[str, pa.Array]:
    """`endings` are the results that close the movetexts. The Result tag stands in for a "*"."""
    ending = pa.array(endings, pa.string())
    return {
        "result": pc.if_else(pc.equal(ending, "*"), tags.get("result", RESULTS.get).fill_null("*"), ending),
        "id": pc.coalesce(tags.get("gameid"), tags.get("site", _id), tags.get("link", _id)),
        "white": tags.get("white"),
        "black": tags.get("black"),
        "white_elo": tags.get("whiteelo", _elo, pa.int32()),
        "black_elo": tags.get("blackelo", _elo, pa.int32()),
        "date": pc.coalesce(tags.get("date", _date), tags.get("utcdate", _date)),
        "time_control": tags.get("timecontrol"),
        "termination": tags.get("termination"),
    }


def has_bot(tags: Tags) -> np.ndarray:
    white, black = (
        tags.test(name, lambda title: title.upper() == "BOT") for name in ("whitetitle", "blacktitle")
    )
    return white | black


def is_other_variant(tags: Tags, rules: Rules) -> np.ndarray:
    names = {_squeeze(rules.name), "fromposition"}
    base = rules.definition["base"]
    if not rules.definition["options"]:
        names |= _STANDARD if base == "chess" else {base}
    return tags.test("variant", lambda name: _squeeze(name) not in names)


def is_set_up(tags: Tags, rules: Rules) -> np.ndarray:
    start = rules.start_fen.split()[:3]
    return tags.test("fen", lambda fen: fen.split()[:3] != start[: len(fen.split())])


def _squeeze(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _id(address: str) -> str | None:
    match = _ADDRESS.search(address)
    return match[1] if match else None


def _elo(text: str) -> int | None:
    # Lichess marks a provisional rating with "?", data frames add ".0", and 0 means unrated.
    match = re.fullmatch(r"([0-9]{1,4})(\?|\.0*)?", text)
    return (int(match[1]) or None) if match else None


def _date(text: str) -> str:
    match = _DATE.match(text)
    return f"{match[1]}.{match[2]:0>2}.{match[3]:0>2}" if match else text
