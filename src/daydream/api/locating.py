"""Finds the folder of a model that a user names. This module does not import torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from daydream.model.folders import model_folder, pretrained_folder
from daydream.model.hub import find_export
from daydream.util.errors import DaydreamError


@contextmanager
def located(model: str | PathLike[str]) -> Iterator[Path]:
    """Yield the model's folder. One that is fetched from MLflow lasts only as long as the block."""
    if not isinstance(model, str | PathLike):
        raise DaydreamError(f'The model is {model!r:.60}. Give a name such as "regular", or a folder.')
    name = str(model)
    if name.startswith(("runs:/", "models:/")):
        from daydream.tracking.models import fetched

        with fetched(name) as folder:
            yield model_folder(folder)
    elif name.startswith("hf:"):
        yield model_folder(_exported_folder(name))
    else:
        yield model_folder(pretrained_folder(model) or Path(model).expanduser())


def _exported_folder(name: str) -> Path:
    folder = find_export(name.removeprefix("hf:"))
    if folder is None:
        raise DaydreamError(
            f"{name} has no model/ folder, as `daydream export` writes. If it is someone else's model, "
            "give it to `daydream examine`. As a tier's outside.model, it can also be probed and edited."
        )
    return folder
