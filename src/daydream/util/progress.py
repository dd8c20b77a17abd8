"""Shows the progress of a long task.

Inside a job of a build, progress is reported to `listeners`. Otherwise it is a live bar if standard error is
a terminal, and a line every half minute if it is not.
"""

import sys
import time
from collections.abc import Callable
from typing import Self

import rich.progress
from rich.console import Console

# A job of a build adds a function here. It is called with the units done, the total and a line of status.
listeners: list[Callable[[int, int | None, str], None]] = []

_SECONDS_BETWEEN_REPORTS = 1
_SECONDS_BETWEEN_LOG_LINES = 30
_LOG_LINE_WIDTH = 200


class Progress:
    """A context manager that counts finished units of work, and shows the count while its block lasts.

    `unit` names what is counted, such as "games". `total` is None if it is not known. A task that resumes
    gives the units that are already `done`.
    """

    def __init__(self, label: str, total: int | None, unit: str, done: int = 0) -> None:
        self.note = ""  # The caller may set a few words here, which are shown after the count.
        self._total = total
        self._unit = unit
        self._done = done
        self._is_live = sys.stderr.isatty() and not listeners
        self._last_report_time = time.monotonic()
        self._display = _make_display(self._is_live)
        self._task = self._display.add_task(label, total=total, completed=done, status=self._status())

    def __enter__(self) -> Self:
        if self._is_live:
            self._display.start()
        elif listeners:
            self._report()
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_live:
            self._display.stop()

    def update(self, count: int = 1) -> None:
        """Add to the count of finished units."""
        self._done += count
        self._display.update(self._task, completed=self._done, status=self._status())
        interval = _SECONDS_BETWEEN_REPORTS if listeners else _SECONDS_BETWEEN_LOG_LINES
        if not self._is_live and time.monotonic() - self._last_report_time >= interval:
            self._report()

    def _status(self) -> str:
        """Return the count and the note, as in "400/2,000 steps, 97.1% legal"."""
        count = f"{self._done:,}/{self._total:,}" if self._total else f"{self._done:,}"
        status = f"{count} {self._unit}"
        return f"{status}, {self.note}" if self.note else status

    def _report(self) -> None:
        """Tell the listeners, or print a line if there are none."""
        self._last_report_time = time.monotonic()
        for listener in listeners:
            listener(self._done, self._total, self._status())
        if not listeners:
            self._display.console.print(self._display)


def _make_display(is_live: bool) -> rich.progress.Progress:
    """Return Rich's display for one task. Only a live display has a bar."""
    columns: list[str | rich.progress.ProgressColumn] = [
        rich.progress.TextColumn("{task.description}", markup=False)
    ]
    if is_live:
        columns.append(rich.progress.BarColumn())
    columns += [
        rich.progress.TextColumn("{task.fields[status]},", markup=False),
        rich.progress.TimeElapsedColumn(),
        "gone,",
        rich.progress.TimeRemainingColumn(),
        "left",
    ]
    console = Console(stderr=True, width=None if is_live else _LOG_LINE_WIDTH)
    return rich.progress.Progress(*columns, console=console, transient=True, redirect_stdout=False)
