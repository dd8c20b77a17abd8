"""The inputs and settings of tiers whose model is someone else's.

Such a tier has no training. Only a Hugging Face model can be probed, and has a corpus for that.
"""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from daydream.model.description import OUTSIDE_FILE
from daydream.model.hub import latest_hub_revision
from daydream.model.outside.nanogpt.files import checkpoint_files
from daydream.pipeline.request import BuildRequest, Wildcards
from daydream.results.outside import OutsideModelRecord
from daydream.settings.loading import Config
from daydream.util.errors import DaydreamError
from daydream.util.user_code import source_files


def is_outside(request: BuildRequest, tier: str) -> bool:
    return bool(request.config.tier(tier).outside.model)


def tier_pattern(config: Config) -> str:
    """Return a regular expression for the names of all outside tiers."""
    return "|".join(re.escape(name) for name, tier in config.tiers.items() if tier.outside.model) or "(?!)"


def local_files(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    """Return a local model's folder or its Python files, so that a change to them is noticed."""
    outside = request.config.tier(wildcards.tier).outside
    source, _, name = (outside.model or "").partition(":")
    if source == "nanogpt":
        return [str(path) for path in checkpoint_files(name, outside.meta)]
    if source == "python":
        return [os.path.relpath(path) for path in source_files(name.partition(":")[0])]
    folder = Path(name).expanduser()
    return [str(folder)] if source == "hf" and folder.is_dir() else []


def revision(request: BuildRequest, wildcards: Wildcards) -> dict[str, str]:
    """Return the commit of a model on the Hugging Face hub.

    Offline, it is the commit that was last examined.
    """
    source, _, name = (request.config.tier(wildcards.tier).outside.model or "").partition(":")
    if source != "hf" or Path(name).expanduser().is_dir():
        return {}
    if latest := _latest_revision(name):
        return {"hub_revision": latest}
    examined = OutsideModelRecord.read_if_there(request.folder(wildcards.tier) / "model" / OUTSIDE_FILE)
    return {"hub_revision": examined.identity if examined else ""}


_latest_revision = cache(latest_hub_revision)


def unless_outside(file: str) -> Callable[[BuildRequest, Wildcards], list[str]]:
    """Return a plan that gives one of the tier's files, or none if the tier's model is an outside one."""
    return lambda request, wildcards: (
        [] if is_outside(request, wildcards.tier) else [request.file(wildcards.tier, file)]
    )


def own_model(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    """Return the tier's model, for a rule that cannot take an outside one."""
    refuse_outside_model(request, wildcards.tier)
    return [request.file(wildcards.tier, "model")]


def can_be_probed(request: BuildRequest, tier: str) -> bool:
    """Tell whether a tier's model has layers to read, and gives its moves' probabilities."""
    outside = request.config.tier(tier).outside
    return not outside.model or (outside.model.startswith("hf:") and not outside.chat)


def refuse_outside_model(request: BuildRequest, tier: str) -> None:
    """Stop the build if a target that needs one of our own models is asked of an outside one."""
    if is_outside(request, tier):
        raise DaydreamError(
            f"tiers.{tier} is an outside model, and this target needs a model that Daydream trained. "
            "An outside model has gate.json, panel.json, exam.json, exam.html and dream.html. "
            "An hf: model that is not asked in a chat also has probe.json and edits.json."
        )
