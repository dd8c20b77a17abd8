"""Locks that the system releases when their holder dies, however it dies."""

import fcntl
from pathlib import Path
from typing import IO


def lock(path: Path, shared: bool = False, wait: bool = True) -> IO[str] | None:
    """The locked file, which closing releases. None if another process has it and we do not wait."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("a+")
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        file.close()
        return None
    except OSError:
        pass  # a file system without locks must not stop all work
    return file


def is_locked(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
