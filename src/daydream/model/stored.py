"""Finding a trained model's files. It loads no torch."""

from os import PathLike
from pathlib import Path

from daydream._errors import DaydreamError
from daydream.model.kinds import OUTSIDE_FILE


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
