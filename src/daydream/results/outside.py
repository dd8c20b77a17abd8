"""outside.json, which takes the place of the weights in an outside model's folder."""

from typing import Any

from daydream.results.base import DreamerDescription, ResultFile


class OutsideModelRecord(ResultFile):
    """Which [outside model](outside.md) a folder stands for, and how that model is asked for its moves."""

    FILE_NAME = "outside.json"

    dreamer: DreamerDescription
    """What kind of model this is, and what it is given."""
    settings: dict[str, Any]
    """All the [`outside` settings](../config/README.md#outside-models), with their defaults filled in."""
    sha256: str
    """A hash of `identity` and of the settings that shape the prompt. Results carry it as `model_sha256`."""
    identity: str
    """The model's version: its commit on the hub, a hash of its files, or the address of its endpoint."""
