"""Reads the finished models that a config names, in `pretrained` or `training.start_from`."""

from functools import cache
from typing import NamedTuple, cast

from daydream.api.locating import located
from daydream.game.variants.definitions import Definition
from daydream.model.description import CHECKPOINTS
from daydream.results.model import ModelFile, TokenizerFile
from daydream.results.provenance import content_hash
from daydream.results.rules import StoredRules
from daydream.settings import SharedCorpus, Tier, TrainingSettings
from daydream.settings.families import family_of
from daydream.settings.loading import Config
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint


class FinishedModel(NamedTuple):
    """What the files of a finished model say, short of its weights."""

    stored: ModelFile
    tokenizer: str
    rules: StoredRules
    has_checkpoints: bool
    identity: str  # It changes when the weights, or anything that is stored with them, does.


@cache
def inspect_model(name: str, setting: str) -> FinishedModel:
    """Read the model that `daydream.load` would open for a name. `setting` is where the config names it."""
    try:
        with located(name) as folder:
            descriptions = [ModelFile.FILE_NAME, TokenizerFile.FILE_NAME, StoredRules.FILE_NAME]
            return FinishedModel(
                ModelFile.read(folder / ModelFile.FILE_NAME),
                TokenizerFile.read(folder / TokenizerFile.FILE_NAME).kind,
                StoredRules.read(folder / StoredRules.FILE_NAME),
                (folder / CHECKPOINTS).is_dir(),
                fingerprint([content_hash(folder / file) for file in descriptions]),
            )
    except DaydreamError as error:
        raise DaydreamError(f"{setting}: {error}") from None


class ConfigWithFinishedModels(Config):
    """A config in which a tier with `pretrained` has the rules and the kind of that model.

    The model is read when its tier is first asked for, so that other builds need no hub and no MLflow.
    """

    def tier(self, name: str) -> Tier:
        tier = self._with_its_model(name)
        source = tier.corpus.source
        if isinstance(source, SharedCorpus):
            corpus_rules = self._with_its_model(source.tier).rules
            if corpus_rules != tier.rules:
                raise DaydreamError(
                    f'tiers.{name} plays {tier.rules}, but the corpus of "{source.tier}" is {corpus_rules}. '
                    "Give it a source of its own."
                )
        return tier

    def _with_its_model(self, name: str) -> Tier:
        tier = super().tier(name)
        if not tier.pretrained:
            return tier
        model = inspect_model(tier.pretrained, f"tiers.{name}.pretrained")
        rules = model.rules.definition.name
        if "rules" in tier.model_fields_set and tier.rules != rules:
            raise DaydreamError(
                f"tiers.{name} has the rules {tier.rules}, but its pretrained model plays {rules}. "
                f"Set rules: {rules}, or extend a tier that plays that."
            )
        is_next_move = bool((model.stored.training or {}).get("next_move_only"))
        # These are all that the plans read of `training`.
        training = TrainingSettings(
            next_move_only=is_next_move,
            boards=int(bool(model.stored.trained_on_boards)),
            keep_checkpoints=int(model.has_checkpoints),
        )
        facts = {
            "rules": rules,
            "family": family_of(model.tokenizer, is_next_move),
            "tokenizer": model.tokenizer,
            "model": model.stored.model,
            "training": training,
        }
        return tier.model_copy(update=facts)

    def stored_definition(self, name: str) -> Definition | None:
        """Return the rule set that came with a tier's `pretrained` model, which variants.ini may lack."""
        pretrained = self.tier(name).pretrained
        if not pretrained:
            return None
        return cast(
            Definition, inspect_model(pretrained, f"tiers.{name}.pretrained").rules.definition.to_dict()
        )
