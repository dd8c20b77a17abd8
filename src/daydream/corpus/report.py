"""Counts what became of the games that an import read, and tells the user."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from daydream.corpus.batch import ILLEGAL_MOVE, OTHER_VARIANT, UNREADABLE_MOVE, ImportedBatch
from daydream.util.errors import DaydreamError
from daydream.util.text import printable

log = logging.getLogger(__name__)

_MAX_EXAMPLES = 5
_SIGNS_OF_ANOTHER_RULE_SET = {OTHER_VARIANT, ILLEGAL_MOVE, UNREADABLE_MOVE}


@dataclass
class ImportReport:
    """How many games an import read and kept, and why it did not keep the others."""

    read: int = 0
    kept: int = 0
    duplicates: int = 0
    """The games that repeat an earlier game's moves, dropped or not. A sample does not count them."""
    skipped: Counter[str] = field(default_factory=Counter)
    """The games that could not be used, by reason."""
    filtered: Counter[str] = field(default_factory=Counter)
    """The usable games that the filter dropped, by reason."""
    examples: list[str] = field(default_factory=list)
    """A line on each of the first few skipped games, which says where it is and what is wrong."""

    def count(self, batch: ImportedBatch, row_count: int) -> None:
        """Count the batch's first `row_count` games as read, and the unusable ones among them as skipped."""
        skipped_rows = np.flatnonzero(batch.reasons[:row_count] != "")
        self.read += row_count
        self.skipped.update(batch.reasons[skipped_rows])
        for row in skipped_rows[: _MAX_EXAMPLES - len(self.examples)].tolist():
            self.examples.append(printable(batch.explain_skip(row)))

    def log_summary(self, out: Path, duplicates_dropped: bool) -> None:
        """Log a warning about any skipped games, and then one line that sums up the import to `out`."""
        if self.skipped:
            lines = [
                f"Skipped {count_games(self.skipped.total())} ({reasons_in_words(self.skipped)}):",
                *self.examples,
            ]
            if self.skipped.total() > len(self.examples):
                lines.append("and more.")
            log.warning("\n  ".join(lines))
        summary = f"{out}: kept {self.kept:,} of {count_games(self.read)} read."
        if self.filtered:
            summary += f" The filter dropped {self.filtered.total():,} ({reasons_in_words(self.filtered)})."
        if self.duplicates:
            fate = "dropped" if duplicates_dropped else "kept; --distinct drops them"
            summary += f" Duplicates (same moves as an earlier game): {self.duplicates:,}, {fate}."
        log.info(summary)


def count_games(count: int) -> str:
    """Return a phrase such as "1 game" or "2,000 games"."""
    return "1 game" if count == 1 else f"{count:,} games"


def reasons_in_words(reasons: Counter[str]) -> str:
    """Return a phrase such as "illegal move: 3, cut short: 1", with the commonest reason first."""
    return ", ".join(f"{reason}: {count:,}" for reason, count in reasons.most_common())


def require_usable(
    batches: Iterable[ImportedBatch], name: str, rule_set_advice: str
) -> Iterator[ImportedBatch]:
    """Yield the batches of the file called `name`, and fail after the last if none had a usable game.

    `rule_set_advice` is added to the error if the games seem to be of another rule set.
    """
    report = ImportReport()
    for batch in batches:
        report.count(batch, len(batch.games))
        yield batch
    if not report.read:
        raise DaydreamError(
            f"{name} holds no game. Give PGN, a list of games with one a line, CSV, JSON or Parquet."
        )
    if report.read == report.skipped.total():
        message = f"{name} has no usable game ({reasons_in_words(report.skipped)}). {report.examples[0]}"
        if rule_set_advice and report.skipped.keys() & _SIGNS_OF_ANOTHER_RULE_SET:
            message += f" {rule_set_advice}"
        raise DaydreamError(message)
