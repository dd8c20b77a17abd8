"""Progress through a long task: a bar on a terminal, a line now and then in a log, or reports to a build."""

import sys
import time
from collections.abc import Callable
from typing import Self

from rich import progress as bars
from rich.console import Console

# In a job of a build, these show the progress. Each is told the count, the total and a few words.
listeners: list[Callable[[int, int | None, str], None]] = []

_SECONDS_BETWEEN_REPORTS = 1
_SECONDS_BETWEEN_LINES = 30


class Progress:
    """A count of finished units, which is shown while the `with` block lasts."""

    def __init__(self, label: str, total: int | None, unit: str, done: int = 0) -> None:
        self.note = ""  # a few words to show after the count
        self._total = total
        self._unit = unit
        self._done = done
        self._is_live = sys.stderr.isatty() and not listeners
        self._last_report = time.monotonic()
        self._bars = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            *([bars.BarColumn()] if self._is_live else []),
            bars.TextColumn("{task.fields[words]},", markup=False),
            bars.TimeElapsedColumn(),
            "gone,",
            bars.TimeRemainingColumn(),
            "left",
            console=Console(stderr=True, width=None if self._is_live else 200),
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bars.add_task(label, total=total, completed=done, words=self._words())

    def __enter__(self) -> Self:
        if self._is_live:
            self._bars.start()
        elif listeners:
            self._report()
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_live:
            self._bars.stop()

    def update(self, count: int = 1) -> None:
        """Add to the count of finished units."""
        self._done += count
        self._bars.update(self._task, completed=self._done, words=self._words())
        pause = _SECONDS_BETWEEN_REPORTS if listeners else _SECONDS_BETWEEN_LINES
        if not self._is_live and time.monotonic() - self._last_report >= pause:
            self._report()

    def _words(self) -> str:
        count = f"{self._done:,}/{self._total:,}" if self._total else f"{self._done:,}"
        words = f"{count} {self._unit}"
        return f"{words}, {self.note}" if self.note else words

    def _report(self) -> None:
        self._last_report = time.monotonic()
        for listener in listeners:
            listener(self._done, self._total, self._words())
        if not listeners:
            self._bars.console.print(self._bars)
