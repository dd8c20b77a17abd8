"""Tables and pages across tiers."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from daydream._files import sha256
from daydream._paths import RESULTS
from daydream.pipeline.job import Job

if TYPE_CHECKING:
    from daydream.pipeline.plan import Plan, Wildcards

MODULES = {"report": ["views.report"], "summary": ["views.summary"], "scaling": ["views.summary"]}
# For each page: what it has built for the tiers that a command asks for, and what else it may show.
NEEDS = {
    "report": ["gate.json", "attempts.parquet", "heldout.json", "probe.json"],
    "summary": ["gate.json", "heldout.json"],
}
EXTRAS = {"report": ["rating.json"], "summary": []}


def inputs(plan: Plan, stage: str) -> list[str]:
    """Only what this command builds anyway. Other tiers are read as they are, and never built again."""
    asked = [file for file in plan.targets if Path(file).name in EXTRAS[stage]]
    return [*plan.files(_own(plan), *NEEDS[stage]), *asked]


def _built() -> list[str]:
    return sorted(path.parent.name for path in RESULTS.glob("*/gate.json"))


def _own(plan: Plan) -> list[str]:
    return plan.requested or ([] if _built() else plan.config.default_tiers)


def settings(plan: Plan, stage: str, wildcards: Wildcards) -> dict[str, Any]:
    if stage == "scaling":
        return {"tiers": {member: _place(plan, member) for member in plan.members(wildcards.tier)}}
    tiers = sorted({*_built(), *(tier for name in _own(plan) for tier in plan.members(name))})
    read = sorted(set(plan.files(tiers, *NEEDS[stage], *EXTRAS[stage])) - set(inputs(plan, stage)))
    return {
        "tiers": {name: _place(plan, name) for name in tiers},
        "read": [sha256(path)[:16] for path in map(Path, read) if path.exists()],
    }


def _place(plan: Plan, name: str) -> dict[str, Any]:
    """The grid that a tier belongs to, and its labels there."""
    for grid, members in plan.config.grids.items():
        if name in members:
            return {"grid": grid, "labels": members[name]}
    return {}


def run(job: Job) -> None:
    tiers = job.params["tiers"]
    if job.stage == "report":
        from daydream.views.report import write_report

        write_report([RESULTS / name for name in tiers], job.out, [name for name in tiers if tiers[name]])
    else:
        from daydream.views.summary import plot_scaling, write_summary

        (write_summary if job.stage == "summary" else plot_scaling)(RESULTS, tiers, job.out)
