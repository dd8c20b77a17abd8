"""Every setting of the config, with its default and its meaning, and the code that loads them.

Start with `Tier`, below, which lists the sections of a tier's settings. `loading.load_config` reads and
checks the config files. A field's docstring is written for users: `reference` copies it to config/README.md.
"""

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
from daydream.settings.families import FAMILY_BY_TOKENIZER, TOKENIZER_BY_FAMILY, Family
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


# The settings under `training` that weigh a loss on anything other than the next move.
_LABEL_LOSSES = ("legal_sets", "legal_mass", "boards")
# The settings under `training` that mix generated games in with the corpus.
_GENERATED_GAMES = ("rollouts", "sparring")


class Tier(Settings):
    """All the settings of one tier: its rules, its corpus, its model, and how that is trained and judged."""

    rules: str = "chess"
    """The game that the tier plays: the name of a [rule set](../docs/rules.md) in `variants.ini`, or of a
    variant that is built into Fairy-Stockfish."""
    family: Family = "board"
    """The kind of model to train: `board`, `gpt` or `character`. Setting it also sets the network's shape and
    the training recipe, as [Families](#families) explains."""
    tokenizer: Literal["ply", "square", "character"] = "ply"
    """What one token of the model's input is: a whole move (`ply`), a move's origin or target (`square`), or
    a `character` of its text. Each family has its own, so you seldom need to set this. Set without `family`,
    it picks the family but leaves all other settings as they are."""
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
    def _infer_family(cls, given: Any) -> Any:
        """Tell the family from the tokenizer, since loading a config replaces `family` by its recipe."""
        if not isinstance(given, dict):
            return given
        family = FAMILY_BY_TOKENIZER.get(str(given.get("tokenizer")), "board")
        return {"family": family} | given

    @model_validator(mode="after")
    def _check_recipe_suits_family(self) -> Self:
        if self.tokenizer != TOKENIZER_BY_FAMILY[self.family]:
            raise ValueError(
                f"the family {self.family} has the tokenizer {TOKENIZER_BY_FAMILY[self.family]}. "
                "Leave the tokenizer out"
            )
        if self.family == "character" and (nonzero := self._list_nonzero(*_LABEL_LOSSES, *_GENERATED_GAMES)):
            raise ValueError(
                "a character model learns from the corpus text alone. "
                f"Set {nonzero} to 0, or set family: character"
            )
        if self.family == "gpt" and (nonzero := self._list_nonzero(*_LABEL_LOSSES)):
            raise ValueError(f"a GPT is taught only the next token. Set {nonzero} to 0, or set family: gpt")
        if self.family == "gpt" and "recurrence" in self.model.layers:
            raise ValueError(
                "a GPT has only attention. Take recurrence out of model.layers, or set family: gpt"
            )
        return self

    @model_validator(mode="after")
    def _check_harness_suits_model(self) -> Self:
        harness = self.harness
        if harness.forgetting and not self.training.boards:
            raise ValueError(
                "only a board model that is taught boards can forget. "
                "Use harness.dreaminess, which every kind takes"
            )
        if self.outside.model and (harness.forgetting or harness.soft_cap or harness.dreaminess is not None):
            raise ValueError(
                "an outside model takes only a temperature. "
                "Take forgetting, soft_cap and dreaminess out of its harness"
            )
        return self

    def _list_nonzero(self, *training_keys: str) -> str:
        """Return those of the training settings that are not 0, as a list for a message."""
        return ", ".join(f"training.{key}" for key in training_keys if getattr(self.training, key))
