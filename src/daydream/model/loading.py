"""Opening a model's folder, whichever kind of dreamer it holds."""

from pathlib import Path

from daydream.model.description import OUTSIDE_FILE
from daydream.model.dreamer import Dreamer
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.protocol import AnyDreamer
from daydream.settings import EngineSettings


def open_dreamer(folder: Path, engine: EngineSettings) -> AnyDreamer:
    if (folder / OUTSIDE_FILE).is_file():
        return OutsideDreamer.open(folder, engine)
    return Dreamer.open(folder, engine)
