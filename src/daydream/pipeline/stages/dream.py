"""Showing the dream: the probe, the page and the sweep."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from daydream.pipeline.job import Job
from daydream.settings import (
    HarnessSettings,
    PageSettings,
    ProbeSettings,
)

if TYPE_CHECKING:
    from daydream.pipeline.plan import Plan, Wildcards

MODULES = {
    "probe": ["dream.probe"],
    "page": ["views.page"],
    "sweep_cell": ["dream.sweep"],
    "sweep": ["dream.sweep", "views.plots"],
}


def settings(plan: Plan, stage: str, wildcards: Wildcards) -> dict[str, Any]:
    tier = plan.tier(wildcards)
    # The sweep and the page set the sampling and the number of games themselves.
    protocol = tier.harness.model_dump(exclude={"temperature", "soft_cap", "dreaminess", "games"})
    match stage:
        case "probe":
            return {"probe": tier.probe.model_dump()}
        case "page":
            return {
                "tier": wildcards.tier,
                "page": tier.page.model_dump(),
                "harness": protocol,
                **plan.engine,
            }
        case "sweep_cell":
            cap = None if wildcards.cap == "none" else wildcards.cap
            cell = {"temperature": wildcards.temperature, "soft_cap": cap, "games": tier.sweep.games}
            return {"harness": protocol | cell, **plan.engine}
    return {}


def run(job: Job) -> None:
    match job.stage:
        case "probe":
            from daydream.dream.probe import fit_probe

            model, corpus, attempts, games = job.inputs
            weights, report = job.outputs
            fit_probe(model, corpus, attempts, games, weights, report, ProbeSettings(**job.params["probe"]))
        case "page":
            from daydream.views.page import write_page

            model, weights, report = job.inputs
            page, harness = PageSettings(**job.params["page"]), HarnessSettings(**job.params["harness"])
            write_page(
                job.params["tier"], model, weights, report, job.out, page, harness, job.engine, job.threads
            )
        case "sweep_cell":
            from daydream.dream.sweep import play_cell

            play_cell(
                job.inputs[0], job.out, HarnessSettings(**job.params["harness"]), job.engine, job.threads
            )
        case "sweep":
            from daydream.dream.sweep import gather_cells
            from daydream.views.plots import plot_sweep

            gather_cells(job.inputs, job.out)
            plot_sweep(job.out, job.outputs[1])
