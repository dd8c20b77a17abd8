"""Keeps an SQLite store safe on a network file system, where SQLite's locks cannot be trusted.

SQLite never opens the shared file. It opens a copy on a local disk, and the shared file is replaced whole.
"""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from daydream.util.errors import DaydreamError
from daydream.util.files import atomic, fingerprint, read_json_if_there, write_json
from daydream.util.locks import hold

_NETWORK_TYPES = (
    "nfs",
    "lustre",
    "gpfs",
    "beegfs",
    "ceph",
    "panfs",
    "weka",
    "afs",
    "cifs",
    "smb",
    "9p",
    "fuse.",
)


def is_on_network(path: Path) -> bool:
    import psutil

    mounts = [
        mount for mount in psutil.disk_partitions(all=True) if path.resolve().is_relative_to(mount.mountpoint)
    ]
    # Of several mounts at one place, the last is the one in use.
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return nearest is not None and nearest.fstype.startswith(_NETWORK_TYPES)


class LocalCopy:
    """The copy, on this machine's own disk, of an SQLite file on a network file system."""

    def __init__(self, shared: Path) -> None:
        self._shared = shared
        self._file = _private_folder() / f"{fingerprint(str(shared))}.db"
        # This file holds the sizes and times of both databases from when they last agreed.
        self._states_file = self._file.with_suffix(".json")

    @property
    def uri(self) -> str:
        return f"sqlite:///{self._file}"

    @contextmanager
    def synchronized(self) -> Iterator[None]:
        """Take what other machines wrote before the block, and publish what is new after it."""
        with hold(self._shared.with_name(f".{self._shared.name}.lock")):
            if not self._file.exists() or self._has_changed("shared", self._shared):
                self._fetch()
            try:
                yield
            finally:
                if self._file.exists() and self._has_changed("local", self._file):
                    self._publish()

    def _fetch(self) -> None:
        if self._shared.exists():
            with tempfile.NamedTemporaryFile(dir=self._file.parent) as scratch:
                shutil.copyfile(self._shared, scratch.name)
                _copy_database(Path(scratch.name), self._file)
        else:  # The user has deleted the store, to start afresh.
            self._file.unlink(missing_ok=True)
        self._save_states()

    def _publish(self) -> None:
        with tempfile.NamedTemporaryFile(dir=self._file.parent) as snapshot, atomic(self._shared) as scratch:
            _copy_database(self._file, Path(snapshot.name))
            shutil.copyfile(snapshot.name, scratch)
        self._save_states()

    def _has_changed(self, side: str, path: Path) -> bool:
        return read_json_if_there(self._states_file).get(side) != _state(path)

    def _save_states(self) -> None:
        write_json(self._states_file, {"shared": _state(self._shared), "local": _state(self._file)})


def _state(path: Path) -> list[int]:
    return [path.stat().st_size, path.stat().st_mtime_ns] if path.exists() else []


def _copy_database(source: Path, target: Path) -> None:
    """Copy a database through SQLite.

    Unlike copying the file, this is safe while MLflow's UI has either open.
    """
    with closing(sqlite3.connect(source)) as reading, closing(sqlite3.connect(target)) as writing:
        reading.backup(writing)


def _private_folder() -> Path:
    """Return a folder on a local disk that belongs to this user."""
    places = (Path(place) for place in (tempfile.gettempdir(), "/tmp", "/var/tmp", "/dev/shm"))
    for place in (place for place in places if place.is_dir() and not is_on_network(place)):
        folder = place / f"daydream-{os.getuid()}"
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.lstat().st_uid == os.getuid():
            return folder
    raise DaydreamError(
        "The MLflow store is on a network file system, and there is no local disk to open it on. "
        "Set TMPDIR to a folder on one, or set tracking.uri to a tracking server."
    )
