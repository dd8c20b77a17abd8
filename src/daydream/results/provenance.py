"""The record of what made a result: the stage's function, its code, its settings and its inputs.

A build compares a result's record with the current config and code, to tell whether the result is outdated.
Records lie in the hidden folder .provenance/ of their tier, so they travel with a copy of the results.
"""

from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from daydream.formats.provenance import upgrade_provenance
from daydream.util.cache import disk_cache
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint, read_json, sha256, write_json
from daydream.util.nested import flatten

_FORMAT = 2
_LARGE_FILE_BYTES = 8 * 2**20  # From this size, a file's hash is worth caching between processes.


@dataclass(frozen=True)
class Provenance:
    """What went into one run of a stage, and what came out of it."""

    stage: str
    """The full dotted name of the stage's function. It is empty if that is not known."""
    code: str
    """The hash of the code that the function can run."""
    settings: dict[str, Any]
    """The settings that the stage was given."""
    inputs: dict[str, list[str]]
    """The content hashes of the input files, under the name of the argument that took them."""
    outputs: dict[str, str]
    """The content hash of each output, under its path inside the tier's folder."""
    ended: float = 0
    """When the stage ended, as a Unix time."""

    @classmethod
    def read(cls, path: Path) -> "Provenance | None":
        """Read a record. Return None if it is missing or damaged."""
        try:
            record = cls(**upgrade_provenance(read_json(path, _FORMAT)))
        except (OSError, DaydreamError, KeyError, TypeError, AttributeError):
            return None
        has_right_types = (
            isinstance(record.settings, dict)
            and isinstance(record.outputs, dict)
            and isinstance(record.ended, int | float)
        )
        return record if has_right_types else None

    def write(self, path: Path) -> None:
        write_json(path, asdict(self), _FORMAT)

    def attach(self, tier_folder: Path) -> None:
        """Write a copy of this record to the tier's .provenance/ for each of its outputs."""
        for name in self.outputs:
            self.write(record_path(tier_folder, name))


def record_path(tier_folder: Path, name: str) -> Path:
    """Return the path of a result's record. `name` is the result's path inside the tier's folder."""
    return tier_folder / ".provenance" / f"{name}.json"


def provenance_of(result: Path) -> Provenance | None:
    """Return the record of a result that lies directly in its tier's folder, or None if it has none."""
    return Provenance.read(record_path(result.parent, result.name))


def describe_changes(old: dict[str, Any], new: dict[str, Any]) -> str:
    """List the differences between two sets of nested settings, as in "harness.temperature 0.9 → 1.5"."""
    old = flatten(old)
    new = flatten(new)
    changed = [name for name in old | new if old.get(name) != new.get(name)]
    return ", ".join(f"{name} {old.get(name)} → {new.get(name)}" for name in changed)


def content_hash(path: Path) -> str:
    """Return the hash of a file's content, or of the names and contents of a folder's unhidden files."""
    if path.is_dir():
        files = (file for file in path.rglob("[!.]*") if file.is_file())
        return fingerprint({str(file.relative_to(path)): content_hash(file) for file in files})
    stat = path.stat()
    if stat.st_size < _LARGE_FILE_BYTES:
        return sha256(path)
    return _cached_file_hash(path.resolve(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


@lru_cache(maxsize=1024)
def _cached_file_hash(path: Path, size: int, mtime_ns: int, ctime_ns: int) -> str:
    """Return a file's SHA-256. It is computed again only if the file's size or one of its times changes."""
    return disk_cache(fingerprint([str(path), size, mtime_ns, ctime_ns]), lambda: sha256(path))
