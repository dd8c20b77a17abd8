"""From shards, months or imported files to a tier's corpus."""

import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.corpus.duplicates import Seen, keys
from daydream.corpus.schema import SCHEMA, raw_inputs, stream_games, write_games
from daydream.settings import CorpusSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic, sha256, write_json
from daydream.util.parquet import open_table

log = logging.getLogger(__name__)


def write_corpus(parts: list[Path], out: Path, about: Path, settings: CorpusSettings, shared: bool) -> None:
    """If the corpus is `shared`, its one part is another tier's finished corpus."""
    if shared:
        with atomic(out) as scratch:
            shutil.copyfile(parts[0], scratch)
    else:
        assemble(parts, out, settings)
    description = {
        "settings": settings.model_dump(mode="json", exclude_unset=True),
        "games": open_table(out).metadata.num_rows,
        "sha256": sha256(out),
        "raw_inputs": raw_inputs(out),
    }
    write_json(about, description)


def assemble(parts: list[Path], out: Path, settings: CorpusSettings) -> None:
    """Join the parts in order, drop duplicates, stop at the quota and split by game."""
    bar, column = _validation_bar(parts, settings), SCHEMA.get_field_index("split")
    tables = (
        games.set_column(column, "split", pc.if_else(pa.array(key < bar), "validation", "train"))
        for games, key in _distinct(parts, settings)
    )
    hashes = {name: digest for part in parts for name, digest in raw_inputs(part).items()}
    count = write_games(out, tables, hashes)
    if settings.games is not None and count < settings.games:
        log.warning(
            "%s has %s distinct games, short of the %s that corpus.games asks for. Going on with those.",
            out, f"{count:,}", f"{settings.games:,}",
        )  # fmt: skip


def _distinct(parts: list[Path], settings: CorpusSettings) -> Iterator[tuple[pa.Table, np.ndarray]]:
    seen, room = Seen(), settings.games
    for part in parts:
        for games in stream_games(part):
            key = keys(games, settings.seed, "split")
            rows = np.flatnonzero(seen.add(key))[:room]
            if len(rows):
                yield games.take(rows), key[rows]
            if room is not None and (room := room - len(rows)) == 0:
                return


def _validation_bar(parts: list[Path], settings: CorpusSettings) -> np.uint64:
    """Games with a key below this validate.

    It is a fixed share of all keys, so that a game keeps its side as a corpus grows. It moves only where
    a side would be empty.
    """
    bar, lowest, highest = int(settings.validation * 2**64), 2**64, -1
    for _, key in _distinct(parts, settings):
        lowest, highest = min(lowest, int(key.min())), max(highest, int(key.max()))
        if lowest < bar <= highest:
            break
    if lowest >= highest:
        raise DaydreamError(
            f"The corpus has {'only 1 distinct game' if lowest == highest else 'no game'}, and needs 2: one "
            "to train on and one to validate. Add games, widen corpus.filter, or for self-play raise "
            "corpus.selfplay.opening_plies."
        )
    return np.uint64(min(max(bar, lowest + 1), highest))
