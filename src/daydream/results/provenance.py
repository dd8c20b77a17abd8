"""The record of what made a result: its stage, code, settings and inputs.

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
_LARGE = 1 << 23  # bytes from which a file's hash is worth remembering between processes


@dataclass(frozen=True)
class Provenance:
    stage: str  # the function's full name, or empty if it is not known
    code: str
    settings: dict[str, Any]
    inputs: dict[str, list[str]]  # content hashes, by the function's argument
    outputs: dict[str, str]  # content hashes, by path inside the tier's folder
    ended: float = 0

    @classmethod
    def read(cls, path: Path) -> "Provenance | None":
        """Return None if the record is missing or damaged."""
        try:
            record = cls(**upgrade_provenance(read_json(path, _FORMAT)))
        except (OSError, DaydreamError, KeyError, TypeError, AttributeError):
            return None
        is_sound = isinstance(record.settings, dict) and isinstance(record.outputs, dict)
        return record if is_sound and isinstance(record.ended, int | float) else None

    def write(self, path: Path) -> None:
        write_json(path, asdict(self), _FORMAT)

    def attach(self, tier_folder: Path) -> None:
        """Save it as the record of each of its outputs."""
        for name in self.outputs:
            self.write(record_path(tier_folder, name))


def record_path(tier_folder: Path, name: str) -> Path:
    return tier_folder / ".provenance" / f"{name}.json"


def provenance_of(result: Path) -> Provenance | None:
    """Return the record of a result that lies directly in its tier's folder."""
    return Provenance.read(record_path(result.parent, result.name))


def describe_changes(old: dict[str, Any], new: dict[str, Any]) -> str:
    """List the settings that differ, as in "harness.temperature 0.9 → 1.5"."""
    old = flatten(old)
    new = flatten(new)
    changed = [name for name in old | new if old.get(name) != new.get(name)]
    return ", ".join(f"{name} {old.get(name)} → {new.get(name)}" for name in changed)


def content_hash(path: Path) -> str:
    """Hash a file, or a folder without its hidden files."""
    if path.is_dir():
        files = (file for file in path.rglob("[!.]*") if file.is_file())
        return fingerprint({str(file.relative_to(path)): content_hash(file) for file in files})
    stat = path.stat()
    if stat.st_size < _LARGE:
        return sha256(path)
    return _large_file_hash(path.resolve(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


@lru_cache(maxsize=1024)
def _large_file_hash(path: Path, *stat: int) -> str:
    return disk_cache(fingerprint([str(path), *stat]), lambda: sha256(path))
