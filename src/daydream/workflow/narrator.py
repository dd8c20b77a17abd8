"""From Snakemake's log records to the display. What is left out here is still in .snakemake/log/."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from daydream.workflow.build import cause_of, say

if TYPE_CHECKING:
    from daydream.workflow.display import Display

_WORTH_SAYING = ("Nothing to be done", "Creating conda environment", "Terminating", "Will exit", "Trying to")
# Each repeats, at length, that a job has failed.
_ECHOES = ("CalledProcessError", "Exiting because a job", "At least one job did not complete")


class Narrator:
    def __init__(self, brief: bool) -> None:
        self.brief = brief
        self.active = False  # only a build is retold
        self._display: Display | None = None
        self._jobs: dict[int, tuple[str, Path]] = {}
        self._said: set[str] = set()

    def watch(self, jobs: dict[int, tuple[str, Path]]) -> None:
        """Each due job's label and log."""
        from daydream.workflow.display import Display  # a build with nothing to do is spared the import

        self._jobs = jobs
        self._display = Display(jobs)

    def close(self) -> None:
        if self._display:
            self._display.close()

    def hear(self, record: logging.LogRecord) -> bool:
        """A filter for Snakemake's handler: whether it should print the record itself."""
        message, news = str(record.msg or ""), vars(record)
        if not (self.brief and self.active):
            return not (self.brief and message.startswith("Assuming unrestricted"))
        event, job = news.get("event"), news.get("jobid", news.get("job_id"))
        if self._display and job in self._jobs:
            if event == "job_info":
                self._display.started(job)
            elif event in ("job_finished", "job_error"):
                self._display.ended(job, well=event == "job_finished")
            label, log = self._jobs[job]
            if event == "job_error" and not cause_of(log, status := news["rule_msg"] or ""):
                self._say(f"{label} was cut short; see {log}. {''.join(status.splitlines()[:1])}".strip())
        elif event == "job_error":  # of a user's own rule
            return True
        elif record.levelno >= logging.WARNING:
            if not any(echo in message for echo in _ECHOES) and message not in self._said:
                self._said.add(message)
                self._say(message)
        elif message.startswith(_WORTH_SAYING):
            self._say(message)
        return False

    def _say(self, message: str) -> None:
        (self._display.say if self._display else say)(message)
