"""Selects which of the games that an import reads are stored.

A usable game must first pass the filter. Of those that pass, either the first are kept, up to a quota, or
else a seeded sample of them all.
"""

import logging
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.corpus.batch import ImportedBatch
from daydream.corpus.duplicates import HASH_RANGE, GameHashSet, hash_games
from daydream.corpus.pgn.time_controls import speed_of_time_control
from daydream.corpus.report import ImportReport, count_games, reasons_in_words
from daydream.corpus.schema import SCHEMA, write_games
from daydream.settings import CorpusSettings, FilterSettings
from daydream.util.errors import DaydreamError
from daydream.util.progress import Progress

log = logging.getLogger(__name__)

# The reasons for which the filter drops a game, each with the settings behind it.
# A game that has several reasons is counted under the first.
_SETTINGS_BY_REASON = {
    "no ratings": ("min_elo", "max_elo"),
    "rated too low": ("min_elo",),
    "rated too high": ("max_elo",),
    "too short": ("min_plies",),
    "abandoned": ("abandoned",),
    "bot": ("bots",),
    "no time control": ("speeds",),
    "another speed": ("speeds",),
}
# The value that lets every game through, for each setting where that is not null.
_LOOSEST_VALUE_BY_SETTING = {"min_plies": "1", "abandoned": "true", "bots": "true"}
# The option of `daydream ingest`, for each setting whose option has another name.
_OPTION_BY_SETTING = {"abandoned": "--no-abandoned", "bots": "--no-bots", "speeds": "--speed"}
_UNRATED = -1


@dataclass(frozen=True)
class GameSelection:
    """Which games an import is to keep."""

    filter: FilterSettings
    quota: int | None
    """The most games to keep, or None for no limit."""
    sample: bool
    """Whether to keep a seeded sample in place of the first games. A sample needs a quota."""
    seed: int
    distinct: bool = True
    """Whether to drop a game that repeats an earlier game's moves. A sample always does."""
    from_options: bool = False
    """Whether the user gave command-line options, so that an error must name those and not settings."""

    @classmethod
    def from_settings(cls, settings: CorpusSettings) -> Self:
        return cls(settings.filter, settings.games, settings.sample, settings.seed)


def write_selected(
    batches: Iterable[ImportedBatch],
    out: Path,
    selection: GameSelection,
    raw_inputs: Mapping[str, str],
    scratch: Path | None = None,
) -> ImportReport:
    """Write the selected games to `out`, read no further than that takes, and log what became of the rest.

    `raw_inputs` goes into the file's metadata. If a `scratch` path is given, the file is written there, and
    the caller moves it to `out`.
    """
    report = ImportReport()
    if selection.sample:
        tables = _take_sample(batches, selection, report, spool_folder=out.parent)
    else:
        tables = _take_first(batches, selection, report)
    report.kept = write_games(scratch or out, _require_a_game(tables, selection, report), raw_inputs)
    report.log_summary(out, duplicates_dropped=selection.distinct or selection.sample)
    if selection.quota is not None and report.kept < selection.quota:
        log.warning(
            "%s: the source ended after %s, short of the %s asked for. Going on with those.",
            out,
            count_games(report.kept),
            f"{selection.quota:,}",
        )
    return report


def _take_first(
    batches: Iterable[ImportedBatch], selection: GameSelection, report: ImportReport
) -> Iterator[pa.Table]:
    """Yield the games that pass the filter, until the quota is met, and count them all in `report`."""
    seen = GameHashSet()
    remaining = selection.quota  # None means that there is no quota.
    with Progress("Importing", selection.quota, "games") as progress:
        for batch in batches:
            passing_rows, filter_reasons = _apply_filter(batch, selection.filter)
            is_new = seen.add(_sample_hashes(batch.games, selection)[passing_rows])
            kept_rows = passing_rows[is_new] if selection.distinct else passing_rows
            if remaining is not None:
                kept_rows = kept_rows[:remaining]
                remaining -= len(kept_rows)

            # The games after the one that meets the quota do not count as read.
            rows_read = int(kept_rows[-1]) + 1 if remaining == 0 else len(batch.games)
            report.count(batch, rows_read)
            report.filtered.update(filter(None, filter_reasons[:rows_read]))
            report.duplicates += int((passing_rows[~is_new] < rows_read).sum())
            progress.update(len(kept_rows))
            yield batch.games if len(kept_rows) == len(batch.games) else batch.games.take(kept_rows)
            if remaining == 0:
                return


