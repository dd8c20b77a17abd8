"""What became of the games that an import read."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from daydream.corpus.batch import Batch
from daydream.util.errors import DaydreamError
from daydream.util.text import printable

_EXAMPLES = 5
log = logging.getLogger(__name__)


@dataclass
class Report:
    read: int = 0
    kept: int = 0
    duplicates: int = 0  # repeats of an earlier game's moves, dropped or not
    skipped: Counter[str] = field(default_factory=Counter)  # unusable games, by reason
    filtered: Counter[str] = field(default_factory=Counter)
    examples: list[str] = field(default_factory=list)  # the first few skipped games, with file and line

    def count(self, batch: Batch, rows: int) -> None:
        """Count the first `rows` games of the batch as read."""
        bad = np.flatnonzero(batch.reasons[:rows] != "")
        self.read += rows
        self.skipped.update(batch.reasons[bad])
        self.examples += [printable(batch.explain(int(row))) for row in bad[: _EXAMPLES - len(self.examples)]]

    def log(self, out: Path, duplicates: str) -> None:
        """`duplicates` says what was done with them."""
        if self.skipped:
            lines = [f"Skipped {games(self.skipped.total())} ({listing(self.skipped)}):", *self.examples]
            log.warning("\n  ".join(lines + ["and more."] * (self.skipped.total() > len(self.examples))))
        summary = f"{out}: kept {self.kept:,} of {games(self.read)} read."
        if self.filtered:
            summary += f" The filter dropped {self.filtered.total():,} ({listing(self.filtered)})."
        if self.duplicates:
            summary += f" Duplicates (same moves as an earlier game): {self.duplicates:,}, {duplicates}."
        log.info(summary)


def games(count: int) -> str:
    return "1 game" if count == 1 else f"{count:,} games"


def listing(reasons: Counter[str]) -> str:
    return ", ".join(f"{reason}: {count:,}" for reason, count in reasons.most_common())


def require_usable(batches: Iterable[Batch], name: str, advice: str) -> Iterator[Batch]:
    """Pass one file's batches on, and fail at its end if no game in it could be used."""
    own = Report()
    for batch in batches:
        own.count(batch, len(batch.games))
        yield batch
    if not own.read:
        raise DaydreamError(
            f"{name} holds no game. Give PGN, a list of games with one a line, CSV, JSON or Parquet."
        )
    if own.read == own.skipped.total():
        other_board = own.skipped.keys() & {"another variant", "illegal move", "unreadable move"}
        raise DaydreamError(
            f"{name} has no usable game ({listing(own.skipped)}). {own.examples[0]}"
            + (f" {advice}" if other_board and advice else "")
        )
