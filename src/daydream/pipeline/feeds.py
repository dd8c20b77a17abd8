"""A job's messages and progress, on their way to the terminal.

They go through a file beside the job's log, called its feed, so that they also arrive from a cluster's nodes.
"""

import json
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from daydream.util import progress as _progress

WATCHED = "DAYDREAM_DISPLAY"  # This environment variable is set while a terminal reads the feeds.


def _path(log: Path) -> Path:
    return log.with_name(f".{log.stem}.feed")


class _Writer(logging.Handler):
    def __init__(self, log: Path) -> None:
        super().__init__(logging.INFO)
        self._path = _path(log)

    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "no_work"):
            self._send(no_work=record.no_work)
        elif record.levelno < logging.ERROR:  # The build reads an error from the log, and prints it last.
            self._send(message=record.getMessage())

    def progress(self, done: int, total: int | None, words: str) -> None:
        self._send(share=done / total if total else 0, words=words)

    def _send(self, **news: Any) -> None:
        with suppress(OSError), self._path.open("a") as file:
            file.write(json.dumps(news) + "\n")


def report_to(log: Path) -> None:
    """Send a job's output to its log, and its messages and progress to the terminal as well."""
    logging.raiseExceptions = False  # a full disk is reported once, by the job
    logger = logging.getLogger("daydream")
    logger.setLevel(logging.DEBUG)
    to_log = logging.FileHandler(log, encoding="utf-8")
    logger.addHandler(to_log)
    watcher: logging.Handler = logging.StreamHandler()
    if WATCHED in os.environ:
        watcher = _Writer(log)
        _progress.listeners.append(watcher.progress)
        assert to_log.stream
        for stream in (sys.stdout, sys.stderr):
            os.dup2(to_log.stream.fileno(), stream.fileno())
    watcher.setLevel(logging.INFO)
    logger.addHandler(watcher)


def report_no_work(reason: str) -> None:
    logging.getLogger("daydream").info("No work was needed: %s.", reason, extra={"no_work": reason})


class Reader:
    def __init__(self, log: Path) -> None:
        self._path = _path(log)
        self._read = 0

    def news(self) -> list[dict[str, Any]]:
        try:
            with self._path.open("rb") as file:
                file.seek(self._read)
                lines = [line for line in file if line.endswith(b"\n")]
            self._read += sum(map(len, lines))
            return [json.loads(line) for line in lines]
        except (OSError, ValueError):
            return []

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
