"""From a job to the display of its build: a file beside the job's log, so that it works across a cluster."""

import json
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from daydream import _progress

WATCHED = "DAYDREAM_DISPLAY"


def _path(log: Path) -> Path:
    return log.with_name(f".{log.stem}.feed")


class _Writer(logging.Handler):
    def __init__(self, log: Path) -> None:
        super().__init__(logging.INFO)
        self._path = _path(log)

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno < logging.ERROR:  # the build reads an error from the log, and says it last
            self._send(message=record.getMessage())

    def progress(self, done: int, total: int | None, words: str) -> None:
        self._send(share=done / total if total else 0, words=words)

    def _send(self, **news: Any) -> None:
        with suppress(OSError), self._path.open("a") as file:
            file.write(json.dumps(news) + "\n")


def report_to(log: Path) -> None:
    """In a job. Everything goes to the log, and its messages and progress also to whoever is watching."""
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
