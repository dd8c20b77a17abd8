"""Checkpoints to resume from. They are no outputs of the workflow, which would delete them on a failure."""

import hashlib
import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from daydream.util.files import atomic, remove

log = logging.getLogger(__name__)
FORMAT = "1"


class Checkpoint(NamedTuple):
    step: int
    tensors: dict[str, Tensor]
    history: list[dict[str, Any]]
    losses: Sequence[dict[str, float]] = ()


def _digest(checkpoint: Checkpoint, key: str) -> str:
    digest = hashlib.sha256(
        json.dumps([FORMAT, key, checkpoint.step, checkpoint.history, checkpoint.losses]).encode()
    )
    for name, tensor in sorted(checkpoint.tensors.items()):
        digest.update(name.encode() + tensor.numpy().tobytes())
    return digest.hexdigest()


def _files(folder: Path, key: str) -> list[Path]:
    """Newest first. The key stands for the settings, corpus and code, so all are this run's."""
    return sorted(folder.glob(f"checkpoint-{key}-*.safetensors"), reverse=True)


def write_checkpoint(folder: Path, key: str, checkpoint: Checkpoint) -> None:
    """Keeps the one before, in case this one is damaged."""
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in checkpoint.tensors.items()}
    notes = {"format": FORMAT, "step": str(checkpoint.step), "history": json.dumps(checkpoint.history)}
    notes["losses"] = json.dumps(checkpoint.losses)
    notes["sha256"] = _digest(checkpoint._replace(tensors=tensors), key)
    with atomic(folder / f"checkpoint-{key}-{checkpoint.step:09}.safetensors") as scratch:
        scratch.write_bytes(save(tensors, notes))
    for old in _files(folder, key)[2:]:
        old.unlink()


def read_checkpoint(folder: Path, key: str) -> Checkpoint | None:
    """The newest sound checkpoint of this run."""
    for path in _files(folder, key):
        try:
            with safe_open(path, "pt") as file:
                notes, names = file.metadata(), file.keys()
                tensors = {name: file.get_tensor(name).clone() for name in names}
            curves = json.loads(notes["history"]), json.loads(notes["losses"])
            checkpoint = Checkpoint(int(notes["step"]), tensors, *curves)
            if _digest(checkpoint, key) == notes["sha256"]:
                return checkpoint
        except (SafetensorError, ValueError, KeyError, TypeError):
            pass
        log.warning("%s is damaged. Going back to the checkpoint before it.", path)
        path.unlink()
    if any(folder.glob("checkpoint-*.safetensors")):
        log.warning("The checkpoints in %s are from other settings, games or code. Starting afresh.", folder)
    return None


def kept_folder(folder: Path, key: str) -> Path:
    """Where the checkpoints that are kept as models wait for the end of training."""
    return folder / f"kept-{key}"


def discard_checkpoints(folder: Path, key: str) -> None:
    for path in [*_files(folder, key), kept_folder(folder, key)]:
        remove(path)
