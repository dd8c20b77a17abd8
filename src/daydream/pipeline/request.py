"""What a command asks for: its config, its targets and Snakemake's options."""

import os
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any

from daydream.game.variants.definitions import Definition, define
from daydream.pipeline.finished_models import ConfigWithFinishedModels
from daydream.settings.loading import Config
from daydream.util.paths import RESULTS, variant_files

Wildcards = Any


@dataclass(frozen=True)
class CommandOptions:
    """The options of Snakemake's command line that Daydream must know."""

    targets: list[str] = field(default_factory=list)
    forced: list[str] = field(default_factory=list)  # rules and files, or "*" for all
    ignores_settings: bool = False
    ignores_code: bool = False
    builds: bool = False  # This is false for a dry run, for --dag and the like, and inside a cluster's job.
    dry_run: bool = False
    touch: bool = False
    report: bool = False
    quiet: bool = False
    on_cluster: bool = False
    waits_for_jobs: bool = True

    @classmethod
    def of(cls, workflow: Any) -> "CommandOptions":
        """Read them from a Snakefile's `workflow`, which knows them once the Snakefile is parsed.

        Daydream only reads that object, and never changes it.
        """
        dag = workflow.dag_settings
        targets = [os.path.relpath(target) for target in dag.targets]
        forced = [os.path.relpath(name) for name in dag.forcerun]
        if dag.forcetargets:
            forced += targets
        triggers = {trigger.name for trigger in dag.rerun_triggers}
        executes = workflow.executor_plugin is not None and workflow.is_main_process
        return cls(
            targets=targets,
            forced=["*"] if dag.forceall else forced,
            ignores_settings="PARAMS" not in triggers,
            ignores_code="CODE" not in triggers,
            builds=executes and not workflow.dryrun,
            dry_run=workflow.dryrun,
            touch=workflow.touch,
            report=was_given("--report", "--reporter") and not was_given("--report-after-run"),
            quiet=bool(workflow.output_settings.quiet),
            on_cluster=not workflow.local_exec,
            waits_for_jobs=not executes or not workflow.remote_execution_settings.immediate_submit,
        )


def was_given(*options: str) -> bool:
    """Tell whether the command line has one of these options, with its value attached or not."""
    short = tuple(option for option in options if not option.startswith("--"))
    return any(word.partition("=")[0] in options or word.startswith(short) for word in sys.argv[1:])


class BuildRequest:
    """What the functions in `plans` are given, to work out a rule's inputs and settings."""

    def __init__(self, config: Config, targets: Iterable[str] = ()) -> None:
        self.config = ConfigWithFinishedModels(
            **{each.name: getattr(config, each.name) for each in fields(config)}
        )
        self.options = CommandOptions(targets=list(targets))
        self.results = RESULTS  # A workflow that uses Daydream as a module may put a prefix before it.
        self.builds_everything = False
        # This is given result files, and returns the outdated ones with the reason for each.
        self.find_outdated: Callable[[Iterable[str]], dict[str, str]] = lambda files: {}
        self._define = cache(lambda rules: define(rules, variant_files()))

    @property
    def targets(self) -> list[str]:
        """The command's targets. They include "all" if that is built as the default target."""
        return sorted({*self.options.targets, *(["all"] if self.builds_everything else [])})

    def tiers_asked_for(self, *files: str) -> list[str]:
        """Return the tiers for which a target names one of these files, or any file if none is given."""
        pattern = rf"{re.escape(str(self.results))}/([^/]+)/(.+)"
        matches = (re.fullmatch(pattern, target) for target in self.targets)
        return [match[1] for match in matches if match and (match[2] in files or not files)]

    def file(self, tier: str, name: str) -> str:
        """Return the path of one of a tier's results, as Snakemake names it."""
        return f"{self.results}/{tier}/{name}"

    def folder(self, tier: str) -> Path:
        return self.results / tier

    def definition(self, tier: str) -> Definition:
        """Return the definition of the tier's rule set."""
        return self.config.stored_definition(tier) or self._define(self.config.tier(tier).rules)
