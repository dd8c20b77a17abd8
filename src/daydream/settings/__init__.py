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
from daydream.settings.evaluation import (
    EditsSettings,
    ExamSettings,
    GateSettings,
    HarnessSettings,
    PageSettings,
    ProbeSettings,
    SweepSettings,
)
from daydream.settings.model import LabelsSettings, ModelSettings, ResourceSettings, TrainingSettings
from daydream.settings.outside import OutsideSettings
from daydream.settings.rating import CalibrationSettings, LossSettings, RatingSettings

__all__ = [
    "AlphaZeroSettings",
    "BalanceSettings",
    "CalibrationSettings",
    "CorpusSettings",
    "EditsSettings",
    "EngineSettings",
    "ExamSettings",
    "FilterSettings",
    "GateSettings",
    "HarnessSettings",
    "LabelsSettings",
    "LichessSettings",
    "LossSettings",
    "ModelSettings",
    "OutsideSettings",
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
    tokenizer: Literal["ply", "square", "character"] = "ply"
    """`ply` makes a board model, `square` a GPT with two tokens a move, and `character` the reference's."""
    corpus: CorpusSettings = CorpusSettings()
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    labels: LabelsSettings = LabelsSettings()
    outside: OutsideSettings = OutsideSettings()
    harness: HarnessSettings = HarnessSettings()
    gate: GateSettings = GateSettings()
    exam: ExamSettings = ExamSettings()
    sweep: SweepSettings = SweepSettings()
    page: PageSettings = PageSettings()
    probe: ProbeSettings = ProbeSettings()
    edits: EditsSettings = EditsSettings()
    balance: BalanceSettings = BalanceSettings()
    alphazero: AlphaZeroSettings = AlphaZeroSettings()
    rating: RatingSettings = RatingSettings()
    resources: ResourceSettings = ResourceSettings()

    @model_validator(mode="after")
    def _next_token_alone(self) -> Self:
        labels = ["legal_sets", "legal_mass", "boards"]
        if self.tokenizer == "character" and (used := self._used([*labels, "rollouts", "sparring"])):
            raise ValueError(
                f"a character model learns from the corpus text alone. "
                f"Set {used} to 0, or extend a -reference tier"
            )
        if self.tokenizer == "square" and (used := self._used(labels)):
            raise ValueError(f"a GPT is taught only the next token. Set {used} to 0, or extend a -gpt tier")
        if self.tokenizer == "square" and "recurrence" in self.model.layers:
            raise ValueError(
                "a GPT has only attention. Take recurrence out of model.layers, or extend a -gpt tier"
            )
        if self.harness.forgetting and not self.training.boards:
            raise ValueError(
                "only a board model that is taught boards can forget. "
                "Use harness.dreaminess, which every kind takes"
            )
        if self.outside.model and (
            self.harness.forgetting or self.harness.soft_cap or self.harness.dreaminess is not None
        ):
            raise ValueError(
                "an outside model takes only a temperature. "
                "Take forgetting, soft_cap and dreaminess out of its harness"
            )
        return self

    def _used(self, names: list[str]) -> str:
        return ", ".join(f"training.{name}" for name in names if getattr(self.training, name))
