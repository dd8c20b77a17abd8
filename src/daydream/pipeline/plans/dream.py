"""The inputs of a sweep and of an exam, and the settings that a release records."""

from importlib import metadata
from itertools import product
from pathlib import Path
from typing import Any

from daydream.pipeline.plans.outside import refuse_outside_model
from daydream.pipeline.request import BuildRequest, Wildcards
from daydream.util.errors import DaydreamError


def sweep_cells(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    """Return a file for each pair of a temperature and a soft cap that the sweep plays."""
    refuse_outside_model(request, wildcards.tier)
    sweep = request.config.tier(wildcards.tier).sweep
    return [
        request.file(wildcards.tier, f"sweep/{float(temperature)}_{float(cap) if cap else 'none'}.parquet")
        for temperature, cap in dict.fromkeys(product(sweep.temperatures, sweep.soft_caps))
    ]


def sweep_amounts(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    """Return a file for each amount at which the sweep compares forgetting with dreaminess."""
    amounts = dict.fromkeys(request.config.tier(wildcards.tier).sweep.amounts)
    return [request.file(wildcards.tier, f"sweep/ways-{float(amount)}.parquet") for amount in amounts]


def exam_task(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    """Return the exam's file of state-tracking questions, if the tier names one."""
    name = request.config.tier(wildcards.tier).exam.task
    if name and not Path(name).expanduser().is_file():
        raise DaydreamError(
            f'tiers.{wildcards.tier}.exam.task: there is no file "{name}". Paths start from {Path.cwd()}.'
        )
    return [str(Path(name).expanduser())] if name else []


def whole_tier(request: BuildRequest, wildcards: Wildcards) -> dict[str, Any]:
    """Return all of a tier's settings. If it shares a corpus, those that made the corpus are the owner's."""
    config = request.config
    owner = config.tier(config.corpus_owner(wildcards.tier))
    from_the_owner = owner.model_dump(mode="json", include={"corpus", "alphazero"})
    tier = config.tier(wildcards.tier)
    from_the_model = {"family", "tokenizer", "model", "training"} if tier.pretrained else None
    return tier.model_dump(mode="json", exclude=from_the_model) | from_the_owner


def versions(*_: object) -> dict[str, str]:
    """Return the versions of the packages that a job's conda environment lacks, and so cannot look up."""
    return {name: metadata.version(name) for name in ("daydream", "snakemake")}
