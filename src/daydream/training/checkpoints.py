"""Checkpoints from which an interrupted training resumes.

They are not outputs of the workflow, because Snakemake deletes the outputs of a job that fails.
Each file is named by its run's *key*, which is a hash of the run's settings, inputs and code. So a run never
resumes from, or deletes, the checkpoints of a different run in the same folder.
"""

import hashlib
import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from daydream.util.files import atomic, remove

log = logging.getLogger(__name__)

FORMAT = "1"
MAX_CHECKPOINTS = 2  # The older one is a fallback, in case the newer one is damaged.


class Checkpoint(NamedTuple):
    """All that a run needs to go on from a step."""

    step: int  # the number of steps taken
    tensors: dict[str, Tensor]  # the weights and the optimizer's state
    history: list[dict[str, float]]  # what was measured at each checkpoint so far, as the journal stores it
    losses: Sequence[dict[str, float]] = ()  # the points of the loss curve so far, stored likewise


def write_checkpoint(folder: Path, key: str, checkpoint: Checkpoint) -> None:
    """Save a checkpoint, and delete all of the run's earlier ones but the last."""
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in checkpoint.tensors.items()}
    metadata = {
        "format": FORMAT,
        "step": str(checkpoint.step),
        "history": json.dumps(checkpoint.history),
        "losses": json.dumps(checkpoint.losses),
        "sha256": _checksum(checkpoint._replace(tensors=tensors), key),
    }
    with atomic(folder / f"checkpoint-{key}-{checkpoint.step:09}.safetensors") as scratch:
        scratch.write_bytes(save(tensors, metadata))
    for old in _files_newest_first(folder, key)[MAX_CHECKPOINTS:]:
        old.unlink()


def read_checkpoint(folder: Path, key: str) -> Checkpoint | None:
    """Return the run's newest undamaged checkpoint, if it has one. Damaged ones on the way are deleted."""
    for path in _files_newest_first(folder, key):
        if checkpoint := _read_if_undamaged(path, key):
            return checkpoint
        log.warning("%s is damaged. Going back to the checkpoint before it.", path)
        path.unlink()
    if any(folder.glob("checkpoint-*.safetensors")):
        log.warning("The checkpoints in %s are from other settings, games or code. Starting afresh.", folder)
    return None


def kept_models_folder(folder: Path, key: str) -> Path:
    """Return where the models of `training.keep_checkpoints` wait to be copied into the final one."""
    return folder / f"kept-{key}"


def discard_checkpoints(folder: Path, key: str) -> None:
    """Delete a finished run's checkpoints, and the folder in which its kept models waited."""
    for path in [*_files_newest_first(folder, key), kept_models_folder(folder, key)]:
        remove(path)


def _files_newest_first(folder: Path, key: str) -> list[Path]:
    return sorted(folder.glob(f"checkpoint-{key}-*.safetensors"), reverse=True)


def _read_if_undamaged(path: Path, key: str) -> Checkpoint | None:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
            names = file.keys()
            tensors = {name: file.get_tensor(name).clone() for name in names}
        checkpoint = Checkpoint(
            step=int(metadata["step"]),
            tensors=tensors,
            history=json.loads(metadata["history"]),
            losses=json.loads(metadata["losses"]),
        )
        return checkpoint if _checksum(checkpoint, key) == metadata["sha256"] else None
    except (SafetensorError, ValueError, KeyError, TypeError):
        return None


def _checksum(checkpoint: Checkpoint, key: str) -> str:
    header = json.dumps([FORMAT, key, checkpoint.step, checkpoint.history, checkpoint.losses])
    digest = hashlib.sha256(header.encode())
    for name, tensor in sorted(checkpoint.tensors.items()):
        digest.update(name.encode() + tensor.numpy().tobytes())
    return digest.hexdigest()
