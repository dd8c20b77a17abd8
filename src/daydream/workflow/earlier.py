"""What can be told of results that have no provenance, from what they say of themselves."""

from pathlib import Path
from typing import Any

from daydream._errors import DaydreamError
from daydream._files import read_json
from daydream._provenance import provenance_of
from daydream.workflow.calls import Call


def corpus_was_made_with(tier_folder: Path, settings: dict[str, Any]) -> bool:
    try:
        used = read_json(tier_folder / "corpus.json")["settings"]
    except (OSError, DaydreamError):
        return False
    return (tier_folder / "corpus.parquet").exists() and all(
        used.get(key) == settings[key] for key in settings
    )


def is_sound_download(call: Call) -> bool:
    """A month that a release without provenance fetched for these settings. Fetching it may take hours."""
    month = next(iter(call.results.values()))
    return (
        "month" in call.settings
        and month.exists()
        and not provenance_of(month)
        and corpus_was_made_with(call.folder, call.settings["corpus"])
    )
