"""From the games that were read to those that are stored: filter, duplicates, quota and sample."""

import logging
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.corpus.batch import Batch
from daydream.corpus.duplicates import Seen, keys
from daydream.corpus.report import Report, games, listing
from daydream.corpus.schema import SCHEMA, write_games
from daydream.settings import CorpusSettings, FilterSettings
from daydream.settings.corpus import Speed
from daydream.util.errors import DaydreamError
from daydream.util.progress import Progress

log = logging.getLogger(__name__)
_LOOSER = {"min_plies": "1", "abandoned": "true", "bots": "true"}  # the others become null
_OPTIONS = {"abandoned": "--no-abandoned", "bots": "--no-bots", "speeds": "--speed"}


@dataclass(frozen=True)
class Choice:
    filter: FilterSettings
    quota: int | None
    sample: bool  # needs a quota, and is always distinct
    seed: int
    distinct: bool = True
    from_options: bool = False  # advice names command-line options, not settings

    @classmethod
    def of(cls, settings: CorpusSettings) -> Self:
        return cls(settings.filter, settings.games, settings.sample, settings.seed)


def store_chosen(
    batches: Iterable[Batch],
    out: Path,
    choice: Choice,
    hashes: Mapping[str, str],
    scratch: Path | None = None,
) -> Report:
    """Write the chosen games, reading no further than that takes, and log what became of the rest."""
    report = Report()
    chosen = _sample(batches, out, choice, report) if choice.sample else _first(batches, choice, report)
    report.kept = write_games(scratch or out, _require_some(chosen, choice, report), hashes)
    report.log(out, "dropped" if choice.distinct or choice.sample else "kept; --distinct drops them")
    if choice.quota is not None and report.kept < choice.quota:
        log.warning(
            "%s: the source ended after %s, short of the %s asked for. Going on with those.",
            out, games(report.kept), f"{choice.quota:,}",
        )  # fmt: skip
    return report


