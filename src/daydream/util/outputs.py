"""Enforces the rule that a command replaces only the files that it wrote itself.

Each file that a command writes gets a *record* in the hidden folder `.daydream` beside it. The record names
the command and holds the file's hash. A later run may replace the file only if the record names the same
command and the hash still matches.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from daydream.util.errors import DaydreamError
from daydream.util.files import read_json, remove, sha256, write_json
from daydream.util.locks import hold, is_locked

_RECORDS_FOLDER = ".daydream"


class Outputs:
    """A context manager for the files that one run of a command may write in one folder.

    Entering the block raises DaydreamError if a file that may not be replaced is in the way. The command then
    writes its files, under their final `names`, in the folder `scratch`. They are moved into `folder` when
    the block ends without an exception.

    With `force`, any plain file may be replaced, except the command's own `inputs`.
    """

    def __init__(
        self,
        command: str,
        folder: Path,
        names: Sequence[str],
        force: bool = False,
        inputs: Iterable[Path] = (),
        is_command: bool = True,
    ) -> None:
        """If `is_command` is false, `command` is a dreamer's method, and messages are worded for Python."""
        self._command = command
        self._writer = f"`daydream {command}`" if is_command else f"`dreamer.{command}`"
        self._force_option = "--force" if is_command else "force=True"
        self._folder = folder
        self._names = names
        self._force = force
        self._inputs = list(inputs)
        self._records_folder = folder / _RECORDS_FOLDER
        self._lock_file = self._records_folder / f"{names[0]}.lock"
        self._published: set[str] = set()
        self._kept: set[str] = set()
        self._keep_scratch = False
        self.scratch = self._records_folder / f"{names[0]}.partial"

    @classmethod
    def of_file(cls, command: str, path: Path, force: bool = False, inputs: Iterable[Path] = ()) -> Self:
        """Return the context manager for a command that writes one file, which it does at `scratch_file`."""
        if path.is_dir():
            raise _folder_in_the_way_error(path)
        return cls(command, path.parent, [path.name], force, inputs)

    @property
    def scratch_file(self) -> Path:
        """The path in `scratch` at which to write the first, or only, file."""
        return self.scratch / self._names[0]

    def __enter__(self) -> Self:
        if self._folder.exists() and not self._folder.is_dir():
            raise DaydreamError(f"{self._folder} is a file. Give a folder to write in.")
        for name in self._names:
            self._check_writable(name)
        if is_locked(self._lock_file):
            raise DaydreamError(
                f"Another command is writing {self._folder / self._names[0]}. "
                "Wait for it, or write somewhere else."
            )
        # Taking the lock creates these folders. They are removed again if the run publishes nothing.
        self._new_folders = [
            folder for folder in (self._folder, *self._folder.parents) if not folder.exists()
        ]
        self._lock = hold(self._lock_file)
        remove(self.scratch)  # A run that was killed leaves its scratch folder behind.
        self.scratch.mkdir()
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, OSError) and isinstance(error.filename, str):
            # The message should name the path that the user knows.
            error.filename = error.filename.replace(str(self.scratch), str(self._folder))
        try:
            if error is None:
                self.publish()
        finally:
            if not self._keep_scratch:
                remove(self.scratch)
            self._lock_file.unlink(missing_ok=True)
            self._lock.close()
            _remove_if_empty([self._records_folder, *self._new_folders])

    @property
    def has_published(self) -> bool:
        return bool(self._published)

    def keep(self, names: Iterable[str]) -> None:
        """Let these files of the previous run stay unless this run writes them, since they belong with it."""
        self._kept = set(names)

    def publish(self) -> None:
        """Move the files that are in `scratch` into place. A long command may call this after each stage.

        The previous run's other files are removed first, so a kill never leaves unrelated files together.
        """
        unpublished = [name for name in self._names if name not in self._published]
        ready = [name for name in unpublished if (self.scratch / name).is_file()]
        try:
            # The user may have saved a file under one of these names while the command ran.
            for name in unpublished:
                self._check_writable(name)
        except DaydreamError as error:
            self._keep_scratch = True
            raise DaydreamError(f"{error} Until the next run, the new files are in {self.scratch}.") from None
        if not ready:
            return
        for name in reversed(unpublished):
            stays = name in self._kept and name not in ready
            if not stays and name != ready[0]:  # The first file replaces its old version atomically.
                self._remove_with_record(name)
        for name in ready:
            self._move_into_place(name)

    def _check_writable(self, name: str) -> None:
        """Raise DaydreamError if something that may not be replaced has this name."""
        path = self._folder / name
        if not os.path.lexists(path):
            return
        if path.is_dir():
            raise _folder_in_the_way_error(path)
        if path.exists():  # It may instead be a broken link.
            if any(given.exists() and path.samefile(given) for given in self._inputs):
                raise DaydreamError(f"{path} is both read and written. Write to another file.")
            if not path.is_file():
                raise DaydreamError(f"{path} is not a plain file. Write to another file.")
        if self._force or self._is_replaceable(name):
            return
        if self._recorded_hashes(name):
            cause = f"has changed since {self._writer} wrote it"
        else:
            cause = f"exists, and is not recorded as the output of {self._writer}"
        raise DaydreamError(
            f"{path} {cause}. Write somewhere else, or give {self._force_option} to replace it."
        )

    def _is_replaceable(self, name: str) -> bool:
        """Return whether an existing file is empty, or is this command's own unedited output."""
        path = self._folder / name
        if path.is_symlink():
            return False
        # An empty file, such as mktemp makes, holds nothing to lose.
        if path.stat().st_size == 0:
            return True
        hashes = self._recorded_hashes(name)
        return bool(hashes) and sha256(path) in hashes

    def _record_path(self, name: str) -> Path:
        return self._records_folder / f"{name}.json"

    def _recorded_hashes(self, name: str) -> list[str]:
        """Return the hashes in a file's record, or none if the record is missing or names another command."""
        with suppress(OSError, DaydreamError, KeyError):
            record = read_json(self._record_path(name))
            if record["command"] == self._command:
                return record["sha256"]
        return []

    def _write_record(self, name: str, hashes: list[str]) -> None:
        write_json(self._record_path(name), {"command": self._command, "sha256": hashes})

    def _remove_with_record(self, name: str) -> None:
        is_in_subfolder = "/" in name
        for path in (self._folder / name, self._record_path(name)):
            if os.path.lexists(path):
                path.unlink()
                if is_in_subfolder:
                    _remove_if_empty([path.parent])

    def _move_into_place(self, name: str) -> None:
        new_file = self.scratch / name
        new_hash = sha256(new_file)
        path = self._folder / name
        path.parent.mkdir(exist_ok=True)
        # During the move the record holds the old hash and the new, so it is true whenever a kill comes.
        self._write_record(name, [*self._recorded_hashes(name), new_hash])
        new_file.replace(path)
        self._write_record(name, [new_hash])
        self._published.add(name)


def _folder_in_the_way_error(path: Path) -> DaydreamError:
    return DaydreamError(
        f"{path} is a folder, and a file of that name is to be written. Write somewhere else."
    )


def _remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
