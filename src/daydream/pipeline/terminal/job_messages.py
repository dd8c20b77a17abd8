"""Carries a job's messages and progress to the terminal.

They go through a hidden file beside the job's log, with one JSON object on each line. A file is used because
it also reaches the terminal from a cluster's nodes.
"""

import json
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from daydream.util import progress as _progress

HAS_TERMINAL = "DAYDREAM_DISPLAY"  # This environment variable is set while a terminal reads the messages.


def _path(log: Path) -> Path:
    return log.with_name(f".{log.stem}.feed")


class _MessageWriter(logging.Handler):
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

    def _send(self, **message: Any) -> None:
        with suppress(OSError), self._path.open("a") as file:
            file.write(json.dumps(message) + "\n")


def report_to(log: Path) -> None:
    """Send a job's output to its log, and its messages and progress to the terminal as well."""
    logging.raiseExceptions = False  # A full disk is reported once, by the job.
    logger = logging.getLogger("daydream")
    logger.setLevel(logging.DEBUG)
    to_log = logging.FileHandler(log, encoding="utf-8")
    logger.addHandler(to_log)
    watcher: logging.Handler = logging.StreamHandler()
    if HAS_TERMINAL in os.environ:
        watcher = _MessageWriter(log)
        _progress.listeners.append(watcher.progress)
        assert to_log.stream
        for stream in (sys.stdout, sys.stderr):
            os.dup2(to_log.stream.fileno(), stream.fileno())
    watcher.setLevel(logging.INFO)
    logger.addHandler(watcher)


def report_no_work(reason: str) -> None:
    """Say that the job ended without calling its function, and why."""
    logging.getLogger("daydream").info("No work was needed: %s.", reason, extra={"no_work": reason})


class MessageReader:
    """Reads one job's messages, in Snakemake's process."""

    def __init__(self, log: Path) -> None:
        self._path = _path(log)
        self._bytes_read = 0

    def new_messages(self) -> list[dict[str, Any]]:
        """Return what has arrived since the last call.

        Each has "message", or "no_work", or "share" and "words".
        """
        try:
            with self._path.open("rb") as file:
                file.seek(self._bytes_read)
                lines = [line for line in file if line.endswith(b"\n")]
            self._bytes_read += sum(map(len, lines))
            return [json.loads(line) for line in lines]
        except (OSError, ValueError):
            return []

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
