"""A process that copies results to MLflow while a build runs, and once more at its end."""

import json
import logging
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from daydream.settings import TrackingSettings
from daydream.settings.loading import Config
from daydream.tracking.builds import files_read
from daydream.tracking.store import Store
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint, write_text
from daydream.util.locks import is_locked
from daydream.util.machine import tune_gc

log = logging.getLogger("daydream")
POLL_SECONDS = 5


def _pending(store: Store) -> str | None:
    """A stamp of the results, if there is anything new to copy."""
    files = []
    for path in files_read(store.results):
        with suppress(FileNotFoundError):
            files.append([str(path), path.stat().st_mtime_ns, path.suffix == ".lock" and is_locked(path)])
    stamp = fingerprint([files, store.uri, store.experiment, str(Path.cwd())])
    copied = store.results / ".tracked"
    deleted = store.file and not store.file.exists()
    return (
        stamp if files and (deleted or not copied.exists() or copied.read_bytes() != stamp.encode()) else None
    )


class Follower:
    def __init__(self, results: Path, config: Config) -> None:
        self._results = results
        self._config = config
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if not self._config.tracking.enabled:
            return
        orders = json.dumps([str(self._results), self._config.tracking.model_dump(), self._config.grid_of])
        self._process = subprocess.Popen([sys.executable, "-m", __name__], stdin=subprocess.PIPE, bufsize=0)
        assert self._process.stdin
        self._process.stdin.write(orders.encode() + b"\n")

    def finish(self) -> None:
        if self._process is None and _pending(Store(self._results, self._config.tracking)):
            self.start()
        if self._process:
            self._process.communicate(b"done\n")


def _follow() -> None:
    tune_gc()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the closing of our input is the sign to stop
    folder, tracking, grids = json.loads(sys.stdin.readline())
    store = Store(Path(folder), TrackingSettings(**tracking))
    wait = POLL_SECONDS
    last = False
    while not last:
        last = bool(select.select([sys.stdin], [], [], wait)[0])
        if last and not sys.stdin.readline():
            time.sleep(1)  # the build was killed, and its jobs are about to notice
        try:
            if stamp := _pending(store):
                from daydream.tracking.runs import sync  # Snakemake's own process is spared its imports

                sync(store, grids)
                write_text(store.results / ".tracked", stamp)
        except (DaydreamError, OSError) as error:
            wait = 12 * POLL_SECONDS
            if last:
                log.warning("%s", error)


if __name__ == "__main__":
    _follow()
