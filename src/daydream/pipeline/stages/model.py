"""From a corpus to a model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from daydream.game.rules import Rules
from daydream.pipeline.job import Job
from daydream.settings import (
    ModelSettings,
    TrainingSettings,
)

if TYPE_CHECKING:
    from daydream.pipeline.plan import Plan, Wildcards

MODULES = {"tokenizer": ["model.tokenizers"], "train": ["model.training"]}


def settings(plan: Plan, stage: str, wildcards: Wildcards) -> dict[str, Any]:
    own = {"tokenizer"} if stage == "tokenizer" else {"model", "training"}
    return plan.tier(wildcards).model_dump(mode="json", include=own)


def run(job: Job) -> None:
    if job.stage == "tokenizer":
        from daydream.model.tokenizers import build_tokenizer, write_tokenizer

        write_tokenizer(build_tokenizer(job.params["tokenizer"], Rules.read(job.inputs[0])), job.out)
    else:
        from daydream.model.training import train

        corpus, tokenizer, rules = job.inputs
        model, training = ModelSettings(**job.params["model"]), TrainingSettings(**job.params["training"])
        train(corpus, tokenizer, rules, job.out, model, training, job.threads, job.params["code"])
