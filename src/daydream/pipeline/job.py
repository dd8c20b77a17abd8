"""What a stage is handed when it runs."""

from pathlib import Path
from typing import Any, NamedTuple

from daydream.settings import EngineSettings


class Job(NamedTuple):
    stage: str
    params: dict[str, Any]  # from the stage's `settings`, with the hash of its code under "code"
    inputs: list[Path]  # in the order of the stage's rule
    outputs: list[Path]
    threads: int
    engine: EngineSettings

    @property
    def out(self) -> Path:
        return self.outputs[0]
