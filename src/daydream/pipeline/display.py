"""A line with a progress bar for each stage. In a pipe, a running stage's line is printed once a minute."""

import threading
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.live import Live
from rich.text import Text

from daydream.pipeline import feeds

_BAR = 20
_PIPED_SECONDS = 60


@dataclass
class _Stage:
    label: str
    jobs: int
    began: float = field(default_factory=time.monotonic)
    told: float = field(default_factory=time.monotonic)
    finished: int = 0
    shares: dict[int, float] = field(default_factory=dict)  # of its running jobs
    words: str = ""
    no_work: Counter[str] = field(default_factory=Counter)  # the jobs that did no work, by their reason
    # Time and share at the first sign of progress. Starting up, or resuming, says nothing of the pace.
    first: tuple[float, float] | None = None

    @property
    def share(self) -> float:
        return (self.finished + sum(self.shares.values())) / self.jobs

    def line(self, width: int) -> Text:
        share = self.share
        seconds = time.monotonic() - self.began
        notes = [f"{self.finished}/{self.jobs} jobs" if self.jobs > 1 else self.words]
        for reason, count in self.no_work.items():
            notes.append(f"{count} {reason}" if self.jobs > 1 else reason)
        if self.first and self.first[1] + 0.02 < share < 1:
            pace = (time.monotonic() - self.first[0]) / (share - self.first[1])
            notes.append(f"{_clock(pace * (1 - share))} left")
        filled = int(share * _BAR)
        return Text.assemble(
            f"{self.label:<{width}}  ",
            ("█" * filled, "green" if self.finished == self.jobs else "cyan"),
            ("░" * (_BAR - filled), "dim"),
            f" {share:4.0%} {_clock(seconds):>6}  ",
            (", ".join(filter(None, notes)), "dim"),
            no_wrap=True,
            overflow="ellipsis",
        )


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")


class Display:
    def __init__(self, label_width: int) -> None:
        self._width = label_width
        self._running: dict[int, _Stage] = {}
        self._stages: dict[str, _Stage] = {}
        self._feeds: dict[int, feeds.Reader] = {}
        self._console = Console(stderr=True, highlight=False)
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        if self._console.is_interactive:
            self._live.start()
        self._mutex = threading.RLock()
        self._closed = threading.Event()
        threading.Thread(target=self._follow, daemon=True).start()

    def say(self, message: str) -> None:
        with self._mutex:
            self._console.print(Text(message), soft_wrap=True)

    def started(self, job: int, label: str, expected_jobs: int, log: Path | None) -> None:
        with self._mutex:
            stage = self._stages.setdefault(label, _Stage(label, expected_jobs))
            stage.shares[job] = 0
            stage.jobs = max(stage.jobs, stage.finished + len(stage.shares))
            self._running[job] = stage
            if log:
                self._feeds[job] = feeds.Reader(log)
                self._feeds[job].discard()

    def ended(self, job: int, succeeded: bool) -> None:
        with self._mutex:
            if job in self._feeds:
                self._read(job)
                self._feeds.pop(job).discard()
            if stage := self._running.pop(job, None):
                del stage.shares[job]
                stage.finished += succeeded
                if stage.finished == stage.jobs:
                    self.complete([stage.label])

    def complete(self, labels: Iterable[str]) -> None:
        """Print the last line of these stages, even if they had fewer jobs than was expected."""
        with self._mutex:
            for stage in filter(None, (self._stages.pop(label, None) for label in labels)):
                stage.jobs = stage.finished
                stage.words = ""
                self._draw()
                self._print(stage)

    def close(self) -> None:
        self._closed.set()
        with self._mutex:
            for job in list(self._running):
                self.ended(job, succeeded=False)
            if self._live.is_started:
                self._live.stop()

    def _follow(self) -> None:
        while not self._closed.wait(0.5):
            with self._mutex:
                for job in self._feeds:
                    self._read(job)
                self._draw()

    def _read(self, job: int) -> None:
        stage = self._running[job]
        for news in self._feeds[job].news():
            if "message" in news:
                self.say(news["message"])
            elif "no_work" in news:
                stage.no_work[news["no_work"]] += 1
            else:
                stage.shares[job] = min(news["share"], 0.99)
                stage.words = news["words"]
        if stage.share and not stage.first:
            stage.first = time.monotonic(), stage.share

    def _draw(self) -> None:
        if self._live.is_started:
            lines = [stage.line(self._width) for stage in self._stages.values()]
            self._live.update(Text("\n", no_wrap=True, overflow="ellipsis").join(lines), refresh=True)
            return
        for stage in self._stages.values():
            if stage.shares and time.monotonic() - stage.told > _PIPED_SECONDS:
                stage.told = time.monotonic()
                self._print(stage)

    def _print(self, stage: _Stage) -> None:
        line = stage.line(self._width)
        line.rstrip()
        self._console.print(line, soft_wrap=True)
