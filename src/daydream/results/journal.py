"""A run's account of itself, written as it goes, for the tracker to copy."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from daydream.util.errors import DaydreamError
from daydream.util.files import read_json, sha256, write_json
from daydream.util.locks import hold, is_locked

RUNNING = "RUNNING"
FINISHED = "FINISHED"
FAILED = "FAILED"
KILLED = "KILLED"
LAB_RECORD = "record.json"


class Journal:
    """Around the work of a run. A run with the same `key` that did not finish is taken up again."""

    def __init__(self, path: Path, content: dict[str, Any]) -> None:
        self._path = path
        self.content: dict[str, Any] = {"history": [], "started": time.time()} | content
        with suppress(OSError, DaydreamError):
            earlier = read_json(path)
            if earlier.get("key") == content["key"] and earlier.get("status", FINISHED) != FINISHED:
                self.content |= {"started": earlier["started"], "history": earlier["history"]}

    def __enter__(self) -> Self:
        # A run that is killed outright writes nothing more. Its free lock tells.
        self._lock = hold(self._path.with_suffix(".lock"))
        self.write(status=RUNNING)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with suppress(OSError):  # a full disk has already been reported
            if isinstance(error, Exception):
                self.write(status=FAILED, error=str(error))
            else:
                self.write(status=KILLED if error else FINISHED)
        self._path.with_suffix(".lock").unlink(missing_ok=True)
        self._lock.close()

    def write(self, **news: Any) -> None:
        """Each row of a `history` has a "step", and the "time" at which it was measured."""
        self.content |= news | {"ended": time.time()}
        write_json(self._path, self.content)


def read_journal(path: Path) -> dict[str, Any]:
    alive = is_locked(path.with_suffix(".lock"))
    content = read_json(path)
    if content.get("status") == RUNNING and not alive and not is_locked(path.with_suffix(".lock")):
        content["status"] = KILLED
    return content


def write_lab_record(record: dict[str, Any], metrics: dict[str, float], files: list[Path]) -> None:
    """Describe a lab's finished run, beside the `files` that it made in results/X or results/X/Y.

    `record` has its "name", "settings" and "history". Other settings make another run.
    """
    path = files[0].with_name(LAB_RECORD)
    started = time.time()
    with suppress(OSError, DaydreamError, KeyError):
        if (earlier := read_json(path))["settings"] == record["settings"]:
            started = earlier["started"]
    artifacts = {file.name: sha256(file) for file in files}
    news = {"metrics": metrics, "artifacts": artifacts, "status": FINISHED, "ended": time.time()}
    write_json(path, {"started": started} | record | news)
