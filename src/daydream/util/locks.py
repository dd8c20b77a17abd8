"""Locks that the system releases when their holder dies, however it dies."""

import fcntl
from collections.abc import Callable
from pathlib import Path
from typing import IO


def hold(path: Path, shared: bool = False, waiting: Callable[[], None] | None = None) -> IO[str]:
    """The locked file, which closing releases. `waiting` is called first if another process has it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("a+")
    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        if waiting:
            waiting()
        fcntl.flock(file, kind)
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
