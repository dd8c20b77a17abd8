"""Every setting, with its default and its meaning. `config/README.md` is checked against this package."""

from typing import Any, Literal, Self

from pydantic import model_validator

from daydream.settings.balance import AlphaZeroSettings, BalanceSettings
from daydream.settings.base import BUNDLED_ENGINE, EngineSettings, Settings, TrackingSettings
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
from daydream.settings.families import TOKENIZERS, Family
from daydream.settings.model import LabelsSettings, ModelSettings, ResourceSettings, TrainingSettings
from daydream.settings.outside import OutsideSettings
from daydream.settings.rating import CalibrationSettings, LossSettings, RatingSettings

__all__ = [
    "BUNDLED_ENGINE",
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
    family: Family = "board"
    """The kind of model: `board`, `gpt` or `character`. Setting it brings [its recipe](#families)."""
    tokenizer: Literal["ply", "square", "character"] = "ply"
    """The family's tokens: a move, half a move or a character. Alone, it picks the family but no recipe."""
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

    @model_validator(mode="before")
    @classmethod
    def _family_of_tokenizer(cls, given: Any) -> Any:
        """Loading a config replaces `family` by its recipe, which names the tokenizer."""
        if not isinstance(given, dict):
            return given
        families = (family for family, tokenizer in TOKENIZERS.items() if tokenizer == given.get("tokenizer"))
        return {"family": next(families, "board")} | given

    @model_validator(mode="after")
    def _next_token_alone(self) -> Self:
        if self.tokenizer != TOKENIZERS[self.family]:
            raise ValueError(
                f"the family {self.family} has the tokenizer {TOKENIZERS[self.family]}. "
                "Leave the tokenizer out"
            )
        labels = ["legal_sets", "legal_mass", "boards"]
        if self.tokenizer == "character" and (used := self._used([*labels, "rollouts", "sparring"])):
            raise ValueError(
                f"a character model learns from the corpus text alone. "
                f"Set {used} to 0, or set family: character"
            )
        if self.tokenizer == "square" and (used := self._used(labels)):
            raise ValueError(f"a GPT is taught only the next token. Set {used} to 0, or set family: gpt")
        if self.tokenizer == "square" and "recurrence" in self.model.layers:
            raise ValueError(
                "a GPT has only attention. Take recurrence out of model.layers, or set family: gpt"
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
