"""Sampling options, for a dreamer that plays outside the harness."""

from dataclasses import dataclass

from daydream.model.board.readable_memory import Edits
from daydream.model.dreamer import Dreamer
from daydream.model.sampling import Sampling
from daydream.settings import HarnessSettings

PROTOCOL = HarnessSettings()  # the defaults are the gate's


@dataclass(frozen=True)
class SamplingOptions:
    seed: int
    temperature: float = PROTOCOL.temperature
    soft_cap: float | None = PROTOCOL.soft_cap
    dreaminess: float | None = None  # replaces the temperature and the soft cap
    resample_cap: int = PROTOCOL.resample_cap
    forgetting: float | None = None

    def sampling(self, dreamer: Dreamer, edits: Edits | None = None) -> Sampling:
        return dreamer.sampling(self.temperature, self.soft_cap, self.dreaminess, self.forgetting, edits)

    @property
    def softening(self) -> str:
        if self.dreaminess is not None:
            return f"dreaminess {self.dreaminess:g}"
        return f"temperature {self.temperature:g}" + (
            f", soft cap {self.soft_cap:g}" if self.soft_cap else ""
        )

    def __str__(self) -> str:
        return (f"forgetting {self.forgetting:g}, " if self.forgetting else "") + self.softening
