"""Reads the games that are to be rated or calibrated on, and names the time control of each."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from daydream.corpus.local_files import read_file
from daydream.corpus.pgn.time_controls import speed_of_time_control
from daydream.corpus.report import ImportReport, count_games, reasons_in_words, require_usable
from daydream.game.rules import Rules
from daydream.util.errors import DaydreamError

log = logging.getLogger(__name__)

# A game has the columns of a corpus. It also has "speed", the name of its time control, and perhaps "bot".
InputGame = dict[str, Any]
GamesByNumber = dict[int, InputGame]  # An analysis names its games by these numbers.

UNKNOWN_SPEED = "unknown"
COLOURS = ("white", "black")
WHITE_POINTS = {"1-0": 1.0, "0-1": 0.0, "1/2-1/2": 0.5}
_IN_EVENT = re.compile(r"\b(ultrabullet|bullet|blitz|rapid|classical|correspondence)\b")


def speed_of(time_control: str | None, event: str | None) -> str:
    """Name a time control, from the TimeControl tag or else from an event such as "Rated Blitz game"."""
    named = _IN_EVENT.search((event or "").lower())
    return speed_of_time_control(time_control or "") or (named[1] if named else UNKNOWN_SPEED)


def name_key(name: str | None) -> str:
    """Return a key that is the same however a name is typed, in case, spacing or accent encoding."""
    return "".join(unicodedata.normalize("NFD", name or "").casefold().split())


def require_file(path: Path) -> None:
    if not path.exists():
        raise DaydreamError(f"{path} does not exist. Check the path.")
    if not path.is_file():
        raise DaydreamError(f"{path} is not a plain file. Name a file of games.")


def read_games(path: Path, rules: Rules, encoding: str | None = None) -> Iterator[InputGame]:
    """Yield the usable games of any file that `daydream ingest` reads, and warn of the others."""
    require_file(path)
    report = ImportReport()
    batches = read_file(path, rules, encoding)
    for batch in require_usable(batches, str(path), "Elo applies to standard chess only."):
        report.count(batch, len(batch.games))
        rows = batch.games.to_pylist()
        events = batch.tags.get("event").to_pylist()
        for game, event, has_bot, is_unusable in zip(rows, events, batch.bots, batch.reasons, strict=True):
            if not is_unusable:
                yield game | {"speed": speed_of(game["time_control"], event), "bot": bool(has_bot)}
    if report.skipped:
        skipped = count_games(report.skipped.total())
        log.warning(
            "Skipped %s (%s). The first: %s", skipped, reasons_in_words(report.skipped), report.examples[0]
        )
