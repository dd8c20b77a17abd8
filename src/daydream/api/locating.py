"""Finds the folder of a model that a user names."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from daydream.model.folders import model_folder, pretrained_folder


@contextmanager
def located(model: str | PathLike[str]) -> Iterator[Path]:
    """Yield the model's folder. One that is fetched from MLflow lasts only as long as the block."""
    if not str(model).startswith(("runs:/", "models:/")):
        yield model_folder(pretrained_folder(model) or model)
        return
    from daydream.tracking.models import fetched

    with fetched(str(model)) as folder:
        yield model_folder(folder)
