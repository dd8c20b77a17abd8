"""What earlier releases left in and beside an MLflow store."""

from collections.abc import Mapping
from pathlib import Path

UNKNOWN_MODEL = "unknown"


def model_hash_of_untagged_run(tags: Mapping[str, str]) -> str:
    """Format 1 logged a run's model without its hash. Return UNKNOWN_MODEL for such a run, or else ""."""
    return UNKNOWN_MODEL if "daydream.file.model" in tags else ""


def marks_file(results: Path, experiment_id: str, creation_time: int) -> Path:
    """Format 2 listed the marks of logged runs in this file, under "logged". Today they are tags."""
    return results / ".logged" / f"{experiment_id}-{creation_time}.json"


def artifact_folder(results: Path) -> Path:
    """Format 1 kept artifacts in results/, even for an SQLite file that lay elsewhere."""
    return results.absolute() / "mlartifacts"
