"""One build at a time writes a tier. A claim also names the build's SLURM jobs, so that none outlives it."""

import json
import resource
import shutil
import subprocess
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import IO

from daydream._locks import hold
from daydream._paths import RESULTS

_LOCKS = RESULTS / ".locks"


def working_in(place: str) -> IO[str]:
    """Held by each job. The next build waits until the last has let go."""
    return hold(_LOCKS / f"{place}.jobs", shared=True)


class Claims:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._held: dict[str, IO[str]] = {}
        self._gone: set[str] = set()  # names of which SLURM has no job
        self._watchdog: subprocess.Popen[bytes] | None = None

    @property
    def places(self) -> set[str]:
        return set(self._held)

    def take(self, places: Collection[str]) -> None:
        """Hold these too. All are taken anew and in order, so that two builds never wait for each other."""
        wanted = sorted({*places, *self._held})
        self._let_go()
        _allow_open_files(len(wanted))
        for place in wanted:
            self._held[place] = self._wait_for(f"{place}.build", f"another build of {RESULTS / place}")
            self._cancel_orphans(place)
            self._wait_for(f"{place}.jobs", f"an earlier build's job in {RESULTS / place}").close()

    def cover_slurm_jobs(self, name: str) -> None:
        """Jobs of this name are cancelled when we die, or else by the next build that takes a claim."""
        for file in self._held.values():
            json.dump([str(RESULTS.resolve()), name], file)
            file.flush()
        self._watchdog = subprocess.Popen(
            ["sh", "-c", 'read -r _; scancel --name="$0"', name],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def release(self) -> None:
        if self._watchdog:
            self._watchdog.communicate()
        self._let_go()

    def _let_go(self) -> None:
        while self._held:
            self._held.popitem()[1].close()

    def _wait_for(self, name: str, holder: str) -> IO[str]:
        return hold(_LOCKS / name, waiting=lambda: self._say(f"Waiting for {holder} to end."))

    def _cancel_orphans(self, place: str) -> None:
        file = self._held[place]
        file.seek(0)
        if (text := file.read()) and shutil.which("scancel"):
            results, name = json.loads(text)
            # In a copy of the project, they are the original's jobs.
            if results == str(RESULTS.resolve()) and name not in self._gone and _queued(name):
                self._say(f"Cancelling the SLURM jobs that an earlier build left in {RESULTS / place}.")
                subprocess.run(["scancel", f"--name={name}"], check=False)
                while _queued(name):
                    time.sleep(1)
            self._gone.add(name)
        file.truncate(0)


def _allow_open_files(count: int) -> None:
    """A large grid has more members than a process may open files by default."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < soft < count + 256:
        with suppress(ValueError):  # above the hard limit
            resource.setrlimit(resource.RLIMIT_NOFILE, (count + 256, hard))


def _queued(name: str) -> bool:
    return bool(
        subprocess.run(["squeue", "--noheader", f"--name={name}"], capture_output=True).stdout.strip()
    )
