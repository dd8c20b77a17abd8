"""From the games that were read to those that are stored: filter, duplicates, quota and sample."""

import logging
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from daydream._errors import DaydreamError
from daydream._progress import progress
from daydream.corpus import filters
from daydream.corpus.batch import Batch
from daydream.corpus.distinct import Seen, keys
from daydream.corpus.report import Report, games, listing
from daydream.corpus.schema import SCHEMA
from daydream.corpus.store import write_games
from daydream.settings import CorpusSettings, FilterSettings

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
    rejected = filters.rejections(batch.games, batch.bots, choice.filter)
    rejected[batch.reasons != ""] = ""
    rows = np.flatnonzero((batch.reasons == "") & (rejected == ""))
    return rejected, rows, keys(batch.games, choice.seed, "sample")[rows]


def _first(batches: Iterable[Batch], choice: Choice, report: Report) -> Iterator[pa.Table]:
    seen, room = Seen(), choice.quota
    with progress("Importing", choice.quota, "games") as bar:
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
            progress("Sampling", None, "games") as meter,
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
    blamed = {name for reason in report.filtered for name in filters.SETTINGS[reason]}
    names = [name for name, value in choice.filter if name in blamed and value is not None]
    if choice.from_options:
        advice = "Leave out " + " and ".join(_OPTIONS.get(n, "--" + n.replace("_", "-")) for n in names)
    else:
        advice = "Set " + " and ".join(f"corpus.filter.{n} to {_LOOSER.get(n, 'null')}" for n in names)
    raise DaydreamError(f"No game passes the filter ({listing(report.filtered)}). {advice}.")
