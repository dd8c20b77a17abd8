"""File locks. The operating system releases one when the process that holds it ends, even by a kill."""

from pathlib import Path
from typing import IO

from filelock import lock_descriptor


def hold(path: Path) -> IO[str]:
    """Wait for the lock on `path`, and return the open lock file. Closing that file releases the lock."""
    file = _open_lock_file(path)
    _lock(file, wait=True)
    return file


def try_hold(path: Path) -> IO[str] | None:
    """Take the lock on `path` and return the open lock file, or return None at once if the lock is taken."""
    file = _open_lock_file(path)
    if _lock(file, wait=False):
        return file
    file.close()
    return None


def is_locked(path: Path) -> bool:
    """Return whether some process holds the lock on `path`. A missing lock file is not created."""
    try:
        # NFS locks only a file that is open for writing.
        with path.open("r+") as file:
            return not _lock(file, wait=False)
    except OSError:
        return False


def _open_lock_file(path: Path) -> IO[str]:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("a+")


def _lock(file: IO[str], wait: bool) -> bool:
    """Lock an open file, and return whether that succeeded."""
    try:
        return lock_descriptor(file.fileno(), blocking=wait)
    except OSError:
        return True  # The file system has no locks, and that must not stop all work.
