"""Finds models on the Hugging Face hub, without loading them. This module does not import torch."""

from contextlib import suppress
from pathlib import Path

from daydream.model.folders import MODEL_FILES
from daydream.results.gate import Gate
from daydream.util.errors import DaydreamError, import_optional

# A whole model on the hub has the first of these files, and an adapter has the second.
HUB_CONFIG_FILES = ("config.json", "adapter_config.json")


def latest_hub_revision(name: str) -> str | None:
    """Ask the hub for a model's latest commit. Offline, return the cached commit, or else None."""
    for file_name in HUB_CONFIG_FILES:
        # Whatever goes wrong here, loading the model will report it better.
        with suppress(Exception):
            from huggingface_hub import hf_hub_download

            return commit_of_cached_file(hf_hub_download(name, file_name))
    return None


def commit_of_cached_file(path: str) -> str:
    """Return the commit of a file in the hub's local cache, which names each folder after its commit."""
    return Path(path).parent.name


def is_local(name: str) -> bool:
    """Tell whether the NAME of "hf:NAME" is a folder. Raise DaydreamError for a path that is not there."""
    if Path(name).expanduser().is_dir():
        return True
    if name.startswith((".", "/", "~")):
        raise DaydreamError(f"hf:{name} is no folder. Paths start from {Path.cwd()}.")
    return False


def find_export(name: str) -> Path | None:
    """Return the folder of what `daydream export` wrote, or None if "hf:NAME" is some other model.

    From the hub, it downloads only the model's data files and its gate. Offline, it takes the cached copy.
    """
    folder = Path(name).expanduser() if is_local(name) else _download(name)
    return folder if (folder / "model" / "model.json").is_file() else None


def _download(name: str) -> Path:
    hub = import_optional("huggingface_hub", "hf")
    wanted = [Gate.FILE_NAME, *(f"model/{file}" for file in MODEL_FILES)]
    try:
        return Path(hub.snapshot_download(name, allow_patterns=wanted))
    except Exception as error:  # The name, the connection and the hub each raise their own kinds of error.
        first_line = str(error).strip().partition("\n")[0].rstrip(".")
        raise DaydreamError(
            f"hf:{name} could not be fetched: {first_line}. Give a folder, or a model's name on the hub."
        ) from None
