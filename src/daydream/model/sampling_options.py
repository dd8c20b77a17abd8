"""The sampling options of the commands in which a dreamer plays outside the harness."""

from dataclasses import dataclass

from daydream.model.board.readable_memory import Edits
from daydream.model.dreamer import Dreamer
from daydream.model.sampling import Sampling
from daydream.settings import HarnessSettings

_GATE_DEFAULTS = HarnessSettings()


@dataclass(frozen=True)
class SamplingOptions:
    """How a user wants a dreamer to sample. By default it samples as it does for its gate."""

    seed: int
    temperature: float = _GATE_DEFAULTS.temperature
    soft_cap: float | None = _GATE_DEFAULTS.soft_cap
    dreaminess: float | None = None  # If set, it replaces the temperature and the soft cap.
    resample_cap: int = _GATE_DEFAULTS.resample_cap  # the most attempts in a turn
    forgetting: float | None = None

    def sampling(self, dreamer: Dreamer, edits: Edits | None = None) -> Sampling:
        """Return what these options mean for one dreamer, which has its own calibrations."""
        return dreamer.sampling(self.temperature, self.soft_cap, self.dreaminess, self.forgetting, edits)

    @property
    def softening(self) -> str:
        """The temperature and the soft cap in words, or the dreaminess if that replaces them."""
        if self.dreaminess is not None:
            return f"dreaminess {self.dreaminess:g}"
        if self.soft_cap:
            return f"temperature {self.temperature:g}, soft cap {self.soft_cap:g}"
        return f"temperature {self.temperature:g}"

    def __str__(self) -> str:
        if self.forgetting:
            return f"forgetting {self.forgetting:g}, {self.softening}"
        return self.softening
