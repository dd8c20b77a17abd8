"""The rule that a command replaces only what it wrote itself.

For each file that a command writes, a record in the hidden folder `.daydream` beside it names the command and
holds the file's hash. A file may be replaced if its record shows it to be that command's own, unedited.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from daydream.util.errors import DaydreamError
from daydream.util.files import read_json, remove, sha256, write_json
from daydream.util.locks import hold, is_locked

RECORDS = ".daydream"


class Outputs:
    """The files that one run of a command may write in one folder.

    Entering the block refuses the run if anything is in the way. The command then writes its files under
    their own names in `scratch`, and they are published when the block ends well. Not even `force` lets a
    command write over one of its `inputs`.
    """

    def __init__(
        self,
        command: str,
        folder: Path,
        names: Sequence[str],
        force: bool = False,
        inputs: Iterable[Path] = (),
    ) -> None:
        self._command = command
        self._folder = folder
        self._names = names
        self._force = force
        self._inputs = list(inputs)
        self._records = folder / RECORDS
        self._lock_file = self._records / f"{names[0]}.lock"
        self._published: set[str] = set()
        self._keep_scratch = False
        self.scratch = self._records / f"{names[0]}.partial"

    @classmethod
    def of_file(cls, command: str, path: Path, force: bool = False, inputs: Iterable[Path] = ()) -> Self:
        """The output of a command that writes one file. It writes that at `scratch_file`."""
        if path.is_dir():
            raise _is_a_folder(path)
        return cls(command, path.parent, [path.name], force, inputs)

    @property
    def scratch_file(self) -> Path:
        return self.scratch / self._names[0]

    def __enter__(self) -> Self:
        if self._folder.exists() and not self._folder.is_dir():
            raise DaydreamError(f"{self._folder} is a file. Give a folder to write in.")
        self._check(self._names)
        if is_locked(self._lock_file):
            raise DaydreamError(
                f"Another command is writing {self._folder / self._names[0]}. "
                "Wait for it, or write somewhere else."
            )
        self._new_folders = [
            folder for folder in (self._folder, *self._folder.parents) if not folder.exists()
        ]
        self._lock = hold(self._lock_file)
        remove(self.scratch)  # A run that was killed leaves its own behind.
        self.scratch.mkdir()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, OSError) and isinstance(error.filename, str):
            error.filename = error.filename.replace(str(self.scratch), str(self._folder))
        try:
            if error is None:
                self.publish()
        finally:
            if not self._keep_scratch:
                remove(self.scratch)
            self._lock_file.unlink(missing_ok=True)
            self._lock.close()
            _remove_if_empty([self._records, *self._new_folders])

    def publish(self) -> None:
        """Move the files that are in `scratch` into place. A long command may call this after each stage.

        All files of the run before are removed first, so a kill never leaves the files of two runs together.
        """
        waiting = [name for name in self._names if name not in self._published]
        ready = [name for name in waiting if (self.scratch / name).is_file()]
        try:
            self._check(waiting)  # The user may have saved something there while the command ran.
        except DaydreamError as error:
            self._keep_scratch = True
            raise DaydreamError(f"{error} Until the next run, the new files are in {self.scratch}.") from None
        if not ready:
            return
        for name in reversed(waiting):
            if name != ready[0]:  # That one is replaced in a single step.
                self._remove(name)
        for name in ready:
            self._move_in(name)

    def _check(self, names: Iterable[str]) -> None:
        for name in names:
            path = self._folder / name
            if not os.path.lexists(path):
                continue
            if path.is_dir():
                raise _is_a_folder(path)
            if path.exists() and any(given.exists() and path.samefile(given) for given in self._inputs):
                raise DaydreamError(f"{path} is both read and written. Write to another file.")
            if path.exists() and not path.is_file():
                raise DaydreamError(f"{path} is not a plain file. Write to another file.")
            if not self._force and not self._is_replaceable(name):
                if self._recorded_hashes(name):
                    cause = f"has changed since `daydream {self._command}` wrote it"
                else:
                    cause = f"exists, and is not recorded as the output of `daydream {self._command}`"
                raise DaydreamError(f"{path} {cause}. Write somewhere else, or give --force to replace it.")

    def _is_replaceable(self, name: str) -> bool:
        path = self._folder / name
        if path.is_symlink():
            return False
        # An empty file, such as mktemp makes, holds nothing to lose.
        if path.stat().st_size == 0:
            return True
        hashes = self._recorded_hashes(name)
        return bool(hashes) and sha256(path) in hashes

    def _record(self, name: str) -> Path:
        return self._records / f"{name}.json"

    def _recorded_hashes(self, name: str) -> list[str]:
        with suppress(OSError, DaydreamError, KeyError):
            record = read_json(self._record(name))
            if record["command"] == self._command:
                return record["sha256"]
        return []

    def _remove(self, name: str) -> None:
        for path in (self._folder / name, self._record(name)):
            if os.path.lexists(path):
                path.unlink()
                if "/" in name:
                    _remove_if_empty([path.parent])

    def _move_in(self, name: str) -> None:
        made = self.scratch / name
        new_hash = sha256(made)
        path = self._folder / name
        path.parent.mkdir(exist_ok=True)
        # Until the move is done the record holds both hashes, so it is true whenever a kill comes.
        both = [*self._recorded_hashes(name), new_hash]
        write_json(self._record(name), {"command": self._command, "sha256": both})
        made.replace(path)
        write_json(self._record(name), {"command": self._command, "sha256": [new_hash]})
        self._published.add(name)


def _is_a_folder(path: Path) -> DaydreamError:
    return DaydreamError(
        f"{path} is a folder, and a file of that name is to be written. Write somewhere else."
    )


def _remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
