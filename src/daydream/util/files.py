"""Writes files atomically, reads and writes JSON files that carry a format version, and hashes content."""

import glob
import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from daydream.util.encodings import decoded
from daydream.util.errors import DaydreamError

_BYTE_ORDER_MARK = "\ufeff"


def remove(path: Path) -> None:
    """Delete a file, a link or a whole folder, if it exists."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path at which to make a file or a folder, and then move that to `path`.

    If the block raises an exception, `path` is left as it was. So no reader ever sees half of a result.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # A process that was killed may have left its scratch path behind.
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        remove(leftover)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        _flush_to_disk(scratch)
        if scratch.is_dir():
            remove(path)  # A rename cannot replace a folder that holds files.
        scratch.replace(path)
    except OSError as error:
        # The message should name the path that the user knows.
        if error.filename in (None, str(scratch)) and error.strerror:
            error.filename = str(path)
        raise
    finally:
        remove(scratch)


def _flush_to_disk(file_or_folder: Path) -> None:
    paths = file_or_folder.rglob("*") if file_or_folder.is_dir() else [file_or_folder]
    for path in paths:
        if path.is_file():
            with path.open("rb") as file:
                os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 text file atomically."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def read_text(path: Path, encoding: str | None = None) -> str:
    """Read a small text file that a person saved. If no `encoding` is given, it is detected."""
    text = "".join(decoded([path.read_bytes()], str(path), encoding))
    return text.removeprefix(_BYTE_ORDER_MARK)


def write_json(path: Path, content: Mapping[str, Any], version: int = 1) -> None:
    """Write a JSON object atomically, with `version` under its first key, "format"."""
    write_text(path, json.dumps({"format": version, **content}, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path, version: int = 1) -> dict[str, Any]:
    """Return the content of a file that `write_json` wrote, without its "format" key.

    `version` is the newest format that the caller understands. A newer or damaged file raises DaydreamError.
    """
    _, content = read_versioned_json(path, version)
    return content


def read_json_if_there(path: Path, version: int = 1) -> dict[str, Any]:
    """Read a file as `read_json` does, but return an empty dict if the file does not exist.

    A result is missing if it has not been built yet, or if it is being built again.
    """
    try:
        return read_json(path, version)
    except FileNotFoundError:
        return {}


def read_versioned_json(path: Path, version: int) -> tuple[int, dict[str, Any]]:
    """Read a file as `read_json` does, and return its format version as well as its content."""
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        stored_version = int(content.pop("format"))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise damaged(path) from None
    check_format(path, stored_version, version)
    return stored_version, content


def damaged(path: Path) -> DaydreamError:
    """Return the error for a result file that cannot be understood."""
    return DaydreamError(f"{path} is damaged or is not Daydream's. Delete it and build it again.")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Wrap code that uses a file's content. A missing key or a wrong type then reports `path` as damaged."""
    try:
        yield
    except (KeyError, IndexError, TypeError, ValueError, AttributeError):
        raise damaged(path) from None


def check_format(path: Path, stored_version: int, newest_known: int) -> None:
    """Raise DaydreamError if a file's format is newer than this release can read."""
    if stored_version > newest_known:
        raise DaydreamError(
            f"{path} has format {stored_version}; this Daydream reads up to {newest_known}. Upgrade Daydream."
        )


def sha256(path: Path) -> str:
    """Return the SHA-256 of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(value: Any) -> str:
    """Return a 16-digit hash of JSON-like data. The order of a dict's keys makes no difference to it."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
