"""The one place that touches Snakemake's own objects. It is tested against the version in constraints.txt."""

import atexit
import logging
import os
import sys
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from daydream._configured import ENGINE
from daydream._errors import DaydreamError, describe
from daydream._locks import hold
from daydream._machine import usable_cpus
from daydream._startup import collect_less
from daydream.config import load_config
from daydream.workflow import feeds
from daydream.workflow.build import Build, cause_of, last_words, say
from daydream.workflow.directives import call_of
from daydream.workflow.earlier import is_sound_download
from daydream.workflow.job import PULSE
from daydream.workflow.narrator import Narrator
from daydream.workflow.request import Request
from daydream.workflow.staleness import Step, Why, decide, vouch_for

Job = Any


def _around(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """`wrapper` is called in place of the method, with the method as its first argument."""
    setattr(owner, name, partial(wrapper, getattr(owner, name)))


class Hooks:
    def __init__(self, workflow: Any, overrides: Mapping[str, Any]) -> None:
        collect_less()
        origin = " or ".join([*map(str, workflow.overwrite_configfiles or []), "--config"])
        try:
            config = load_config(overrides, origin)
        except (DaydreamError, OSError) as error:
            sys.exit(describe(error))
        self.request = Request(config, lambda: workflow.dag_settings.targets)
        self._workflow = workflow
        self._build = Build(config)
        self._steps: dict[Job, Step] = {}
        self._settled: set[Job] | None = None
        self._causes: dict[str, None] = {}
        # With no --cores, a build takes the whole machine, and a cluster job the threads that it asks for.
        if workflow.resource_settings.cores is None:
            workflow.resource_settings.cores = sys.maxsize
        _around(workflow, "execute", self._execute)
        if workflow.is_main_process:
            _around(workflow, "_build_dag", self._build_dag)
            _around(workflow, "create_report", self._create_report)
            self._narrator = self._take_over_the_terminal()
            workflow.logger_manager.logger.addFilter(self._notice_failure)

    def grids(self) -> list[str]:
        """Each grid becomes a rule. Ask once all the other rules are in."""
        for name in self.request.config.grids:
            if self._workflow.is_rule(name):
                sys.exit(f'tiers.{name} has a grid, so it is a target, but "{name}" is a stage. Rename it.')
        return list(self.request.config.grids)

    def start(self) -> None:
        """Once there is a scheduler, which lifts the limit on cores wherever it is given --jobs."""
        workflow = self._workflow
        if workflow.local_exec:
            workflow.register_resource("_cores", workflow.cores)
        name = getattr(workflow.scheduler._executor, "run_uuid", None)  # of the SLURM plugin's jobs
        if name and not workflow.remote_execution_settings.immediate_submit:
            self._build.claims.cover_slurm_jobs(name)
        self._build.follower.start()

    @property
    def _building(self) -> bool:
        workflow = self._workflow
        executing = workflow.executor_plugin is not None and not self.request.reporting
        return workflow.is_main_process and executing and not workflow.dryrun

    def _execute(self, execute: Callable[..., Any], executor_plugin: Any, **options: Any) -> Any:
        workflow = self._workflow
        if executor_plugin.common_settings.local_exec:
            workflow.register_resource("_cores", min(workflow.resource_settings.cores, usable_cpus()))
        # Jobs run "python": this one, whether or not its environment is activated.
        os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
        # Threads that spin while they wait make a job many times slower on a machine that is busy.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        os.environ[ENGINE] = self.request.config.engine.model_dump_json()
        with tempfile.NamedTemporaryFile(prefix="daydream-") as pulse, hold(Path(pulse.name)):
            os.environ[PULSE] = pulse.name
            if workflow.is_main_process:
                self._narrator.active = not executor_plugin.common_settings.dryrun_exec
            try:
                outcome = execute(executor_plugin=executor_plugin, **options)
            finally:
                if self._building:
                    self._narrator.close()
                    self._build.finish()
                    # Snakemake's own report of a failure would scroll the cause out of sight.
                    for cause in self._causes:
                        atexit.register(say, cause)
        if self._building and not workflow.output_settings.quiet and not workflow.touch:
            steps = [step for job, step in self._steps.items() if job in workflow.dag.jobs]
            for line in last_words(steps, self.request.config):
                say(line)
        return outcome

    def _create_report(self, create_report: Callable[..., None], *args: Any, **options: Any) -> None:
        self.request.reporting = True
        self._narrator.active = False
        create_report(*args, **options)

    def _build_dag(self, build_dag: Callable[[], None]) -> None:
        workflow, dag = self._workflow, self._workflow.dag
        self._steps = {}
        self._settled = None
        _around(dag, "update_needrun", partial(self._update_needrun, set(dag.forcefiles)))
        try:
            build_dag()
        except (DaydreamError, OSError) as error:
            sys.exit(describe(error))
        except KeyboardInterrupt:
            sys.exit(130)
        if not self._building:
            return
        # Claims do the work of Snakemake's lock, which a kill leaves behind, and any other build deletes.
        if all(step.call or not job.output for job, step in self._steps.items()):
            workflow.persistence.lock = workflow.persistence.noop
        due = [job for job in self._steps if job in dag.jobs and dag.needrun(job) and self._steps[job].call]
        if workflow.touch:
            vouch_for([self._steps[job] for job in due])
        elif due and self._narrator.brief:
            os.environ[feeds.WATCHED] = "1"
            self._narrator.watch({job.jobid: (_label(job), Path(job.log[0])) for job in due})

    async def _update_needrun(self, forced: set[str], update: Callable[..., Any], **options: Any) -> None:
        """Snakemake goes by times and by .snakemake/. It is told what is due, and not shown the rest."""
        dag = self._workflow.dag
        if self._settled is None:
            self._settled = self._settle(forced)
        settled, finished = self._settled, dag.finished
        dag.finished = lambda job: job in settled or finished(job)
        try:
            await update(**options)
        finally:
            del dag.finished

    def _settle(self, forced: set[str]) -> set[Job]:
        """Give each due job its reason, and return those that need not run."""
        workflow, dag = self._workflow, self._workflow.dag
        foreign: set[Job] = set()  # jobs that follow a user's own rule are left to Snakemake
        for job in (job for level in dag.toposorted() for job in level):
            before = dag.dependencies[job]
            self._steps[job] = Step(
                call_of(job.rule.shellcmd, job.params),
                {str(path): self._steps[other] for other, paths in before.items() for path in paths},
                [str(path) for path in job.output if path in dag.targetfiles or job.rule in dag.targetrules],
                job.rule in dag.forcerules or not forced.isdisjoint(job.output),
            )
            if not self._steps[job].call or foreign & before.keys():
                foreign.add(job)
        steps = list(self._steps.values())
        triggers = {trigger.name for trigger in workflow.rerun_triggers}
        ignored = [
            ours for ours, theirs in (("settings", "PARAMS"), ("code", "CODE")) if theirs not in triggers
        ]
        if self._building:
            vouch_for([step for step in steps if step.call and is_sound_download(step.call)])
        found = decide(steps, ignored)
        if (self._building or workflow.dryrun) and not workflow.touch:
            self._build.require_room(found.due, here=workflow.local_exec and not workflow.dryrun)
        if self._building:
            found = self._build.prepare(steps, found, ignored, replacing=not workflow.touch)
            workflow.iocache.deactivate()  # files may have come and gone
        elif workflow.dryrun:
            for entry in (entry for entry in found.restore.values() if entry.is_costly):
                say(f"{entry.result} would come back as it was kept.")
        for job, step in self._steps.items():
            if step in found.due and step.call:
                _give_reason(dag.reason(job), job, found.due[step])
            if self.request.reporting and step.call:
                _keep_out_of_report(job, stale=step in found.stale or step in found.restore)
        return {job for job, step in self._steps.items() if step not in found.due and job not in foreign}

    def _take_over_the_terminal(self) -> Narrator:
        """Unless the user has asked Snakemake for more, for less or for another logger."""
        output = self._workflow.output_settings
        handlers = [
            h for h in self._workflow.logger_manager.logger.handlers if h.name == "DefaultStreamHandler"
        ]
        asked = output.verbose or output.quiet or output.printshellcmds or output.debug_dag or output.stdout
        narrator = Narrator(brief=bool(handlers) and not asked)
        for handler in handlers:
            handler.addFilter(narrator.hear)
        return narrator

    def _notice_failure(self, record: logging.LogRecord) -> bool:
        """Another try helps only a job that was cut short."""
        news = vars(record)
        if news.get("event") == "job_error":
            job = next(job for job in self._workflow.dag.jobs if job.jobid == news["jobid"])
            if job.log and (cause := cause_of(Path(job.log[0]), news["rule_msg"] or "")):
                self._causes[cause] = None
                job.attempt = job.restart_times + 1
        return True


def _label(job: Job) -> str:
    return f"{job.wildcards.get('tier', '')} {job.rule.name}".strip()


def _give_reason(reason: Any, job: Job, why: Why) -> None:
    """Snakemake finds forced jobs, and those that follow a due one, by itself."""
    match why.kind:
        case "missing":
            reason.missing_output.update(path for path in job.output if path == why.detail)
        case "settings" | "unrecorded":
            reason.params_changed = why.detail
        case "code":
            reason.code_changed = True
        case "inputs":
            named = job.input.get(why.detail)
            reason.updated_input.update([named] if isinstance(named, str) else named or job.input)


def _keep_out_of_report(job: Job, stale: bool) -> None:
    for path in job.output:
        if "report" in path.flags and (stale or not Path(path).exists()):
            del path.flags["report"]
            if Path(path).exists():
                say(f"{path} is not what the config and the code make, and is left out. Build it again.")
