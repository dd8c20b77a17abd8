"""Games to rate or to calibrate on, each with the name of its time control."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from daydream.corpus.local_files import read_file
from daydream.corpus.report import Report, games, listing, require_usable
from daydream.corpus.selection import speed
from daydream.game.rules import Rules
from daydream.util.errors import DaydreamError

log = logging.getLogger(__name__)
UNKNOWN = "unknown"
COLOURS = ("white", "black")
WHITE_POINTS = {"1-0": 1.0, "0-1": 0.0, "1/2-1/2": 0.5}
_IN_EVENT = re.compile(r"\b(ultrabullet|bullet|blitz|rapid|classical|correspondence)\b")


def speed_of(time_control: str | None, event: str | None) -> str:
    """From the TimeControl tag, or else from an event such as "Rated Blitz game"."""
    named = _IN_EVENT.search((event or "").lower())
    return speed(time_control or "") or (named[1] if named else UNKNOWN)


def name_key(name: str | None) -> str:
    """The same for every way to type one name: in any case, spacing, or composition of its accents."""
    return "".join(unicodedata.normalize("NFD", name or "").casefold().split())


def require_file(path: Path) -> None:
    if not path.is_file():
        cause = (
            "is not a plain file. Name a file of games" if path.exists() else "does not exist. Check the path"
        )
        raise DaydreamError(f"{path} {cause}.")


def read_games(path: Path, rules: Rules, encoding: str | None = None) -> Iterator[dict[str, Any]]:
    """The usable games of any file that can be imported: the corpus's columns, `speed` and `bot`."""
    require_file(path)
    report = Report()
    for batch in require_usable(
        read_file(path, rules, encoding), str(path), "Elo applies to standard chess only."
    ):
        report.count(batch, len(batch.games))
        columns = batch.games.to_pylist(), batch.tags.get("event").to_pylist(), batch.bots, batch.reasons
        for game, event, bot, unusable in zip(*columns, strict=True):
            if not unusable:
                yield game | {"speed": speed_of(game["time_control"], event), "bot": bool(bot)}
    if report.skipped:
        log.warning(
            "Skipped %s (%s). The first: %s",
            games(report.skipped.total()), listing(report.skipped), report.examples[0],
        )  # fmt: skip
