"""The board models that come with the package. It loads no torch."""

from os import PathLike
from pathlib import Path

from daydream._paths import PACKAGE

MODELS = PACKAGE / "_models"
NAMES = ("micro", "regular", "grand")


def shipped(name: str | PathLike[str]) -> Path | None:
    """The release that `name` stands for. A model in a folder of that name, here, comes first."""
    place = Path(name)
    tier = str(place).lower()
    is_own = any((place / entry).exists() for entry in ("model", "model.json", "weights.safetensors"))
    return MODELS / tier if tier in NAMES and not is_own else None
