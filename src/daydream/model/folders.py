"""Finding a trained model's files. It loads no torch."""

from os import PathLike
from pathlib import Path

from daydream.game.rules import Rules
from daydream.model.description import OUTSIDE_FILE
from daydream.settings import BUNDLED_ENGINE, EngineSettings
from daydream.settings.loading import configured_engine
from daydream.util.errors import DaydreamError
from daydream.util.paths import PACKAGE


def model_folder(path: str | PathLike[str]) -> Path:
    """`path` is a model's own folder, its tier's or its release."""
    folder = Path(path)
    if (folder / "model" / "model.json").is_file():
        folder /= "model"
    if any((place / OUTSIDE_FILE).is_file() for place in (folder, folder / "model")):
        raise DaydreamError(
            f"{path} is an outside model, and this needs a board model or a GPT. "
            "An outside model has a gate, an exam and a dream page."
        )
    for name in ("model.json", "weights.safetensors", "tokenizer.json", "rules.json"):
        if not (folder / name).is_file():
            raise DaydreamError(
                f"{path} is not a model: it has no {name}. "
                "Give micro, regular, grand or a folder like results/micro/model."
            )
    return folder


MODELS = PACKAGE / "pretrained"
NAMES = ("micro", "regular", "grand")


def shipped(name: str | PathLike[str]) -> Path | None:
    """The release that `name` stands for. A model in a folder of that name, here, comes first."""
    place = Path(name)
    tier = str(place).lower()
    is_own = any((place / entry).exists() for entry in ("model", "model.json", "weights.safetensors"))
    return MODELS / tier if tier in NAMES and not is_own else None


def engine_for_model(folder: Path) -> EngineSettings:
    """Return the engine for a model that a user opens.

    The current folder's config is read only if the model's rule set needs an engine. Most do not, so they
    open in any folder, even one whose config/config.yaml is another program's.
    """
    needs_engine = not Rules.read(folder / "rules.json").backend.is_compiled
    return configured_engine() if needs_engine else BUNDLED_ENGINE
