"""Finished corpora and models, kept by what made them in results/<tier>/kept/.

Snakemake deletes a job's outputs before it runs. An entry is a copy of them, with their provenance.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path

from daydream._files import atomic, fingerprint
from daydream._provenance import Provenance, content_hash, provenance_of

_RECORD = "provenance.json"


@dataclass(frozen=True)
class Entry:
    path: Path
    made: Provenance

    @property
    def tier_folder(self) -> Path:
        return self.path.parents[1]

    @property
    def result(self) -> Path:
        """Where its first output belongs."""
        return self.tier_folder / next(iter(self.made.outputs))

    @property
    def is_costly(self) -> bool:
        """The rest are kept only so that these can come back whole."""
        return self.result.name not in ("rules.json", "tokenizer.json")

    @property
    def whole(self) -> bool:
        return all(
            (self.path / name).exists() and content_hash(self.path / name) == found
            for name, found in self.made.outputs.items()
        )

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self.path.rglob("*") if file.is_file())


def entries(tier_folder: Path) -> list[Entry]:
    """Newest first."""
    records = {path.parent: Provenance.read(path) for path in tier_folder.glob(f"kept/[!.]*/{_RECORD}")}
    found = [Entry(path, made) for path, made in records.items() if made]
    return sorted(found, key=lambda entry: -entry.made.ended)


def _entry_for(tier_folder: Path, made: Provenance) -> Entry:
    contents = {name: [source.sha256 for source in sources] for name, sources in made.inputs.items()}
    key = fingerprint([made.code, made.settings, contents, made.outputs])
    return Entry(tier_folder / "kept" / f"{Path(next(iter(made.outputs))).stem}-{key}", made)


def keep(tier_folder: Path, made: Provenance) -> None:
    entry = _entry_for(tier_folder, made)
    if not entry.whole:
        with atomic(entry.path) as scratch:
            for name in made.outputs:
                _copy(tier_folder / name, scratch / name)
    made.write(entry.path / _RECORD)


def set_aside(tier_folder: Path, names: list[str]) -> None:
    """Keep whatever stands under these names, also if it has no provenance or was changed by hand."""
    present = [name for name in names if (tier_folder / name).exists()]
    if names[0] not in present:
        return
    outputs = {name: content_hash(tier_folder / name) for name in present}
    made = provenance_of(tier_folder / names[0])
    if made and outputs.items() < made.outputs.items() and _entry_for(tier_folder, made).whole:
        return
    if not made or made.outputs != outputs:
        made = Provenance("", "", {}, {}, outputs, (tier_folder / names[0]).stat().st_mtime)
        made.attach(tier_folder)
    keep(tier_folder, made)


def restore(entry: Entry) -> None:
    for name in entry.made.outputs:
        with atomic(entry.tier_folder / name) as scratch:
            _copy(entry.path / name, scratch)
    entry.made.attach(entry.tier_folder)


def put_back(tier_folder: Path) -> None:
    """Restore what was deleted for a job that then failed."""
    for entry in entries(tier_folder):
        if not entry.result.exists() and provenance_of(entry.result) == entry.made and entry.whole:
            restore(entry)


def _copy(source: Path, target: Path) -> None:
    # Not a hard link: copying other results over these would write through it.
    target.parent.mkdir(parents=True, exist_ok=True)
    (shutil.copytree if source.is_dir() else shutil.copy2)(source, target)
