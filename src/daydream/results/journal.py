"""Journals: JSON files in which a run records its settings, curves and status while it works.

No stage talks to MLflow. The `tracking` package reads the journals, and copies them there.
A dreamer's training has its journal in `training/runs/`, of the type `TrainingRun`. A *lab* is any other work
that gets an MLflow run, such as AlphaZero's training or a rating calibration. Its journal is a `LabRecord`.
"""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Final, Literal, Self

from daydream.formats.lab_record import upgrade_lab_record
from daydream.results.base import Result, ResultFile
from daydream.util.errors import DaydreamError
from daydream.util.files import read_json, sha256, write_json
from daydream.util.locks import hold, is_locked

# These are MLflow's names for the status of a run.
RUNNING: Final = "RUNNING"
FINISHED: Final = "FINISHED"
FAILED: Final = "FAILED"
KILLED: Final = "KILLED"

LAB_RECORD = "record.json"

# A journal as it is stored. Each kind of run adds keys of its own to those of `JournalStatus`.
JournalContent = dict[str, Any]


class JournalStatus(Result):
    """The keys that every journal has. The first release did not record them."""

    status: Literal["RUNNING", "FINISHED", "FAILED", "KILLED"] | None = None
    """Whether the run is still going, or how it ended."""
    error: str | None = None
    """The message of the error that ended a failed run."""
    started: float | None = None
    """When the run first started, in seconds since 1970. Resuming does not change it."""
    ended: float | None = None
    """When the run last wrote to this file, in seconds since 1970."""


class _LabWork(Result):
    """The keys that come first in record.json."""

    name: str
    """The name of the run in MLflow."""
    key: str | None = None
    """A hash of the run's settings and code. A run that can be resumed uses it to find its checkpoints."""
    settings: dict[str, Any]
    """The run's parameters in MLflow. Other settings make another run."""
    history: list[dict[str, Any]]
    """The run's curves. Each row has a `step`, and a value for each curve."""
    metrics: dict[str, float] | None = None
    """The final figures of a finished run, by name."""
    artifacts: dict[str, str | None] | None = None
    """The SHA-256 of each file that the run made, by file name. The first release recorded no hashes."""


class LabRecord(JournalStatus, _LabWork, ResultFile):
    """What MLflow is told about AlphaZero's training or about a rating calibration."""

    FILE_NAME = LAB_RECORD

    @classmethod
    def upgrade(cls, content: JournalContent) -> JournalContent:
        return upgrade_lab_record(content)


class Journal:
    """A context manager that keeps a run's journal at `path`, and records there how the run ends.

    `content` must have a "key", which identifies the run's settings, inputs and code. If the file holds an
    unfinished run with the same key, this run resumes it, and so keeps its start time and its history.
    """

    def __init__(self, path: Path, content: JournalContent) -> None:
        self._path = path
        self.content: JournalContent = {"history": [], "started": time.time()} | content
        with suppress(OSError, DaydreamError):
            earlier = read_json(path)
            is_unfinished = earlier.get("status", FINISHED) != FINISHED
            if is_unfinished and earlier.get("key") == content["key"]:
                self.content |= {"started": earlier["started"], "history": earlier["history"]}

    def __enter__(self) -> Self:
        # A run that is killed outright cannot update its status, but the system does release its lock.
        self._lock = hold(_lock_path(self._path))
        self.write(status=RUNNING)
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        with suppress(OSError):  # If the disk is full, the run's own error already says so.
            if error is None:
                self.write(status=FINISHED)
            elif isinstance(error, Exception):
                self.write(status=FAILED, error=str(error))
            else:  # such as KeyboardInterrupt
                self.write(status=KILLED)
        _lock_path(self._path).unlink(missing_ok=True)
        self._lock.close()

    def write(self, **changes: Any) -> None:
        """Set these keys, and save the journal.

        Each row of a `history` must have a "step", and the "time" at which the row was measured.
        """
        self.content |= changes | {"ended": time.time()}
        write_json(self._path, self.content)


def read_journal(path: Path) -> JournalContent:
    """Read a journal. If it says RUNNING but no process holds its lock, the status is given as KILLED."""
    # The lock is tested both before and after reading, because a run may end or start in between.
    was_locked = is_locked(_lock_path(path))
    content = read_json(path)
    if content.get("status") == RUNNING and not was_locked and not is_locked(_lock_path(path)):
        content["status"] = KILLED
    return content


def write_lab_record(record: JournalContent, metrics: dict[str, float], files: list[Path]) -> None:
    """Write the record.json of a lab's finished run, beside the `files` that the run made.

    The files must lie in results/X or results/X/Y, where tracking looks for records. `record` gives the run's
    "name", "settings" and "history", and may give the time at which it "started".
    """
    path = files[0].with_name(LAB_RECORD)
    start = {"started": _start_time(path, record)}
    outcome = {
        "metrics": metrics,
        "artifacts": {file.name: sha256(file) for file in files},
        "status": FINISHED,
        "ended": time.time(),
    }
    LabRecord.model_validate(start | record | outcome).write(path)


def _start_time(path: Path, record: JournalContent) -> float:
    """Return when the run stored at `path` started, if it has the settings of `record`, or else the time."""
    with suppress(OSError, DaydreamError):
        earlier = LabRecord.read(path)
        if earlier.settings == record["settings"] and earlier.started is not None:
            return earlier.started
    return time.time()


def _lock_path(journal: Path) -> Path:
    return journal.with_suffix(".lock")