def _take_sample(
    batches: Iterable[ImportedBatch], selection: GameSelection, report: ImportReport, spool_folder: Path
) -> Iterator[pa.Table]:
    """Yield the sample, in the order of the input, and count all games in `report`.

    The sample is the `quota` games with the lowest hashes. The highest of those hashes, the threshold, is
    known only at the end. So each game that is within the threshold so far waits in a temporary file.
    """
    assert selection.quota is not None
    seen = GameHashSet()
    lowest_hashes = np.empty(0, np.uint64)
    threshold = np.uint64(HASH_RANGE - 1)
    write_options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with tempfile.TemporaryFile(dir=spool_folder) as spool:
        with (
            pa.ipc.new_stream(spool, SCHEMA, options=write_options) as writer,
            Progress("Sampling", None, "games") as progress,
        ):
            for batch in batches:
                rows, filter_reasons = _apply_filter(batch, selection.filter)
                report.count(batch, len(batch.games))
                report.filtered.update(filter(None, filter_reasons))

                hashes = _sample_hashes(batch.games, selection)[rows]
                is_candidate = hashes <= threshold
                rows = rows[is_candidate]
                hashes = hashes[is_candidate]
                is_new = seen.add(hashes)
                lowest_hashes = np.concatenate([lowest_hashes, hashes[is_new]])
                if len(lowest_hashes) >= selection.quota:
                    lowest_hashes = np.partition(lowest_hashes, selection.quota - 1)[: selection.quota]
                    threshold = lowest_hashes[-1]
                writer.write_table(batch.games.take(rows[is_new & (hashes <= threshold)]))
                progress.update(len(batch.games))

        spool.seek(0)
        for record_batch in pa.ipc.open_stream(spool):
            candidates = pa.Table.from_batches([record_batch])
            yield candidates.filter(_sample_hashes(candidates, selection) <= threshold)


def _sample_hashes(table: pa.Table, selection: GameSelection) -> np.ndarray:
    """Return the hashes that rank games for a sample. They also tell which games are duplicates."""
    return hash_games(table, selection.seed, "sample")


def _apply_filter(batch: ImportedBatch, settings: FilterSettings) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of the usable games that pass the filter, and for every row why the filter drops it.

    The reason is "" for a game that passes, and for one that is unusable anyway.
    """
    failures = _find_failures(batch, settings)
    is_passing = batch.reasons == ""
    filter_reasons = np.full(len(batch.games), "", object)
    for reason in _SETTINGS_BY_REASON:
        if reason in failures:
            filter_reasons[is_passing & failures[reason]] = reason
            is_passing &= ~failures[reason]
    return np.flatnonzero(is_passing), filter_reasons


def _find_failures(batch: ImportedBatch, settings: FilterSettings) -> dict[str, np.ndarray]:
    """Return, for each reason that the settings turn on, whether each game fails the filter for it."""
    table = batch.games
    failures = {"too short": pc.list_value_length(table["moves"]).to_numpy() < settings.min_plies}

    ratings = np.stack([table[name].fill_null(_UNRATED).to_numpy() for name in ("white_elo", "black_elo")])
    lower_rating = ratings.min(axis=0)  # [games]
    higher_rating = ratings.max(axis=0)  # [games]
    if settings.min_elo is not None or settings.max_elo is not None:
        failures["no ratings"] = lower_rating == _UNRATED
    if settings.min_elo is not None:
        failures["rated too low"] = lower_rating < settings.min_elo
    if settings.max_elo is not None:
        failures["rated too high"] = higher_rating > settings.max_elo

    if not settings.abandoned:
        is_abandoned = pc.match_substring(table["termination"], "abandon", ignore_case=True)
        failures["abandoned"] = is_abandoned.fill_null(False).to_numpy()
    if not settings.bots:
        failures["bot"] = batch.bots
    if settings.speeds is not None:
        # Python need only look at each distinct time control once.
        encoded = table["time_control"].fill_null("").combine_chunks().dictionary_encode()
        speeds = [speed_of_time_control(time_control) for time_control in encoded.dictionary.to_pylist()]
        speed_indices = encoded.indices.to_numpy()
        failures["no time control"] = np.array([name is None for name in speeds])[speed_indices]
        failures["another speed"] = np.array([name not in settings.speeds for name in speeds])[speed_indices]
    return failures


def _require_a_game(
    tables: Iterator[pa.Table], selection: GameSelection, report: ImportReport
) -> Iterator[pa.Table]:
    """Yield the tables, and fail after the last if all were empty."""
    game_count = 0
    for table in tables:
        game_count += len(table)
        yield table
    if game_count == 0:
        advice = _advice_to_loosen_filter(selection, report)
        raise DaydreamError(f"No game passes the filter ({reasons_in_words(report.filtered)}). {advice}.")


def _advice_to_loosen_filter(selection: GameSelection, report: ImportReport) -> str:
    """Tell the user how to turn off the settings, or the options, for which games were dropped."""
    blamed = {name for reason in report.filtered for name in _SETTINGS_BY_REASON[reason]}
    names = [name for name, value in selection.filter if name in blamed and value is not None]
    if selection.from_options:
        options = [_OPTION_BY_SETTING.get(name, "--" + name.replace("_", "-")) for name in names]
        return "Leave out " + " and ".join(options)
    changes = [f"corpus.filter.{name} to {_LOOSEST_VALUE_BY_SETTING.get(name, 'null')}" for name in names]
    return "Set " + " and ".join(changes)
