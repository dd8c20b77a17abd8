"""Atomic writes, versioned formats and hashes."""

import glob
import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from daydream.util.encodings import decoded
from daydream.util.errors import DaydreamError


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path to make a file or folder at. It becomes `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for left_by_a_kill in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        remove(left_by_a_kill)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        for file in scratch.rglob("*") if scratch.is_dir() else [scratch]:
            if file.is_file():
                with file.open("rb") as handle:
                    os.fsync(handle.fileno())
        if scratch.is_dir():
            remove(path)
        scratch.replace(path)
    except OSError as error:
        if error.filename in (None, str(scratch)) and error.strerror:
            error.filename = str(path)
        raise
    finally:
        remove(scratch)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def read_text(path: Path, encoding: str | None = None) -> str:
    """A small file that a person saved, in whichever encoding their editor chose."""
    return "".join(decoded([path.read_bytes()], str(path), encoding)).removeprefix("\ufeff")


def write_json(path: Path, content: dict[str, Any], version: int = 1) -> None:
    write_text(path, json.dumps({"format": version, **content}, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path, version: int = 1) -> dict[str, Any]:
    """The content of a file from `write_json`, less its format number."""
    return read_versioned_json(path, version)[1]


def read_json_if_there(path: Path, version: int = 1) -> dict[str, Any]:
    """Empty for a result that is not made yet, or is being made again."""
    try:
        return read_json(path, version)
    except FileNotFoundError:
        return {}


def read_versioned_json(path: Path, version: int) -> tuple[int, dict[str, Any]]:
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        found = int(content.pop("format"))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise damaged(path) from None
    check_format(path, found, version)
    return found, content


def damaged(path: Path) -> DaydreamError:
    return DaydreamError(f"{path} is damaged or is not Daydream's. Delete it and build it again.")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Around code that uses a result file's content. If that lacks its expected shape, the file is named."""
    try:
        yield
    except (KeyError, IndexError, TypeError, ValueError, AttributeError):
        raise damaged(path) from None


def check_format(path: Path, found: int, known: int) -> None:
    if found > known:
        raise DaydreamError(
            f"{path} has format {found}; this Daydream reads up to {known}. Upgrade Daydream."
        )


def sha256(path: Path) -> str:
    with path.open("rb") as handle:
        return hashlib.file_digest(handle, "sha256").hexdigest()


def fingerprint(value: Any) -> str:
    """A short hash of JSON-like data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
