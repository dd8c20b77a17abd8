"""One build at a time writes a tier. The system frees these locks when a build dies, however it dies."""

import json
import resource
from contextlib import suppress
from pathlib import Path
from typing import IO

from daydream.pipeline import slurm
from daydream.util.locks import hold, try_hold

_held: dict[Path, IO[str]] = {}


class Busy(SystemExit):
    """Another build is writing a tier that this one needs."""

    def __init__(self, place: Path) -> None:
        super().__init__(
            f"Another build is writing {place}. Wait until it ends, or use `daydream run`, which waits."
        )
        self.place = place
        self._lock_file = _lock_file(place)

    def wait(self) -> None:
        """Let go of every lock first, so that two builds never wait for each other."""
        release_all()
        hold(self._lock_file).close()


def _lock_file(place: Path) -> Path:
    return (place.parent / ".locks" / f"{place.name}.build").absolute()


def lock(place: Path, slurm_name: str = "") -> None:
    """Lock a tier's folder, or a file that compares tiers. Raise Busy if another build has it.

    The lock's file notes the name of the build's SLURM jobs. If the build dies, the next one cancels them.
    """
    path = _lock_file(place)
    if path in _held:
        return
    _allow_open_files(len(_held))
    file = try_hold(path)
    if file is None:
        raise Busy(place)
    _held[path] = file
    file.seek(0)
    with suppress(ValueError):
        noted_place, earlier_name = json.loads(file.read())
        # In a copy of the project, the name belongs to the original's jobs.
        if earlier_name and noted_place == str(place.resolve()):
            slurm.cancel_orphans(earlier_name, place)
    file.truncate(0)
    json.dump([str(place.resolve()), slurm_name], file)
    file.flush()


def release_all() -> None:
    while _held:
        _held.popitem()[1].close()


def _allow_open_files(count: int) -> None:
    """A large grid has more members than a process may open files by default."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < soft < count + 256:
        with suppress(ValueError):  # It is raised above the hard limit.
            resource.setrlimit(resource.RLIMIT_NOFILE, (count + 512, hard))
