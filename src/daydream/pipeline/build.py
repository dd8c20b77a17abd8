"""One Snakemake command, as the Snakefile sees it: helpers for its rules, and its start and end."""

import atexit
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any

from daydream.pipeline import job, kept, locks
from daydream.pipeline.planning import Planner
from daydream.pipeline.plans import compare, outside
from daydream.pipeline.profile import BUILD_NAME
from daydream.pipeline.request import Wildcards
from daydream.pipeline.stage import Plan, Stage, StopCommand, as_input_files, look_up, stopping_on_errors
from daydream.pipeline.terminal import events as terminal
from daydream.results.gate import Gate
from daydream.settings.loading import load_config
from daydream.tracking.background import BackgroundSync
from daydream.util.locks import hold
from daydream.util.machine import tune_gc
from daydream.util.user_code import trust

_PAGE_SUFFIXES = (".html", ".png", ".svg", ".csv")
_USER_RULE_FOLDERS = ("rules", "config/rules")


class Build:
    """The object `build` of the Snakefile. It holds the config, declares the stages, and ends the command."""

    def __init__(self, workflow: Any, rules: Any, overrides: Mapping[str, Any]) -> None:
        """The arguments are the Snakefile's `workflow`, `rules` and `config`."""
        tune_gc()
        if workflow.storage_settings.default_storage_provider:
            raise StopCommand(
                "Daydream keeps its results on a file system, so it cannot use --default-storage-provider. "
                "Leave that out, and upload results with a rule of your own whose output is storage(...)."
            )
        origin = " or ".join([*map(str, workflow.overwrite_configfiles or []), "--config"])
        with stopping_on_errors():
            self.config = load_config(overrides, origin)
        self._planner = Planner(workflow, rules, self.config)
        self._folder = Path.cwd()
        self._mlflow_sync: BackgroundSync | None = None
        self._failed = False
        # To name code in the config is to ask for it, so a stored model may run it too.
        named_code = sorted({name for tier in self.config.tiers.values() for name in tier.model.user_layers})
        trust(named_code)
        # Jobs run "python". It must be this one, whether or not its environment is activated.
        os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
        self._parent_file = tempfile.NamedTemporaryFile(prefix="daydream-")  # noqa: SIM115
        self._parent_lock = hold(Path(self._parent_file.name))
        os.environ[job.PARENT_LOCK] = self._parent_file.name
        # No handler is called for a build with nothing to do, or when Daydream is used as a module.
        atexit.register(self._finish)

    def stage(self, rule: str, function: str, *sections: str, **options: Any) -> Stage:
        """Declare what a rule calls. `Stage` explains the arguments."""
        stage = Stage(self._planner, rule, function, *sections, **options)
        self._planner.stages.append(stage)
        return stage

    def files(self, plan: Plan) -> Callable[[Wildcards], list[str]]:
        """Turn a plan into an input function."""

        def input_function(wildcards: Wildcards) -> list[str]:
            with stopping_on_errors():
                return as_input_files(self._planner.request, plan(self._planner.request, wildcards))

        return input_function

    def setting(self, name: str, unless_outside: int | None = None) -> Callable[[Wildcards], Any]:
        """Return a function that gives a job one of its tier's settings, such as "resources.threads".

        With `unless_outside`, only an outside model gets the setting, and our own models get that value.
        """

        def value(wildcards: Wildcards) -> Any:
            request = self._planner.request
            with stopping_on_errors():
                if unless_outside is not None and not outside.is_outside(request, wildcards.tier):
                    return unless_outside
                return look_up(request, wildcards, name)

        return value

    def tier_resources(self, mem_mb: int | None = None, runtime: int | None = None) -> dict[str, Any]:
        """Return a rule's resources from the tier's `resources` section.

        Given `mem_mb` and `runtime`, our own models take those and no GPU, because they are small.
        """
        return {
            "mem_mb": self.setting("resources.memory_mb", mem_mb),
            "runtime": minutes(self.setting("resources.minutes", runtime)),
            "gpu": self.setting("resources.gpus", None if mem_mb is None else 0),
        }

    def grids(self) -> list[str]:
        """Return the grids, each of which becomes a rule. Call it once all other rules are defined."""
        for name in self.config.grids:
            if self._planner.rule(name):
                raise StopCommand(
                    f'tiers.{name} has a grid, so it is a target, but "{name}" is a stage. Rename it.'
                )
        return list(self.config.grids)

    def user_rule_files(self) -> list[str]:
        """Return the user's own .smk files, which the Snakefile includes after Daydream's rules."""
        return [
            str(path.absolute()) for name in _USER_RULE_FOLDERS for path in sorted(Path(name).glob("*.smk"))
        ]

    def on_start(self) -> None:
        """Start to copy results to MLflow as they are made."""
        self._mlflow_sync = BackgroundSync(self._planner.request.results, self.config)
        self._mlflow_sync.start()

    def on_success(self) -> None:
        """After `snakemake --touch`, record the outdated results as up to date."""
        if not self._planner.request.options.touch:
            return
        checker = self._planner.checker
        for finding in list(checker.findings.values()):
            was_touched = finding.reason and finding.call.first_output in self._planner.jobs
            # A page that compares tiers is left to be built again, so that it marks the right tiers as
            # outdated.
            if was_touched and not finding.stage.reads:
                checker.mark_up_to_date(finding.call)

    def on_error(self) -> None:
        """Leave the results of the jobs that failed as they were before."""
        self._failed = True
        calls = [finding.call for finding in self._planner.jobs.values()]
        for call in calls:
            if call.first_output.name == "model":
                kept.put_model_back(call.folder)
        failed = [call for call in calls if job.is_unfinished(call, BUILD_NAME)]
        outputs = [str(path) for call in failed for path in call.results.values() if path.exists()]
        # Snakemake has noted the failed job's params as those of the outputs that were put back.
        if outputs:
            command = ["-m", "snakemake", "--snakefile", os.devnull, "--cleanup-metadata", *outputs]
            subprocess.run([sys.executable, *command], capture_output=True, check=False)

    def _finish(self) -> None:
        """Bring MLflow up to date, print the summary, and release the locks."""
        if not self._planner.jobs or not self._planner.request.options.builds:
            return
        options = self._planner.request.options
        with chdir(self._folder):
            (self._mlflow_sync or BackgroundSync(self._planner.request.results, self.config)).finish()
            if not (self._failed or terminal.stopped_early.is_set() or options.quiet or options.touch):
                for line in self._summary():
                    terminal.say(line)
        locks.release_all()

    def _summary(self) -> list[str]:
        """Return the verdict of each gate, and the pages to open."""
        request = self._planner.request
        gates = sorted(str(path) for path in self._planner.jobs if path.name == "gate.json" and path.exists())
        pages = [file for file in compare.asked_for(request) if file.endswith(_PAGE_SUFFIXES)]
        pages = [page for page in pages if Path(page).exists()]
        outdated = self._planner.find_outdated(gates + pages)
        gates = [gate for gate in gates if gate not in outdated]
        lines = [Gate.read(Path(gate)).verdict() for gate in gates]
        records = (finding.call.recorded() for finding in self._planner.jobs.values() if finding.stage.reads)
        marked = {tier for record in records if record for tier in record.settings["outdated"]}
        if marked:
            lines.append(
                f"Shown as built, and marked as outdated: {', '.join(sorted(marked))}. "
                "Name a tier's results among the targets to build them again."
            )
        lines += [f"Open {Path(page).absolute()}" for page in pages if page not in outdated]
        if gates and self.config.tracking.enabled:
            lines.append("Compare runs in MLflow with `daydream ui`.")
        return lines


def minutes(limit: int | Callable[[Wildcards], int]) -> Callable[..., int]:
    """Return a time limit that grows with each retry: once the limit, then twice, and so on."""
    return lambda wildcards, attempt: attempt * (limit(wildcards) if callable(limit) else limit)
