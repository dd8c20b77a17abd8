"""The models that can be probed and edited: our own, and those that Hugging Face's library loads."""

from pathlib import Path

from daydream.model.dreamer import Dreamer
from daydream.model.loading import open_dreamer
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.outside.huggingface.backend import HuggingFaceBackend
from daydream.model.outside.huggingface.inspection import STUDIED_PLIES, InspectedDreamer
from daydream.settings import EngineSettings
from daydream.util.errors import DaydreamError

ProbedDreamer = Dreamer | InspectedDreamer


def open_to_probe(folder: Path, engine: EngineSettings) -> ProbedDreamer:
    """Open the model in a tier's `model/` folder."""
    dreamer = open_dreamer(folder, engine)
    if isinstance(dreamer, Dreamer):
        return dreamer
    assert isinstance(dreamer, OutsideDreamer)
    if not isinstance(dreamer.backend, HuggingFaceBackend):
        raise DaydreamError(f"The layers of {dreamer.settings.model} cannot be read. Probe an hf: model.")
    return InspectedDreamer(dreamer.rules, dreamer.settings, dreamer.backend)


def studied_plies(dreamer: ProbedDreamer) -> int:
    """Return how many of a game's first plies the dreamer is probed and edited in."""
    return dreamer.context_plies or STUDIED_PLIES