def _sift(batch: Batch, choice: Choice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The filter's verdict on each usable game, the rows that pass, and their keys."""
    rejected = rejections(batch.games, batch.bots, choice.filter)
    rejected[batch.reasons != ""] = ""
    rows = np.flatnonzero((batch.reasons == "") & (rejected == ""))
    return rejected, rows, keys(batch.games, choice.seed, "sample")[rows]


def _first(batches: Iterable[Batch], choice: Choice, report: Report) -> Iterator[pa.Table]:
    seen, room = Seen(), choice.quota
    with Progress("Importing", choice.quota, "games") as bar:
        for batch in batches:
            rejected, rows, key = _sift(batch, choice)
            new = seen.add(key)
            kept = (rows[new] if choice.distinct else rows)[:room]
            room = None if room is None else room - len(kept)
            read = int(kept[-1]) + 1 if room == 0 else len(batch.games)
            report.count(batch, read)
            report.filtered.update(filter(None, rejected[:read]))
            report.duplicates += int((rows[~new] < read).sum())
            bar.update(len(kept))
            yield batch.games if len(kept) == len(batch.games) else batch.games.take(kept)
            if room == 0:
                return


def _sample(batches: Iterable[Batch], out: Path, choice: Choice, report: Report) -> Iterator[pa.Table]:
    """The games with the lowest keys, in their order. Candidates wait on disk until the last is known."""
    assert choice.quota is not None
    seen, lowest, bar = Seen(), np.empty(0, np.uint64), np.uint64(2**64 - 1)
    with tempfile.TemporaryFile(dir=out.parent) as spool:
        options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
        with (
            pa.ipc.new_stream(spool, SCHEMA, options=options) as writer,
            Progress("Sampling", None, "games") as meter,
        ):
            for batch in batches:
                rejected, rows, key = _sift(batch, choice)
                report.count(batch, len(batch.games))
                report.filtered.update(filter(None, rejected))
                rows, key = rows[key <= bar], key[key <= bar]
                new = seen.add(key)
                lowest = np.concatenate([lowest, key[new]])
                if len(lowest) >= choice.quota:
                    lowest = np.partition(lowest, choice.quota - 1)[: choice.quota]
                    bar = lowest[-1]
                writer.write_table(batch.games.take(rows[new & (key <= bar)]))
                meter.update(len(batch.games))
        spool.seek(0)
        for candidates in pa.ipc.open_stream(spool):
            table = pa.Table.from_batches([candidates])
            yield table.filter(keys(table, choice.seed, "sample") <= bar)


def _require_some(chosen: Iterator[pa.Table], choice: Choice, report: Report) -> Iterator[pa.Table]:
    count = 0
    for table in chosen:
        count += len(table)
        yield table
    if count:
        return
    blamed = {name for reason in report.filtered for name in SETTINGS[reason]}
    names = [name for name, value in choice.filter if name in blamed and value is not None]
    if choice.from_options:
        advice = "Leave out " + " and ".join(_OPTIONS.get(n, "--" + n.replace("_", "-")) for n in names)
    else:
        advice = "Set " + " and ".join(f"corpus.filter.{n} to {_LOOSER.get(n, 'null')}" for n in names)
    raise DaydreamError(f"No game passes the filter ({listing(report.filtered)}). {advice}.")


UNRATED, NO_CLOCK = "no ratings", "no time control"
# What each reason counts, and the settings behind it.
SETTINGS = {
    UNRATED: ("min_elo", "max_elo"),
    "rated too low": ("min_elo",),
    "rated too high": ("max_elo",),
    "too short": ("min_plies",),
    "abandoned": ("abandoned",),
    "bot": ("bots",),
    NO_CLOCK: ("speeds",),
    "another speed": ("speeds",),
}
_SPEEDS: dict[Speed, int] = {"ultrabullet": 30, "bullet": 180, "blitz": 480, "rapid": 1500}
# A table may give a game's speed in place of its clock.
_NAMED: dict[str, Speed] = {name: name for name in get_args(Speed)} | {"daily": "correspondence"}
_DAY = 86_400


def speed(time_control: str) -> Speed | None:
    """Lichess's name for a TimeControl tag. It counts the clock and 40 increments."""
    if time_control == "-":
        return "correspondence"
    if time_control.lower() in _NAMED:
        return _NAMED[time_control.lower()]
    if minutes := re.match(r"(\d{1,4}) ?(?:['’]|m(?:in\w*)?\.?)(?: ?\+ ?(\d{1,4})|$)", time_control, re.I):
        return speed(f"{60 * int(minutes[1])}+{minutes[2] or 0}")  # It is written as "90 min + 30 sec".
    match = re.match(r"(?:(\d{1,9})/)?(\d{1,9})(?:\+(\d{1,9}))?(?:$|[:.])", time_control)
    if not match:
        return None
    if match[1] == "1" and int(match[2]) >= _DAY:
        return "correspondence"
    seconds = int(match[2]) + 40 * int(match[3] or 0)
    return next((name for name, limit in _SPEEDS.items() if seconds < limit), "classical")


def rejections(games: pa.Table, bots: np.ndarray, settings: FilterSettings) -> np.ndarray:
    """The first of SETTINGS's reasons that each game meets, or "" if it passes."""
    elos = np.stack([games[name].fill_null(-1).to_numpy() for name in ("white_elo", "black_elo")])
    fails = {"too short": pc.list_value_length(games["moves"]).to_numpy() < settings.min_plies}
    if settings.min_elo is not None:
        fails |= {UNRATED: elos.min(0) < 0, "rated too low": elos.min(0) < settings.min_elo}
    if settings.max_elo is not None:
        fails |= {UNRATED: elos.min(0) < 0, "rated too high": elos.max(0) > settings.max_elo}
    if not settings.abandoned:
        abandoned = pc.match_substring(games["termination"], "abandon", ignore_case=True)
        fails["abandoned"] = abandoned.fill_null(False).to_numpy()
    if not settings.bots:
        fails["bot"] = bots
    if settings.speeds is not None:
        clocks = games["time_control"].fill_null("").combine_chunks().dictionary_encode()
        speeds, rows = [speed(clock) for clock in clocks.dictionary.to_pylist()], clocks.indices.to_numpy()
        fails[NO_CLOCK] = np.array([name is None for name in speeds])[rows]
        fails["another speed"] = np.array([name not in settings.speeds for name in speeds])[rows]
    reasons = np.full(len(games), "", object)
    for reason in reversed(SETTINGS):
        if reason in fails:
            reasons[fails[reason]] = reason
    return reasons
