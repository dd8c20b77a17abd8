"""One build at a time writes a tier. The system frees these locks when a build dies, however it dies."""

import json
import resource
from contextlib import suppress
from pathlib import Path
from typing import IO

from daydream.pipeline import slurm
from daydream.util.locks import hold, try_hold

_held: dict[Path, IO[str]] = {}


class TierBusy(SystemExit):
    """Another build is writing a tier that this one needs."""

    def __init__(self, results_entry: Path) -> None:
        super().__init__(
            f"Another build is writing {results_entry}. "
            "Wait until it ends, or use `daydream run`, which waits."
        )
        self.results_entry = results_entry
        self._lock_file = _lock_file(results_entry)

    def wait(self) -> None:
        """Wait for the other build.

        All our locks are released first, so two builds never wait for each other.
        """
        release_all()
        hold(self._lock_file).close()


def _lock_file(results_entry: Path) -> Path:
    return (results_entry.parent / ".locks" / f"{results_entry.name}.build").absolute()


def lock(results_entry: Path, slurm_name: str = "") -> None:
    """Lock a tier's folder, or a file that compares tiers. Raise TierBusy if another build has it.

    The lock's file notes the name of the build's SLURM jobs. If the build dies, the next one cancels them.
    """
    path = _lock_file(results_entry)
    if path in _held:
        return
    _allow_open_files(len(_held))
    file = try_hold(path)
    if file is None:
        raise TierBusy(results_entry)
    _held[path] = file
    file.seek(0)
    with suppress(ValueError):
        noted_entry, earlier_name = json.loads(file.read())
        # In a copy of the project, the name belongs to the original's jobs.
        if earlier_name and noted_entry == str(results_entry.resolve()):
            slurm.cancel_orphans(earlier_name, results_entry)
    file.truncate(0)
    json.dump([str(results_entry.resolve()), slurm_name], file)
    file.flush()


def release_all() -> None:
    while _held:
        _held.popitem()[1].close()


def _allow_open_files(count: int) -> None:
    """Raise the limit on open files if it is near. A large grid holds more locks than the default allows."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < soft < count + 256:
        with suppress(ValueError):  # The new limit may be above the hard one.
            resource.setrlimit(resource.RLIMIT_NOFILE, (count + 512, hard))
