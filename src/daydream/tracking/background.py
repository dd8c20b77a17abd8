"""A process that copies results to MLflow while a build runs, and once more at its end.

The build writes two lines to the process's input: its settings at the start, and "done" at the end.
"""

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
from daydream.tracking.local_runs import watched_files
from daydream.tracking.store import TrackingStore
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint, write_text
from daydream.util.locks import is_locked
from daydream.util.machine import tune_gc

log = logging.getLogger("daydream")

_POLL_SECONDS = 5
_POLL_SECONDS_AFTER_ERROR = 60
_STAMP_FILE = ".tracked"  # It lies in results/, and holds the stamp of the last sync.


class BackgroundSync:
    """The build's handle on the process."""

    def __init__(self, results: Path, config: Config) -> None:
        self._results = results
        self._config = config
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if not self._config.tracking.enabled:
            return
        settings = json.dumps([str(self._results), self._config.tracking.model_dump(), self._config.grid_of])
        self._process = subprocess.Popen([sys.executable, "-m", __name__], stdin=subprocess.PIPE, bufsize=0)
        assert self._process.stdin
        self._process.stdin.write(settings.encode() + b"\n")

    def finish(self) -> None:
        """Sync for the last time, and wait for that.

        If the process never started, it starts only if needed.
        """
        if self._process is None and _unsynced_stamp(TrackingStore(self._results, self._config.tracking)):
            self.start()
        if self._process:
            self._process.communicate(b"done\n")


def _unsynced_stamp(store: TrackingStore) -> str | None:
    """Return a hash of the result files' times, or None if the store already has everything in them."""
    states = []
    for path in watched_files(store.results):
        with suppress(FileNotFoundError):
            is_running = path.suffix == ".lock" and is_locked(path)
            states.append([str(path), path.stat().st_mtime_ns, is_running])
    if not states:
        return None
    stamp = fingerprint([states, store.uri, store.experiment, str(Path.cwd())])
    stamp_file = store.results / _STAMP_FILE
    store_was_deleted = store.file and not store.file.exists()
    if store_was_deleted or not stamp_file.exists() or stamp_file.read_bytes() != stamp.encode():
        return stamp
    return None


def _sync_until_done() -> None:
    tune_gc()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # After Ctrl-C, there is one more sync to do.
    folder, tracking, grid_of_tier = json.loads(sys.stdin.readline())
    store = TrackingStore(Path(folder), TrackingSettings(**tracking))
    poll_seconds = _POLL_SECONDS
    build_has_ended = False
    while not build_has_ended:
        readable, _, _ = select.select([sys.stdin], [], [], poll_seconds)
        build_has_ended = bool(readable)
        if build_has_ended and not sys.stdin.readline():
            time.sleep(1)  # The build was killed, and its jobs are about to notice.
        try:
            if stamp := _unsynced_stamp(store):
                from daydream.tracking.sync import (
                    sync,
                )  # Snakemake imports this module, and is spared that one.

                sync(store, grid_of_tier)
                write_text(store.results / _STAMP_FILE, stamp)
        except (DaydreamError, OSError) as error:
            poll_seconds = _POLL_SECONDS_AFTER_ERROR
            if build_has_ended:
                log.warning("%s", error)


if __name__ == "__main__":
    _sync_until_done()
