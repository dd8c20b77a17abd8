"""One build, around its jobs: its claims, what it keeps and restores, its tracking and its last words."""

import os
import re
import sys
from collections.abc import Collection
from pathlib import Path

from daydream._machine import usable_memory
from daydream._paths import RESULTS
from daydream._provenance import damaged_record, provenance_of
from daydream._trees import flatten
from daydream.config import Config
from daydream.dream.verdict import read_gate, verdict
from daydream.tracking.follower import Follower
from daydream.workflow import job, kept
from daydream.workflow.claims import Claims
from daydream.workflow.limits import require_memory
from daydream.workflow.staleness import Step, Verdict, decide

_TO_LOOK_AT = (".html", ".png", ".svg", ".csv")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Build:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.claims = Claims(say)
        self.follower = Follower(RESULTS, config)

    def require_room(self, due: Collection[Step], here: bool) -> None:
        """`here` is whether the jobs are sure to run on this machine."""
        memory = usable_memory()
        for call in (step.call for step in due if step.call and step.call.place in self._config.tiers):
            asked = 10**6 * self._config.tier(call.place).resources.memory_mb
            if here or asked < memory:
                require_memory(call, memory, "this machine's")
            else:
                require_memory(call, asked, "resources.memory_mb")

    def prepare(
        self, steps: list[Step], found: Verdict, ignored: Collection[str], replacing: bool
    ) -> Verdict:
        """Claim the tiers to be written, keep what will be replaced, and restore what can come back."""
        while not (places := _places([*found.due, *found.restore])) <= self.claims.places:
            self.claims.take(places)
            found = decide(steps, ignored)  # another build may have been at work until now
        for call in (step.call for step in [*found.due, *found.restore] if step.call):
            if record := damaged_record(next(iter(call.results.values()))):
                say(f"{record} is damaged, so its result is restored or built again.")
        for call in (step.call for step in [*found.due, *found.restore] if step.call and step.call.keep):
            kept.set_aside(call.folder, list(call.results))
        for entry in found.restore.values():
            kept.restore(entry)
            if entry.is_costly:
                say(f"{entry.result} is back as it was kept.")
        if replacing and any(why.kind in ("code", "unrecorded") for why in found.due.values()):
            say(
                "Results that other code made, or that have no provenance, are built again. "
                "`daydream kept` lists the earlier corpora and models."
            )
        if any(step.forced for step in steps):
            os.environ[job.FORCED] = "1"
        return found

    def finish(self) -> None:
        try:
            for place in self.claims.places:
                kept.put_back(RESULTS / place)
        finally:
            self.claims.release()
            os.environ.pop(job.FORCED, None)
        self.follower.finish()


def _places(steps: list[Step]) -> set[str]:
    return {step.call.place for step in steps if step.call}


def last_words(steps: list[Step], config: Config) -> list[str]:
    """The verdict of each gate, and where to look."""
    outputs = [Path(path) for step in steps if step.call for path in step.call.outputs.values()]
    asked = [path for step in steps for path in (step.targets if step.call else step.producers)]
    gates = sorted(path for path in outputs if path.name == "gate.json" and path.exists())
    lines = [verdict(read_gate(gate)) for gate in gates]
    read = (Path(path) for step in steps if step.call for path in step.call.inputs.get("read", []))
    shown = {path.parts[1] for path in read} & config.tiers.keys() - _places(steps)
    if outdated := sorted(tier for tier in shown if _has_other_settings(tier, config)):
        lines.append(
            f"Shown as built, with other settings than the config's: {', '.join(outdated)}. "
            "Name a tier's gate.json among the targets to build it again."
        )
    pages = [Path(path) for path in sorted(set(asked)) if path.endswith(_TO_LOOK_AT)]
    lines += [f"Open {page.absolute()}" for page in pages if page.exists()]
    return lines + (["Compare runs in MLflow with `daydream ui`."] if gates else [])


def _has_other_settings(tier: str, config: Config) -> bool:
    corpus = config.tier(config.corpus_owner(tier)).corpus
    wanted = flatten(config.tier(tier).model_dump(mode="json") | {"corpus": corpus.model_dump(mode="json")})
    results = ("corpus.parquet", "model", "harness.json", "gate.json", "probe.json", "balance.json")
    records = filter(None, (provenance_of(RESULTS / tier / result) for result in results))
    return any(
        wanted.get(key, used) != used for made in records for key, used in flatten(made.settings).items()
    )


def cause_of(log: Path, status: str) -> str | None:
    """Why a job failed, unless it was cut short. `status` is what a cluster said of it."""
    if "sbatch failed" in status:
        refusal = "; ".join(re.findall(r"sbatch: error: ([^\n']*)", status)) or status
        way_out = "Check the tier's resources, the account and the partition."
        return f"{job.FAILED}SLURM refused a job ({refusal}). {way_out}"
    text = "\n" + log.read_text(encoding="utf-8", errors="replace") if log.exists() else ""
    _, found, cause = text.rpartition(f"\n{job.FAILED}")
    return (found + cause).strip() if found and "TIMEOUT" not in status else None
