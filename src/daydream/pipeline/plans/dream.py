"""The cells of a sweep, an exam's task, and what a release records."""

from importlib import metadata
from itertools import product
from pathlib import Path
from typing import Any

from daydream.pipeline.plans.outside import require_own
from daydream.pipeline.request import Request, Wildcards
from daydream.util.errors import DaydreamError


def cells(request: Request, wildcards: Wildcards) -> list[str]:
    require_own(request, wildcards.tier)
    sweep = request.config.tier(wildcards.tier).sweep
    return [
        request.file(wildcards.tier, f"sweep/{float(temperature)}_{float(cap) if cap else 'none'}.parquet")
        for temperature, cap in dict.fromkeys(product(sweep.temperatures, sweep.soft_caps))
    ]


def ways(request: Request, wildcards: Wildcards) -> list[str]:
    amounts = dict.fromkeys(request.config.tier(wildcards.tier).sweep.amounts)
    return [request.file(wildcards.tier, f"sweep/ways-{float(amount)}.parquet") for amount in amounts]


def task(request: Request, wildcards: Wildcards) -> list[str]:
    name = request.config.tier(wildcards.tier).exam.task
    if name and not Path(name).expanduser().is_file():
        raise DaydreamError(
            f'tiers.{wildcards.tier}.exam.task: there is no file "{name}". Paths start from {Path.cwd()}.'
        )
    return [str(Path(name).expanduser())] if name else []


def whole_tier(request: Request, wildcards: Wildcards) -> dict[str, Any]:
    """With the sections that made its corpus, if it shares another tier's."""
    config = request.config
    owner = config.tier(config.corpus_owner(wildcards.tier))
    from_the_owner = owner.model_dump(mode="json", include={"corpus", "alphazero"})
    return config.tier(wildcards.tier).model_dump(mode="json") | from_the_owner


def versions(*_: object) -> dict[str, str]:
    return {name: metadata.version(name) for name in ("daydream", "snakemake")}
