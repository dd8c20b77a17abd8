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
from daydream.settings.families import TOKENIZER_BY_FAMILY, Family, family_of
from daydream.settings.model import (
    LabelsSettings,
    ModelSettings,
    ResourceSettings,
    TierModel,
    TrainingSettings,
)
from daydream.settings.outside import OutsideSettings
from daydream.settings.protocols import named_protocol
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
    "TierModel",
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
    """The kind of model to train: `board`, `nextmove`, `gpt` or `character`. Setting it also sets the
    network's shape and the training recipe, as [Families](#families) explains."""
    tokenizer: Literal["ply", "square", "character"] = "ply"
    """What one token of the model's input is: a whole move (`ply`), a move's origin or target (`square`), or
    a `character` of its text. Each family has its own, so you seldom need to set this. Set without `family`,
    it picks the family but leaves all other settings as they are."""
    pretrained: str | None = None
    """A [finished model](../docs/ideas.md#a-finished-model-as-a-tier) to use in place of training one. It is
    anything that `daydream.load` takes. The tier's `rules`, `family`, `model` and `training` are then that
    model's own."""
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
        """Tell the family from the other settings, since loading a config replaces `family` by its recipe."""
        if not isinstance(given, dict):
            return given
        training = given.get("training")
        if isinstance(training, TrainingSettings):
            training = training.model_dump()
        written = training.get("next_move_only") if isinstance(training, dict) else False
        # Snakemake passes the nested values of --config as strings.
        family = family_of(str(given.get("tokenizer", "ply")), str(written).lower() == "true")
        return {"family": family} | given

    @model_validator(mode="before")
    @classmethod
    def _apply_named_protocol(cls, given: Any) -> Any:
        """Lay the harness's part of the protocol that `outside` names under the tier's own `harness`."""
        if not isinstance(given, dict):
            return given
        implied = named_protocol(given.get("outside")).harness
        harness = given.get("harness") or {}
        return given | {"harness": implied | harness} if implied and isinstance(harness, dict) else given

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
        if self.training.next_move_only != (self.family == "nextmove"):
            raise ValueError("training.next_move_only comes with family: nextmove. Set that in its place")
        if self.family == "nextmove" and (nonzero := self._list_nonzero(*_LABEL_LOSSES)):
            raise ValueError(
                f"a next-move model is taught only the next move. Set {nonzero} to 0, or set family: nextmove"
            )
        if self.family == "gpt" and (nonzero := self._list_nonzero(*_LABEL_LOSSES)):
            raise ValueError(f"a GPT is taught only the next token. Set {nonzero} to 0, or set family: gpt")
        if self.family == "gpt" and (others := sorted(set(self.model.layers) - {"attention"})):
            raise ValueError(
                f"a GPT has only attention. Take {', '.join(others)} out of model.layers, or set family: gpt"
            )
        if sum(map(bool, [self.outside.model, self.pretrained, self.training.start_from])) > 1:
            raise ValueError(
                "outside.model, pretrained and training.start_from each say where the model comes from. "
                "Keep one, and set any other to null"
            )
        return self

    @model_validator(mode="after")
    def _check_harness_suits_model(self) -> Self:
        harness = self.harness
        if harness.forgetting and not self.has_beliefs and not self.pretrained:
            raise ValueError(
                "only a next-move model, or a board model that is taught boards, can forget. "
                "Use harness.dreaminess, which every kind takes"
            )
        if self.outside.model and (harness.forgetting or harness.soft_cap or harness.dreaminess is not None):
            raise ValueError(
                "an outside model takes only a temperature. "
                "Take forgetting, soft_cap and dreaminess out of its harness"
            )
        return self

    @property
    def user_code(self) -> list[str]:
        """The names of the user's own layers and loss."""
        return [*self.model.user_layers, *filter(None, [self.training.extra_loss])]

    @property
    def has_beliefs(self) -> bool:
        """Whether the tier's model has a memory that can be read as a board."""
        return self.training.boards > 0 or self.training.next_move_only

    def _list_nonzero(self, *training_keys: str) -> str:
        """Return those of the training settings that are not 0, as a list for a message."""
        return ", ".join(f"training.{key}" for key in training_keys if getattr(self.training, key))
