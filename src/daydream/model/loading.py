"""Opens a model's folder, whichever kind of dreamer it holds."""

from pathlib import Path

from daydream.model.description import OUTSIDE_FILE
from daydream.model.dreamer import Dreamer
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.protocol import AnyDreamer
from daydream.settings import EngineSettings


def open_dreamer(folder: Path, engine: EngineSettings) -> AnyDreamer:
    """Return the dreamer in a tier's `model/` folder, which may be one of ours or an outside model."""
    if (folder / OUTSIDE_FILE).is_file():
        return OutsideDreamer.open(folder, engine)
    return Dreamer.open(folder, engine)
