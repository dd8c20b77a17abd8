"""Tiers of outside models, which have no corpus, no training and no probe."""

import re
from collections.abc import Callable
from pathlib import Path

from daydream._errors import DaydreamError
from daydream.workflow.request import Request, Wildcards


def is_outside(request: Request, tier: str) -> bool:
    return bool(request.config.tier(tier).outside.model)


def names(request: Request) -> str:
    """A pattern for them all."""
    return "|".join(re.escape(tier) for tier in request.config.tiers if is_outside(request, tier)) or "(?!)"


def own_files(request: Request, wildcards: Wildcards) -> list[str]:
    """A local model's folder or module, so that a change to it is noticed."""
    source, _, name = (request.config.tier(wildcards.tier).outside.model or "").partition(":")
    module = name.partition(":")[0].removesuffix(".py").replace(".", "/")
    places = {"hf": [Path(name).expanduser()], "python": [Path(f"{module}.py"), Path(module, "__init__.py")]}
    return [str(place) for place in places.get(source, []) if place.exists()]


def unless_outside(file: str) -> Callable[[Request, Wildcards], list[str]]:
    """A plan for one of a tier's files, which an outside model does without."""
    return lambda request, wildcards: (
        [] if is_outside(request, wildcards.tier) else [f"results/{wildcards.tier}/{file}"]
    )


def require_own(request: Request, tier: str) -> None:
    if is_outside(request, tier):
        raise DaydreamError(
            f"tiers.{tier} is an outside model, and this target needs a board model or a GPT. "
            "An outside model has gate.json, exam.json, exam.html and dream.html."
        )
