"""Tells Snakemake which results are outdated, while it works out its graph of jobs.

Every stage has one extra input, the marker file, which each command writes anew.
For an outdated result it is an ordinary input that is newer than the result, so Snakemake starts the job.
For any other it is flagged `ancient`, so Snakemake ignores its time.
"""

import json
import os
import time
import uuid
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.exceptions import WorkflowError
from snakemake.io import ancient, local

from daydream.pipeline import job, locks, slurm
from daydream.pipeline.call import Call
from daydream.pipeline.limits import require_memory
from daydream.pipeline.outdated import Finding, OutdatedChecker, Reason
from daydream.pipeline.profile import BUILD_NAME
from daydream.pipeline.request import BuildRequest, CommandOptions
from daydream.pipeline.stage import Stage, StopCommand
from daydream.pipeline.terminal import events as terminal
from daydream.settings.loading import Config
from daydream.util.errors import DaydreamError
from daydream.util.machine import usable_memory

# Snakemake shows this name as the reason for a job.
MARKER = ".snakemake/settings-code-or-inputs-changed"
_UPGRADE_NOTE = (
    "Results that other code made, or that have no record, are built again. "
    "`daydream kept` lists the earlier corpora and models."
)


class Planner:
    """Holds a build's stages, and checks each job that Snakemake considers."""

    def __init__(self, workflow: Any, rules: Any, config: Config) -> None:
        """`workflow` and `rules` are the objects of those names in the Snakefile."""
        self.config = config
        self.stages: list[Stage] = []
        self.jobs: dict[Path, Finding] = {}  # the jobs in Snakemake's graph, by their first output
        self._workflow = workflow
        self._rules = rules
        self._found_work = False
        self._said: set[str] = set()

    @cached_property
    def request(self) -> BuildRequest:
        """What the command asks for.

        It is made on first use, because Snakemake knows its options only after parsing.
        """
        request = BuildRequest(self.config)
        request.options = CommandOptions.of(self._workflow)
        request.find_outdated = self.find_outdated
        output = next(str(stage.rule.output[0]) for stage in self.stages if stage.rule)
        request.results = Path(output.rpartition("results/")[0], "results")
        if request.options.builds:
            os.environ[job.BUILD] = BUILD_NAME
            os.environ[job.FORCED] = json.dumps(request.options.forced)
        return request

    def rule(self, name: str) -> Any:
        """Return Snakemake's rule of this name, or None if there is none."""
        try:
            return getattr(self._rules, name)
        except (WorkflowError, AttributeError):
            return None

    @cached_property
    def checker(self) -> OutdatedChecker:
        """The checker that holds what was found before any job ran."""
        options = self.request.options
        return OutdatedChecker(self.stages, options.ignores_settings, options.ignores_code)

    def plan(self, stage: Stage, wildcards: dict[str, str]) -> str:
        """Prepare for one job of Snakemake's graph, and return the marker as its input."""
        if not self._workflow.is_main_process:  # On a cluster's node, the job has already been chosen.
            return local(ancient(MARKER))
        marker_time = self._marker_time
        # Snakemake asks every rule that could make a file, before it picks one.
        output = next(iter(stage.outputs(wildcards).values()))
        if any(other.only and other is not stage and other.wildcards_for(output) for other in self.stages):
            return local(ancient(MARKER))
        finding = self.checker.check(stage, wildcards)
        call = finding.call
        if call.first_output not in self.jobs:
            self.jobs[call.first_output] = finding
            self._prepare(finding, wildcards.get("tier", ""))
        if not finding.reason:
            _avoid_replaying_deleted_shard(call)
            return local(ancient(MARKER))
        # A result from a machine whose clock is ahead would pass for newer than the marker.
        for path in call.results.values():
            _make_older(path, marker_time)
        return local(MARKER)

    def find_outdated(self, files: Iterable[str]) -> dict[str, str]:
        """Return those of the files that are outdated now, each with the reason."""
        options = self.request.options
        may_have_changed = self._found_work or options.ignores_settings or options.ignores_code
        checker = OutdatedChecker(self.stages) if may_have_changed else self.checker
        reasons = {}
        for file in files:
            try:
                finding = checker.check_file(file)
            except (
                StopCommand,
                DaydreamError,
            ) as error:  # A mistake in one tier must not stop a page about all.
                reasons[file] = f"it cannot be built from this config ({str(error).removesuffix('.')})"
            else:
                if finding and finding.reason:
                    reasons[file] = finding.reason.text
        return reasons

    @cached_property
    def _marker_time(self) -> float:
        """Write the marker, and return its time.

        Its content is new too, because Snakemake passes over a newer input that has its old checksum.
        It is dated a little back, or Snakemake might fail another build's job for having a newer input.
        """
        scratch = Path(f"{MARKER}.{BUILD_NAME}")
        scratch.parent.mkdir(exist_ok=True)
        scratch.write_text(uuid.uuid4().hex)
        when = min(time.time(), scratch.stat().st_mtime) - 1
        os.utime(scratch, (when, when))
        scratch.replace(MARKER)
        return when

    def _prepare(self, finding: Finding, tier: str) -> None:
        """Announce a job, refuse it if it is too large, and lock its tier if it may write there."""
        options = self.request.options
        call = finding.call
        outputs = list(call.results.values())
        is_due = bool(finding.reason or options.forced) or not all(map(Path.exists, outputs))
        self._found_work |= is_due
        terminal.expect(tier, finding.stage.rule_name, is_due)
        if finding.reason:
            if (options.builds or options.dry_run) and not options.touch:
                self._require_memory(call)
            self._explain(call, finding.reason)
        # Snakemake deletes an output folder even for a job that then finds nothing to do.
        if options.builds and (is_due or any(map(Path.is_dir, outputs))):
            cancels_jobs = options.on_cluster and options.waits_for_jobs
            locks.lock(call.results_entry, BUILD_NAME if cancels_jobs else "")
            if cancels_jobs:
                slurm.cancel_on_exit(BUILD_NAME)

    def _require_memory(self, call: Call) -> None:
        options = self.request.options
        if call.results_entry.name not in self.config.tiers:
            return
        asked = 10**6 * self.config.tier(call.results_entry.name).resources.memory_mb
        if (options.builds and not options.on_cluster) or asked < usable_memory():
            require_memory(call.results_entry.name, call.settings, usable_memory(), "this machine's")
        else:
            require_memory(call.results_entry.name, call.settings, asked, "resources.memory_mb")

    def _explain(self, call: Call, reason: Reason) -> None:
        """Tell the user why an existing result is outdated, where this kind of command calls for it."""
        options = self.request.options
        if not call.first_output.exists():
            return
        if options.report:
            raise StopCommand(
                f"{call.first_output} is outdated: {reason.text}. Build it before you make a report."
            )
        if call.record_file.exists() and not call.recorded():
            self._say_once(f"{call.record_file} is damaged, so its result is restored or built again.")
        elif options.dry_run and reason.kind != "earlier stage":
            self._say_once(f"Outdated in {call.results_entry}: {reason.text}.")
        elif options.builds and not options.touch and call.keep and reason.kind in ("code", "no record"):
            self._say_once(_UPGRADE_NOTE)

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            terminal.say(message)


def _avoid_replaying_deleted_shard(call: Call) -> None:
    """Date rules.json back to before a shard that the user has deleted.

    If a copy had made rules.json the newest file, Snakemake would play that shard again.
    """
    if "rules" not in call.inputs or call.first_output.exists():
        return
    record = call.recorded()
    if record and record.ended:
        _make_older(Path(call.inputs["rules"][0]), record.ended)


def _make_older(output: Path, than: float) -> None:
    # Snakemake takes the time of an output folder from this file in it.
    for path in (output, output / ".snakemake_timestamp"):
        if path.exists() and path.stat().st_mtime >= than:
            os.utime(path, (than - 1, than - 1))
