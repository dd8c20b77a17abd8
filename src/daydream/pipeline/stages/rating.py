"""The rating lab."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from daydream.pipeline.job import Job

if TYPE_CHECKING:
    from daydream.pipeline.plan import Plan, Wildcards

MODULES: dict[str, list[str]] = {}


def settings(plan: Plan, stage: str, wildcards: Wildcards) -> dict[str, Any]:
    raise NotImplementedError


def run(job: Job) -> None:
    raise NotImplementedError
