"""A build on the terminal, made from the events that Snakemake sends to its logger plugins.

All that is left out here is still in .snakemake/log/.
"""

import atexit
import logging
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snakemake_interface_logger_plugins.common import LogEvent

from daydream.pipeline.job import ERROR_PREFIX
from daydream.pipeline.terminal import job_messages

if TYPE_CHECKING:
    from daydream.pipeline.terminal.display import Display

_HIDDEN_RULES = ("keep_model",)
_SLOW_START_SECONDS = 10

# Snakemake counts jobs by rule alone. The planner counts them here by tier and rule.
_planned: Counter[str] = Counter()
_due: Counter[str] = Counter()
# This is set if an error ended the command outside any job, for which Snakemake calls no handler.
stopped_early = threading.Event()


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def expect(tier: str, rule: str, is_due: bool) -> None:
    """Count a job of Snakemake's graph. `is_due` says whether the job will have work to do."""
    _planned[_label(tier, rule)] += 1
    _due[_label(tier, rule)] += is_due


def _label(tier: str, rule: str) -> str:
    return f"{tier} {rule}".strip()


class Terminal:
    """Shows a line for each stage in place of Snakemake's blocks, and the cause of a failure last."""

    def __init__(self, format_record: Callable[[logging.LogRecord], str]) -> None:
        self._format = format_record
        self._has_started = False
        self._display: Display | None = None
        self._jobs: dict[int, dict[str, Any]] = {}
        self._jobs_left: Counter[str] = Counter()
        self._snakemake_errors: list[str] = []  # These are shown only if no job's log has a cause.
        self._causes: dict[int, str] = {}
        self._before_start: list[str] = []  # These are shown only for --dag, --report and the like.
        self._latest_message = ""
        self._slow_start = threading.Timer(_SLOW_START_SECONDS, lambda: say(self._latest_message))
        self._slow_start.daemon = True
        os.environ[job_messages.HAS_TERMINAL] = "1"
        # This is registered before the Snakefile's own handler, and so runs after it.
        atexit.register(self._say_why_it_failed)

    def handle(self, record: logging.LogRecord) -> None:
        """Take one of Snakemake's events."""
        fields = vars(record)
        match fields.get("event"):
            case LogEvent.WORKFLOW_STARTED:
                self._has_started = True
                self._before_start.clear()
                self._slow_start.start()  # Making a conda environment, for one, takes minutes.
            case _ if not self._has_started and record.levelno >= logging.WARNING:
                say(self._format(record))
            case _ if not self._has_started:
                self._before_start.append(self._format(record))
            case LogEvent.RUN_INFO:
                self._open_display(fields["stats"])
            case LogEvent.JOB_INFO:
                self._start_job(fields)
            case LogEvent.JOB_FINISHED:
                self._end_job(fields["job_id"], succeeded=True)
            case LogEvent.JOB_ERROR:
                self._fail_job(record)
            case _ if record.levelno >= logging.ERROR or (self._causes and record.levelno >= logging.WARNING):
                self._snakemake_errors.append(self._format(record))
            case _ if record.levelno >= logging.WARNING:
                self._say(self._format(record))
            case _:
                self._latest_message = self._format(record)

    def close(self) -> None:
        self._slow_start.cancel()
        if self._has_started and (sys.exception() or (self._snakemake_errors and not self._display)):
            stopped_early.set()
        if self._display:
            self._display.close()
        elif self._has_started and not stopped_early.is_set():
            say("Nothing to be done: every target is up to date.")
        self._has_started = False  # Python closes every handler once more when it exits.
        while self._before_start:
            say(self._before_start.pop(0))

    def _open_display(self, jobs_by_rule: dict[str, int]) -> None:
        from daydream.pipeline.terminal.display import (
            Display,
        )  # A build with nothing to do is spared this import.

        self._slow_start.cancel()
        self._jobs_left = Counter({rule: count for rule, count in jobs_by_rule.items() if rule != "total"})
        self._display = self._display or Display(max(map(len, [*_planned, *jobs_by_rule])))

    def _start_job(self, fields: dict[str, Any]) -> None:
        label = _label(fields["wildcards"].get("tier", ""), fields["rule_name"])
        self._jobs[fields["jobid"]] = fields | {"label": label}
        if self._display and fields["output"] and fields["rule_name"] not in _HIDDEN_RULES:
            expected = min(
                _due[label] or _planned[label] or sys.maxsize, self._jobs_left[fields["rule_name"]]
            )
            self._display.started(fields["jobid"], label, expected, _log_of(fields))

    def _end_job(self, job_id: int, succeeded: bool) -> None:
        if not self._display or job_id not in self._jobs:
            return
        rule = self._jobs[job_id]["rule_name"]
        self._display.ended(job_id, succeeded)
        if succeeded:
            self._causes.pop(job_id, None)  # It was tried again.
            self._jobs_left[rule] -= 1
            if not self._jobs_left[rule]:
                self._display.complete(
                    {job["label"] for job in self._jobs.values() if job["rule_name"] == rule}
                )

    def _fail_job(self, record: logging.LogRecord) -> None:
        """Note the cause of a job's failure, to be printed at the end unless a retry succeeds."""
        fields = vars(record)
        job_id = fields["jobid"]
        self._end_job(job_id, succeeded=False)
        log = _log_of(fields)
        label = self._jobs.get(job_id, {}).get("label", fields["rule_name"])
        status = (fields["rule_msg"] or "").strip()
        if not (label in _planned or fields["rule_name"] in _HIDDEN_RULES) or not log:
            self._causes[job_id] = "\n".join([*self._snakemake_errors[-1:], self._format(record)])
        elif not log.exists() or not log.stat().st_size:
            self._causes[job_id] = (
                f"{ERROR_PREFIX}{label} could not be started: {' '.join(status.split())} "
                "On a cluster, check the tier's resources, the account and the partition."
            )
        elif cause := _error_in(log):
            self._causes[job_id] = cause
        else:
            self._causes[job_id] = ""
            self._say(f"{label} was cut short; see {log}. {status.partition(os.linesep)[0]}".strip())

    def _say(self, message: str) -> None:
        (self._display.say if self._display else say)(message)

    def _say_why_it_failed(self) -> None:
        if self._causes:
            messages = list(self._causes.values())
        elif self._jobs_left.total() or not self._display:
            messages = self._snakemake_errors
        else:
            messages = []  # Every job that failed has succeeded since.
        for message in dict.fromkeys(filter(None, messages)):
            say(message)


def _log_of(fields: dict[str, Any]) -> Path | None:
    return Path(fields["log"][0]) if fields["log"] else None


def _error_in(log: Path) -> str:
    """Return the error that a job wrote to its log. A job that was cut short wrote none."""
    text = "\n" + log.read_text(encoding="utf-8", errors="replace")
    _, prefix, cause = text.rpartition(f"\n{ERROR_PREFIX}")
    return (prefix + cause).strip() if prefix else ""
