"""The inputs and settings of the rules in model.smk."""

import re
from pathlib import Path

from daydream.game.movegen.support import why_unsupported
from daydream.game.notation import read_placement
from daydream.game.rules import Backend, Rules
from daydream.game.variants.definitions import BUILT_IN, Definition
from daydream.pipeline.finished_models import inspect_model
from daydream.pipeline.limits import shard_ranges
from daydream.pipeline.plans.outside import refuse_outside_model, tier_pattern
from daydream.pipeline.request import BuildRequest, Wildcards
from daydream.settings import TierModel
from daydream.settings.inheritance import TIER_NAME
from daydream.settings.loading import Config
from daydream.util.errors import DaydreamError
from daydream.util.user_code import module_of, source_hash

_CASTLING_FILES = {"castlingKingsideFile", "castlingQueensideFile"}


def label_shards(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    """Return the shards of games that the engine must label for the tier's training, if there are any."""
    name = wildcards.tier
    tier = request.config.tier(name)
    # A character model reads its corpus as text, and an outside model is not trained.
    if tier.tokenizer == "character" or tier.outside.model:
        return []
    if not _may_need_the_engine(request.definition(name)):
        return []
    ranges = shard_ranges(tier.labels.games, tier.labels.shard_games, f"tiers.{name}.labels.games")
    return [request.file(name, f"parts/labels-{games}.parquet") for games in ranges]


def start_model(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    """Return the model of the tier that training goes on from, if `training.start_from` names one."""
    start = request.config.tier(wildcards.tier).training.start_from
    return [request.file(start.tier, "model")] if isinstance(start, TierModel) else []


def used_in_training(request: BuildRequest, wildcards: Wildcards) -> dict[str, str]:
    """Return a hash of each thing that the tier's training takes from outside results/, by its name."""
    name = wildcards.tier
    tier = request.config.tier(name)
    used = {code: source_hash(module_of(code)) for code in tier.user_code}
    for code, source in used.items():
        if not source:
            raise DaydreamError(
                f"tiers.{name} names {code}, but there is no module {module_of(code)}. "
                f"Put its file in {Path.cwd()}, or install it."
            )
    if isinstance(tier.training.start_from, str):
        _refuse_own_model(request, name, "training.start_from", tier.training.start_from)
        used["start_from"] = inspect_model(
            tier.training.start_from, f"tiers.{name}.training.start_from"
        ).identity
    return used


def is_pretrained(request: BuildRequest, tier: str) -> bool:
    return bool(request.config.tier(tier).pretrained)


def pretrained_pattern(config: Config) -> str:
    """Return a regular expression for the names of all tiers that have `pretrained`."""
    return "|".join(re.escape(name) for name, tier in config.tiers.items() if tier.pretrained) or "(?!)"


def trained_pattern(config: Config) -> str:
    """Return a regular expression for the names of all tiers that may train a model."""
    return f"(?!(?:{pretrained_pattern(config)}|{tier_pattern(config)})/){TIER_NAME.pattern}"


def _refuse_own_model(request: BuildRequest, tier: str, setting: str, source: str) -> None:
    """Refuse a source that the job would delete before it read it: the tier's own model."""
    folder = request.folder(tier).resolve()
    path = Path(source.removeprefix("hf:")).expanduser().resolve()
    if path == folder or path.is_relative_to(folder / "model"):
        raise DaydreamError(
            f"tiers.{tier}.{setting} is that tier's own model, which the build replaces. "
            "Copy the model to another folder, or give this tier another name."
        )


def pretrained_identity(request: BuildRequest, wildcards: Wildcards) -> dict[str, str]:
    """Return a hash of the tier's finished model, and of the code of any layer of the user's own in it."""
    tier = request.config.tier(wildcards.tier)
    assert tier.pretrained
    _refuse_own_model(request, wildcards.tier, "pretrained", tier.pretrained)
    identity = inspect_model(tier.pretrained, f"tiers.{wildcards.tier}.pretrained").identity
    return {"pretrained": identity} | {code: source_hash(module_of(code)) for code in tier.user_code}


def training_corpus(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    """Return the description of the corpus that the tier's model is trained on. A finished model has none."""
    refuse_outside_model(request, wildcards.tier)
    return [] if is_pretrained(request, wildcards.tier) else [request.file(wildcards.tier, "corpus.json")]


def _may_need_the_engine(definition: Definition) -> bool:
    """Tell whether the move generator may be unable to play this rule set.

    Only the `rules` job can be sure. If it finds that the generator is able, the label shards are left empty.
    """
    options = definition["options"]
    rules = Rules(definition, options.get("startFen", BUILT_IN["chess"]["startFen"]), Backend.GENERATOR)
    try:
        if why_unsupported(rules):
            return True
    except ValueError:  # The `rules` job will say what is wrong with startFen.
        return False
    # The generator and the engine can differ on castling from a back rank that is not the usual one.
    king_file = read_placement(rules.start_fen)[1].find(rules.letter("king").upper())
    usual = (
        rules.rooks_in_corners and king_file == rules.grid.files // 2 and not options.keys() & _CASTLING_FILES
    )
    return rules.flag("castling") and not usual
