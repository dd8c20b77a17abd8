"""Tiers of outside models, which have no corpus, no training and no probe."""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from daydream.model.description import OUTSIDE_FILE
from daydream.model.outside.identity import latest_hub_revision, source_files
from daydream.pipeline.request import Request, Wildcards
from daydream.settings.loading import Config
from daydream.util.errors import DaydreamError
from daydream.util.files import read_json_if_there


def is_outside(request: Request, tier: str) -> bool:
    return bool(request.config.tier(tier).outside.model)


def tier_pattern(config: Config) -> str:
    """Return a regular expression for the names of all outside tiers."""
    return "|".join(re.escape(name) for name, tier in config.tiers.items() if tier.outside.model) or "(?!)"


def own_files(request: Request, wildcards: Wildcards) -> list[str]:
    """Return a local model's folder or its Python files, so that a change to them is noticed."""
    source, _, name = (request.config.tier(wildcards.tier).outside.model or "").partition(":")
    if source == "python":
        return [os.path.relpath(path) for path in source_files(name.partition(":")[0])]
    folder = Path(name).expanduser()
    return [str(folder)] if source == "hf" and folder.is_dir() else []


def revision(request: Request, wildcards: Wildcards) -> dict[str, str]:
    """Return the commit of a model on the hub. If that cannot be told, the one last examined stands."""
    source, _, name = (request.config.tier(wildcards.tier).outside.model or "").partition(":")
    if source != "hf" or Path(name).expanduser().is_dir():
        return {}
    noted = request.folder(wildcards.tier) / "model" / OUTSIDE_FILE
    return {"hub_revision": _latest_revision(name) or read_json_if_there(noted).get("identity", "")}


_latest_revision = cache(latest_hub_revision)


def unless_outside(file: str) -> Callable[[Request, Wildcards], list[str]]:
    """A plan for one of a tier's files, which an outside model does without."""
    return lambda request, wildcards: (
        [] if is_outside(request, wildcards.tier) else [request.file(wildcards.tier, file)]
    )


def require_own(request: Request, tier: str) -> None:
    if is_outside(request, tier):
        raise DaydreamError(
            f"tiers.{tier} is an outside model, and this target needs a board model or a GPT. "
            "An outside model has gate.json, exam.json, exam.html and dream.html."
        )
