"""File locks that the system releases when their holder dies, however it dies."""

from pathlib import Path
from typing import IO

from filelock import lock_descriptor


def hold(path: Path) -> IO[str]:
    """Wait for the lock, and return the open file. Closing the file releases the lock."""
    file = _open(path)
    _lock(file, wait=True)
    return file


def try_hold(path: Path) -> IO[str] | None:
    """Take the lock as `hold` does, but return None at once if another process has it."""
    file = _open(path)
    if _lock(file, wait=False):
        return file
    file.close()
    return None


def is_locked(path: Path) -> bool:
    try:
        # NFS locks only a file that is open for writing.
        with path.open("r+") as file:
            return not _lock(file, wait=False)
    except OSError:
        return False


def _open(path: Path) -> IO[str]:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("a+")


def _lock(file: IO[str], wait: bool) -> bool:
    try:
        return lock_descriptor(file.fileno(), blocking=wait)
    except OSError:
        return True  # A file system without locks must not stop all work.
