"""Joins a tier's parts into its corpus. A part is a shard of self-play, a month of Lichess, or an import."""

import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.corpus.duplicates import HASH_RANGE, GameHashSet, hash_games
from daydream.corpus.schema import SCHEMA, read_raw_inputs, stream_games, write_games
from daydream.results.corpus import CorpusDescription
from daydream.settings import CorpusSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic, sha256
from daydream.util.parquet import open_table

log = logging.getLogger(__name__)


def write_corpus(parts: list[Path], out: Path, about: Path, settings: CorpusSettings, shared: bool) -> None:
    """Write a tier's corpus.parquet to `out`, and its corpus.json to `about`.

    If the corpus is `shared`, its only part is another tier's finished corpus, which is copied.
    """
    if shared:
        with atomic(out) as scratch:
            shutil.copyfile(parts[0], scratch)
    else:
        assemble(parts, out, settings)
    description = CorpusDescription(
        settings=settings.model_dump(mode="json", exclude_unset=True),
        games=open_table(out).metadata.num_rows,
        sha256=sha256(out),
        raw_inputs=read_raw_inputs(out),
    )
    description.write(about)


def assemble(parts: list[Path], out: Path, settings: CorpusSettings) -> None:
    """Join the parts in order, drop duplicates, stop at the quota, and assign each game to a split."""
    threshold = _validation_threshold(parts, settings)
    tables = (_with_split(games, hashes < threshold) for games, hashes in _distinct_games(parts, settings))
    raw_inputs: dict[str, str] = {}
    for part in parts:
        raw_inputs |= read_raw_inputs(part)
    game_count = write_games(out, tables, raw_inputs)
    if settings.games is not None and game_count < settings.games:
        log.warning(
            "%s has %s distinct games, short of the %s that corpus.games asks for. Going on with those.",
            out,
            f"{game_count:,}",
            f"{settings.games:,}",
        )


def _with_split(games: pa.Table, is_validation: np.ndarray) -> pa.Table:
    splits = pc.if_else(pa.array(is_validation), "validation", "train")
    return games.set_column(SCHEMA.get_field_index("split"), "split", splits)


def _distinct_games(parts: list[Path], settings: CorpusSettings) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """Yield the games that repeat no earlier one, up to the quota, with the hashes that decide the split."""
    seen = GameHashSet()
    remaining = settings.games  # None means that there is no quota.
    for part in parts:
        for games in stream_games(part):
            hashes = hash_games(games, settings.seed, "split")
            is_new = seen.add(hashes)
            rows = np.flatnonzero(is_new)[:remaining]
            if len(rows):
                yield games.take(rows), hashes[rows]
            if remaining is not None:
                remaining -= len(rows)
            if remaining == 0:
                return


def _validation_threshold(parts: list[Path], settings: CorpusSettings) -> np.uint64:
    """Return the hash below which a game is held out for validation.

    The threshold is a fixed share of all possible hashes, so that a game stays in its split as the corpus
    grows. It moves only if one of the two splits would be empty.
    """
    threshold = int(settings.validation * HASH_RANGE)
    lowest = HASH_RANGE
    highest = -1
    for _, hashes in _distinct_games(parts, settings):
        lowest = min(lowest, int(hashes.min()))
        highest = max(highest, int(hashes.max()))
        if lowest < threshold <= highest:
            break  # Each split has a game.
    if lowest >= highest:
        found = "only 1 distinct game" if lowest == highest else "no game"
        raise DaydreamError(
            f"The corpus has {found}, and needs 2: one to train on and one to validate. "
            "Add games, widen corpus.filter, or for self-play raise corpus.selfplay.opening_plies."
        )
    return np.uint64(min(max(threshold, lowest + 1), highest))
