"""Every setting, with its default and its meaning. `config/README.md` is checked against this package."""

from typing import Literal, Self

from pydantic import model_validator

from daydream.settings.balance import AlphaZeroSettings, BalanceSettings
from daydream.settings.base import EngineSettings, Settings, TrackingSettings
from daydream.settings.corpus import (
    CorpusSettings,
    FilterSettings,
    LichessSettings,
    SelfPlaySettings,
    SharedCorpus,
)
from daydream.settings.dream import GateSettings, HarnessSettings, PageSettings, ProbeSettings, SweepSettings
from daydream.settings.model import ModelSettings, ResourceSettings, TrainingSettings
from daydream.settings.rating import CalibrationSettings, LossSettings, RatingSettings

__all__ = [
    "AlphaZeroSettings",
    "BalanceSettings",
    "CalibrationSettings",
    "CorpusSettings",
    "EngineSettings",
    "FilterSettings",
    "GateSettings",
    "HarnessSettings",
    "LichessSettings",
    "LossSettings",
    "ModelSettings",
    "PageSettings",
    "ProbeSettings",
    "RatingSettings",
    "ResourceSettings",
    "SelfPlaySettings",
    "Settings",
    "SharedCorpus",
    "SweepSettings",
    "Tier",
    "TrackingSettings",
    "TrainingSettings",
]


class Tier(Settings):
    rules: str = "chess"
    """A rule set of `variants.ini`, or a variant built into the engine."""
    tokenizer: Literal["ply", "character"] = "ply"
    """`ply` spends one position on a move; `character` is the reference's."""
    corpus: CorpusSettings = CorpusSettings()
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    harness: HarnessSettings = HarnessSettings()
    gate: GateSettings = GateSettings()
    sweep: SweepSettings = SweepSettings()
    page: PageSettings = PageSettings()
    probe: ProbeSettings = ProbeSettings()
    balance: BalanceSettings = BalanceSettings()
    alphazero: AlphaZeroSettings = AlphaZeroSettings()
    rating: RatingSettings = RatingSettings()
    resources: ResourceSettings = ResourceSettings()

    @model_validator(mode="after")
    def _text_alone(self) -> Self:
        extras = ("legal_sets", "legal_mass", "boards", "rollouts", "sparring")
        if self.tokenizer == "character" and (
            used := [f"training.{name}" for name in extras if getattr(self.training, name)]
        ):
            raise ValueError(
                "a character model learns from the corpus text alone. "
                f"Set {', '.join(used)} to 0, or extend a -reference tier"
            )
        return self
