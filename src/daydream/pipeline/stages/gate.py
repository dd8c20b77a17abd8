"""From a model to its gate and its release."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Any

from daydream._files import read_json, remove
from daydream.pipeline.job import Job
from daydream.settings import (
    GateSettings,
    HarnessSettings,
)

if TYPE_CHECKING:
    from daydream.pipeline.plan import Plan, Wildcards

log = logging.getLogger(__name__)
MODULES = {
    "harness": ["dream.records"],
    "gate": ["dream.gate"],
    "heldout": ["dream.heldout"],
    "release": ["pipeline.release"],
}


def settings(plan: Plan, stage: str, wildcards: Wildcards) -> dict[str, Any]:
    name, tier = wildcards.tier, plan.tier(wildcards).model_dump(mode="json")
    match stage:
        case "harness":
            return {"harness": tier["harness"], **plan.engine}
        case "gate":
            return {"tier": name, "gate": tier["gate"]}
        case "release":
            owner = plan.config.tier(plan.config.corpus_owner(name))
            from_the_owner = owner.model_dump(mode="json", include={"corpus", "alphazero"})
            return {"tier": name, "settings": tier | from_the_owner, **plan.engine}
    return {}


def run(job: Job) -> None:
    folder = job.out.parent
    match job.stage:
        case "harness":
            from daydream.dream.records import run_harness

            run_harness(
                job.inputs[0], folder, HarnessSettings(**job.params["harness"]), job.engine, job.threads
            )
        case "gate":
            from daydream.dream.gate import judge

            games, attempts, harness = job.inputs
            thresholds = GateSettings(**job.params["gate"])
            log.info(judge(job.params["tier"], games, attempts, harness, job.out, thresholds))
            if not read_json(job.out)["passed"]:
                remove(folder / "release")
        case "heldout":
            from daydream.dream.heldout import measure_heldout

            measure_heldout(job.inputs[0], job.inputs[1], job.out)
        case "release":
            from daydream.pipeline.release import write_release

            write_release(job.params["tier"], job.params["settings"], job.engine.path, folder, job.out)
