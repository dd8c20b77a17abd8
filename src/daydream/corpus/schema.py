"""The corpus format: a row per game."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from daydream._tables import open_table, versioned

Split = Literal["train", "validation"]

SCHEMA = versioned(
    [
        pa.field("moves", pa.list_(pa.string()), nullable=False),
        pa.field("result", pa.string(), nullable=False),  # 1-0, 0-1, 1/2-1/2 or *
        pa.field("origin", pa.string(), nullable=False),  # selfplay, lichess:YYYY-MM or file:NAME
        pa.field("id", pa.string()),
        pa.field("white", pa.string()),
        pa.field("black", pa.string()),
        pa.field("white_elo", pa.int32()),
        pa.field("black_elo", pa.int32()),
        pa.field("date", pa.string()),  # as in PGN, where a part may be unknown: 2018.01.??
        pa.field("time_control", pa.string()),
        pa.field("termination", pa.string()),
        pa.field("random_plies", pa.int32()),  # opening plies that no player chose
        pa.field("split", pa.string()),  # train or validation; null outside a tier's corpus
    ]
)


def batches(path: Path, split: Split, columns: list[str]) -> Iterator[pa.RecordBatch]:
    """One side of the split, a little at a time."""
    with open_table(path) as file:
        for group in range(file.num_row_groups):
            for batch in file.iter_batches(
                4096, row_groups=[group], columns=[*columns, "split"], use_threads=False
            ):
                yield batch.filter(pc.equal(batch["split"], split))


def read_games(path: Path, split: Split, limit: int) -> list[tuple[list[str], int]]:
    """The first games of one side of the split: their moves, and how many of those were random."""
    games: list[tuple[list[str], int]] = []
    for batch in batches(path, split, ["moves", "random_plies"]):
        rows = batch.slice(0, limit - len(games)).to_pylist()
        games += [(row["moves"], row["random_plies"] or 0) for row in rows]
        if len(games) >= limit:
            break
    return games
