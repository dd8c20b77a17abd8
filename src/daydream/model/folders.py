"""Finds a trained model's files, from a path or from the name of a model that comes with the package.

This module does not import torch.
"""

from os import PathLike
from pathlib import Path

from daydream.game.rules import Rules
from daydream.model.description import OUTSIDE_FILE
from daydream.settings import BUNDLED_ENGINE, EngineSettings
from daydream.settings.loading import configured_engine
from daydream.util.errors import DaydreamError
from daydream.util.paths import PACKAGE

# The package comes with a release of each of these tiers, in a subfolder of the tier's name.
PRETRAINED_FOLDER = PACKAGE / "pretrained"
PRETRAINED_NAMES = (
    "micro",
    "regular",
    "grand",
    "micro-nextmove",
    "regular-nextmove",
    "grand-nextmove",
    "regular-gpt",
)

WEIGHTS_FILE = "weights.safetensors"
MODEL_FILES = ("model.json", WEIGHTS_FILE, "tokenizer.json", "rules.json")


def model_folder(path: str | PathLike[str]) -> Path:
    """Return the folder that holds a model's weights, or raise DaydreamError if a file is missing.

    `path` may be that folder, or the folder of the tier or the release that has it as `model/`.
    """
    folder = Path(path)
    if (folder / "model" / "model.json").is_file():
        folder /= "model"
    if (folder / OUTSIDE_FILE).is_file() or (folder / "model" / OUTSIDE_FILE).is_file():
        raise DaydreamError(
            f"{path} is an outside model, and this needs a model that Daydream trained. "
            "An outside model has a gate, an exam and a dream page."
        )
    for name in MODEL_FILES:
        if not (folder / name).is_file():
            raise DaydreamError(
                f"{path} is not a model: it has no {name}. "
                f"Give a folder like results/micro/model, or one of {', '.join(PRETRAINED_NAMES)}."
            )
    return folder


def pretrained_folder(name: str | PathLike[str]) -> Path | None:
    """Return the folder of the pretrained model that `name` stands for, or None if it stands for none.

    If the user has a model in a folder of that name, then the name means that folder, and this returns None.
    """
    path = Path(name)
    tier = str(path).lower()
    is_users_model = any((path / entry).exists() for entry in ("model", "model.json", WEIGHTS_FILE))
    return PRETRAINED_FOLDER / tier if tier in PRETRAINED_NAMES and not is_users_model else None


def engine_for_model(folder: Path) -> EngineSettings:
    """Return the engine for a model that a user opens.

    The current folder's config is read only if the model's rule set needs an engine. Most do not, so they
    open in any folder, even one whose config/config.yaml is another program's.
    """
    needs_engine = not Rules.read(folder / "rules.json").backend.is_compiled
    return configured_engine() if needs_engine else BUNDLED_ENGINE
