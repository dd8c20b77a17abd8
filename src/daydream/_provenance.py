"""What made a result: its stage, code, settings and inputs. It lies beside it, and travels with it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from daydream._errors import DaydreamError
from daydream._files import fingerprint, read_json, sha256, write_json
from daydream._memo import remembered

_LARGE = 1 << 23  # bytes from which a file's hash is worth remembering


@dataclass(frozen=True)
class Source:
    """An input. `recipe` stands for how it is made, and so identifies it even where it is absent."""

    sha256: str | None
    recipe: str


@dataclass(frozen=True)
class Provenance:
    stage: str  # the function's full name; empty if it is not known
    code: str
    settings: dict[str, Any]
    inputs: dict[str, list[Source]]  # by the function's argument
    outputs: dict[str, str]  # content hashes, by path inside the tier's folder
    ended: float = 0

    @property
    def recipe(self) -> str:
        recipes = {name: [source.recipe for source in sources] for name, sources in self.inputs.items()}
        return fingerprint([self.stage, self.code, self.settings, recipes])

    @classmethod
    def read(cls, path: Path) -> "Provenance | None":
        try:
            content = read_json(path)
            listed = content.pop("inputs")
            inputs = {name: [Source(**each) for each in sources] for name, sources in listed.items()}
            made = cls(inputs=inputs, **content)
        except (OSError, DaydreamError, KeyError, TypeError, AttributeError):
            return None
        is_sound = isinstance(made.settings, dict) and isinstance(made.outputs, dict)
        return made if is_sound and isinstance(made.ended, int | float) else None

    def write(self, path: Path) -> None:
        write_json(path, asdict(self))

    def attach(self, folder: Path) -> None:
        """Put it beside each of its outputs, which are in `folder`."""
        for name in self.outputs:
            self.write(_beside(folder / name))


def _beside(result: Path) -> Path:
    return result.parent / ".provenance" / f"{result.name}.json"


def provenance_of(result: Path) -> Provenance | None:
    return Provenance.read(_beside(result))


def damaged_record(result: Path) -> Path | None:
    """The file of a result's provenance, if it is there and cannot be read."""
    record = _beside(result)
    return record if record.exists() and not Provenance.read(record) else None


def content_hash(path: Path) -> str:
    """Of a file, or of a folder less its hidden files."""
    if path.is_dir():
        files = (file for file in path.rglob("[!.]*") if file.is_file())
        return fingerprint({str(file.relative_to(path)): content_hash(file) for file in files})
    stat = path.stat()
    if stat.st_size < _LARGE:
        return sha256(path)
    key = fingerprint([str(path.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
    return remembered(key, lambda: sha256(path))


def source_of(path: Path) -> Source:
    """A file that no stage made, or that was changed since, is its own recipe."""
    found = content_hash(path)
    made = provenance_of(path)
    return Source(found, made.recipe if made and found in made.outputs.values() else found)
