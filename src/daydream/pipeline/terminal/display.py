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
from rich.progress_bar import ProgressBar
from rich.text import Text

from daydream.pipeline.terminal.job_messages import MessageReader

_BAR_WIDTH = 20
_SECONDS_BETWEEN_PIPED_LINES = 60
_PROGRESS_BEFORE_ESTIMATE = 0.02  # The time left is shown once this share of a stage has been timed.


@dataclass
class _StageProgress:
    """How far the jobs of one stage of one tier have come."""

    label: str
    jobs: int
    finished: int = 0
    running_shares: dict[int, float] = field(default_factory=dict)  # How much of each running job is done.
    status: str = ""
    no_work: Counter[str] = field(default_factory=Counter)  # The jobs that did no work, counted by reason.
    start_time: float = field(default_factory=time.monotonic)
    last_printed: float = field(default_factory=time.monotonic)
    # The pace is measured from the first sign of progress, because starting up or resuming says nothing of
    # it.
    first_progress_time: float = 0
    first_share: float = 0

    @property
    def share(self) -> float:
        return (self.finished + sum(self.running_shares.values())) / self.jobs

    def line(self, label_width: int, console: Console) -> Text:
        bar = ProgressBar(total=1, completed=self.share, width=_BAR_WIDTH, complete_style="cyan")
        drawn_bar = Text.assemble(*((piece.text, piece.style or "") for piece in console.render(bar)))
        drawn_bar.align("left", _BAR_WIDTH)  # Without colour, Rich leaves out the part that is not done.
        elapsed = _clock(time.monotonic() - self.start_time)
        return Text.assemble(
            f"{self.label:<{label_width}}  ",
            drawn_bar,
            f" {self.share:4.0%} {elapsed:>6}  ",
            (", ".join(filter(None, self._notes())), "dim"),
            no_wrap=True,
            overflow="ellipsis",
        )

    def _notes(self) -> list[str]:
        notes = [f"{self.finished}/{self.jobs} jobs" if self.jobs > 1 else self.status]
        for reason, count in self.no_work.items():
            notes.append(f"{count} {reason}" if self.jobs > 1 else reason)
        timed_share = self.share - self.first_share
        if self.first_share and timed_share > _PROGRESS_BEFORE_ESTIMATE and self.share < 1:
            seconds_for_all = (time.monotonic() - self.first_progress_time) / timed_share
            notes.append(f"{_clock(seconds_for_all * (1 - self.share))} left")
        return notes


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")


class Display:
    """Draws the stages that are running. Jobs are known by Snakemake's numbers for them."""

    def __init__(self, label_width: int) -> None:
        self._label_width = label_width
        self._stages: dict[str, _StageProgress] = {}
        self._stage_of_job: dict[int, _StageProgress] = {}
        self._readers: dict[int, MessageReader] = {}
        self._console = Console(stderr=True, highlight=False)
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        if self._console.is_interactive:
            self._live.start()
        self._mutex = threading.RLock()
        self._closed = threading.Event()
        threading.Thread(target=self._follow_jobs, daemon=True).start()

    def say(self, message: str) -> None:
        """Print a message above the bars."""
        with self._mutex:
            self._console.print(Text(message), soft_wrap=True)

    def started(self, job: int, label: str, expected_jobs: int, log: Path | None) -> None:
        with self._mutex:
            stage = self._stages.setdefault(label, _StageProgress(label, expected_jobs))
            stage.running_shares[job] = 0
            stage.jobs = max(stage.jobs, stage.finished + len(stage.running_shares))
            self._stage_of_job[job] = stage
            if log:
                self._readers[job] = MessageReader(log)
                self._readers[job].discard()

    def ended(self, job: int, succeeded: bool) -> None:
        with self._mutex:
            if job in self._readers:
                self._read_messages(job)
                self._readers.pop(job).discard()
            if stage := self._stage_of_job.pop(job, None):
                del stage.running_shares[job]
                if succeeded:
                    stage.finished += 1
                if stage.finished == stage.jobs:
                    self.complete([stage.label])

    def complete(self, labels: Iterable[str]) -> None:
        """Print the last line of these stages, even if they had fewer jobs than was expected."""
        with self._mutex:
            for label in labels:
                if stage := self._stages.pop(label, None):
                    stage.jobs = stage.finished
                    stage.status = ""
                    self._draw()
                    self._print(stage)

    def close(self) -> None:
        self._closed.set()
        with self._mutex:
            for job in list(self._stage_of_job):
                self.ended(job, succeeded=False)
            if self._live.is_started:
                self._live.stop()

    def _follow_jobs(self) -> None:
        while not self._closed.wait(0.5):
            with self._mutex:
                for job in self._readers:
                    self._read_messages(job)
                self._draw()

    def _read_messages(self, job: int) -> None:
        stage = self._stage_of_job[job]
        for message in self._readers[job].new_messages():
            if "message" in message:
                self.say(message["message"])
            elif "no_work" in message:
                stage.no_work[message["no_work"]] += 1
            else:
                stage.running_shares[job] = min(message["share"], 0.99)
                stage.status = message["words"]
        if stage.share and not stage.first_share:
            stage.first_progress_time = time.monotonic()
            stage.first_share = stage.share

    def _draw(self) -> None:
        if self._live.is_started:
            lines = [stage.line(self._label_width, self._console) for stage in self._stages.values()]
            self._live.update(Text("\n", no_wrap=True, overflow="ellipsis").join(lines), refresh=True)
            return
        for stage in self._stages.values():
            if stage.running_shares and time.monotonic() - stage.last_printed > _SECONDS_BETWEEN_PIPED_LINES:
                stage.last_printed = time.monotonic()
                self._print(stage)

    def _print(self, stage: _StageProgress) -> None:
        line = stage.line(self._label_width, self._console)
        line.rstrip()
        self._console.print(line, soft_wrap=True)
