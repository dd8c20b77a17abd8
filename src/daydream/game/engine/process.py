"""The engine's process: starting it, exchanging text with it, ending it, and keeping it for later use.

Nothing here knows what the text means. That is the job of the clients in `uci.py` and `xboard.py`.
"""

import os
import select
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib import machinery, metadata
from pathlib import Path
from typing import Generic, TypeVar

from daydream.util.errors import DaydreamError

Process = subprocess.Popen[bytes]
Details = TypeVar("Details")

_READ_SIZE = 65536  # bytes


def engine_command(path: str | None) -> list[str]:
    """Return the command line that runs the engine at `path`, or the one inside pyffish if that is None."""
    script = Path(__file__).with_name("launcher.py")
    launcher = [sys.executable, "-I", "-S", str(script), str(os.getpid())]
    if path is not None:
        if binary := shutil.which(Path(path).expanduser()):
            return [*launcher, "binary", binary]
        raise DaydreamError(f'engine.path: "{path}" is not a program. Correct it, or set it to null.')
    for file in metadata.files("pyffish") or []:
        if file.name.endswith(tuple(machinery.EXTENSION_SUFFIXES)):
            return [*launcher, "library", str(file.locate())]
    raise DaydreamError("pyffish has no engine library. Reinstall pyffish, or set engine.path to a binary.")


def start_process(path: str | None) -> Process:
    """Start the engine at `path`, or the one inside pyffish if no path is given."""
    if path:
        return _spawning_thread(os.getpid()).submit(_spawn, engine_command(path)).result()
    return _spawn(engine_command(None))


@cache
def _spawning_thread(_pid: int) -> ThreadPoolExecutor:
    """Return the thread that starts binaries. The process id is the cache's key, as a fork loses its threads.

    PR_SET_PDEATHSIG fires when the spawning thread exits, so binaries are spawned from one long-lived thread.
    """
    return ThreadPoolExecutor(1)


def _spawn(command: list[str]) -> Process:
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        # In a session of its own the engine never gets Ctrl-C, which would look like an engine fault.
        start_new_session=True,
    )


def end_process(process: Process) -> None:
    """Kill the process, close its pipes and wait until it has gone."""
    process.kill()
    with suppress(BrokenPipeError), process:  # Leaving the block closes the pipes and waits.
        pass


def exchange(process: Process, commands: str, until: str, timeout: float) -> str:
    """Send lines to the process, and return its reply once that holds a whole line that starts with `until`.

    TimeoutError is raised if that takes more than `timeout` seconds, and EOFError if the process dies.
    """
    assert process.stdin and process.stdout
    deadline = time.monotonic() + timeout
    with suppress(BrokenPipeError):  # A process that has died is noticed by the read below.
        process.stdin.write(f"{commands}\n".encode())
    last_line_start = b"\n" + until.encode()
    reply = b"\n"  # With this, the first line follows a newline as every other does.
    while not _has_whole_line(reply, last_line_start):
        seconds_left = max(0, deadline - time.monotonic())
        readable, _, _ = select.select([process.stdout], [], [], seconds_left)
        if not readable:
            raise TimeoutError
        chunk = process.stdout.read(_READ_SIZE)
        if not chunk:
            raise EOFError
        reply += chunk
    return reply.decode(errors="replace")


def _has_whole_line(reply: bytes, line_start: bytes) -> bool:
    start = reply.rfind(line_start)
    return start >= 0 and reply.find(b"\n", start + 1) >= 0


class IdleProcesses(Generic[Details]):
    """Engine processes that no client is using. They are kept because a new one takes 0.3 s to start.

    Each is kept under a key, which is equal for processes that can stand in for each other, and with the
    details that its last client had learned about it.
    """

    def __init__(self, max_count: int) -> None:
        self._max_count = max_count
        self._entries: list[tuple[Hashable, Process, Details]] = []
        self._lock = threading.Lock()
        # A forked child must not talk to its parent's engines.
        os.register_at_fork(after_in_child=self._entries.clear)

    def put(self, key: Hashable, process: Process, details: Details) -> None:
        """Keep a process. If that makes too many, the one that has been idle the longest is ended."""
        with self._lock:
            self._entries.append((key, process, details))
            while len(self._entries) > self._max_count:
                _, oldest, _ = self._entries.pop(0)
                end_process(oldest)

    def take(self, key: Hashable) -> tuple[Process, Details] | None:
        """Remove and return a living process with this key, and its details. Return None if there is none."""
        with self._lock:
            for index, (entry_key, process, details) in enumerate(self._entries):
                if entry_key == key and process.poll() is None:
                    del self._entries[index]
                    return process, details
        return None
