"""Copies of costly results in results/<tier>/kept/, which come back when their settings do.

A corpus, a model or an AlphaZero network is copied as soon as it is finished.
A shard is copied only when it is about to be replaced.
"""

import glob
import shutil
from dataclasses import dataclass
from pathlib import Path

from daydream.results.provenance import Provenance, content_hash, record_path
from daydream.util.files import atomic, fingerprint

MAIN_RESULTS = ("corpus.parquet", "model", "alphazero/network.safetensors")
_MODEL_OUTPUTS = ["model", "training/run.json"]
_RECORD = "provenance.json"


@dataclass(frozen=True)
class KeptResult:
    """A folder in kept/ that holds the outputs of one job and their record."""

    path: Path
    record: Provenance

    @property
    def tier_folder(self) -> Path:
        return self.path.parents[1]

    @property
    def name(self) -> str:
        """The path of the first output inside the tier's folder."""
        return next(iter(self.record.outputs))

    @property
    def size(self) -> int:
        """The bytes that the entry takes on disk."""
        return sum(file.stat().st_size for file in self.path.rglob("*") if file.is_file())

    def is_intact(self) -> bool:
        return holds_outputs(self.path, self.record)

    def record_in_use(self) -> Provenance | None:
        """Return the record of the result that stands in this entry's place."""
        return Provenance.read(record_path(self.tier_folder, self.name))


def holds_outputs(folder: Path, record: Provenance) -> bool:
    """Tell whether the folder has every output of the record, unchanged."""
    return all(
        (folder / name).exists() and content_hash(folder / name) == recorded
        for name, recorded in record.outputs.items()
    )


def entries(tier_folder: Path, name: str = "") -> list[KeptResult]:
    """Return the entries for one output, or for all, with the newest first."""
    pattern = f"{glob.escape(Path(name).stem)}-*" if name else "[!.]*"
    records = {path.parent: Provenance.read(path) for path in tier_folder.glob(f"kept/{pattern}/{_RECORD}")}
    found = [KeptResult(path, record) for path, record in records.items() if record]
    return sorted(found, key=lambda entry: -entry.record.ended)


def keep(tier_folder: Path, record: Provenance) -> None:
    """Copy the record's outputs into kept/, unless they are there already."""
    first = next(iter(record.outputs))
    if any(entry.record == record and entry.is_intact() for entry in entries(tier_folder, first)):
        return
    key = fingerprint([record.code, record.settings, record.inputs, record.outputs])
    with atomic(tier_folder / "kept" / f"{Path(first).stem}-{key}") as scratch:
        for name in record.outputs:
            _copy(tier_folder / name, scratch / name)
        record.write(scratch / _RECORD)


def set_aside(tier_folder: Path, names: list[str]) -> None:
    """Keep whatever stands under these names, even if it has no record or was changed by hand."""
    present = [name for name in names if (tier_folder / name).exists()]
    if names[0] not in present:
        return
    outputs = {name: content_hash(tier_folder / name) for name in present}
    record = Provenance.read(record_path(tier_folder, names[0]))
    if record and outputs.items() < record.outputs.items():
        # Some outputs were deleted. A complete copy serves better than a new one of what is left.
        copies = entries(tier_folder, names[0])
        if any(entry.record == record and entry.is_intact() for entry in copies):
            return
    if not record or record.outputs != outputs:
        record = Provenance("", "", {}, {}, outputs, (tier_folder / names[0]).stat().st_mtime)
        record.attach(tier_folder)
    keep(tier_folder, record)


def set_model_aside(tier_folder: Path) -> None:
    """Keep a trained model. Snakemake deletes a rule's output folder before the rule's job starts."""
    if any((tier_folder / "model").glob("*.safetensors")):
        set_aside(tier_folder, _MODEL_OUTPUTS)


def put_model_back(tier_folder: Path) -> None:
    """Restore the model that was deleted for a training which then failed."""
    (tier_folder / "kept" / ".model-is-kept").unlink(missing_ok=True)  # the output of the rule keep_model
    for entry in entries(tier_folder, "model"):
        is_missing = not (tier_folder / "model").exists()
        if is_missing and entry.record_in_use() == entry.record and entry.is_intact():
            restore(entry)


def restore(entry: KeptResult) -> None:
    """Copy a kept result back into its tier's folder, with its record."""
    for name in entry.record.outputs:
        with atomic(entry.tier_folder / name) as scratch:
            _copy(entry.path / name, scratch)
    entry.record.attach(entry.tier_folder)


def _copy(source: Path, target: Path) -> None:
    # A hard link would not do: copying other results over these would write through it.
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target)
    else:
        shutil.copy2(source, target)
