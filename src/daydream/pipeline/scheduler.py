"""What happens in Snakemake's own process, around the jobs: the config, the CPU limit, locks and tracking."""

import atexit
import fcntl
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from daydream._errors import DaydreamError, describe
from daydream._paths import RESULTS
from daydream.config import load_config
from daydream.pipeline.jobs import FAILED, SCHEDULER
from daydream.pipeline.plan import Plan, Wildcards
from daydream.tracking import Follower


def usable_cpus() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # a container's quota
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cpus = min(cpus, max(1, quota // period))
    return cpus


def _targets() -> list[str]:
    """From the command line, since Snakemake tells the workflow its targets only after parsing it."""
    from snakemake.cli import get_argument_parser

    if "snakemake" not in Path(sys.argv[0]).parts[-2:]:  # some other program is using Snakemake's API
        return []
    known, after_dashes = get_argument_parser().parse_known_args(sys.argv[1:])
    return [*(known.targets or []), *(word for word in after_dashes if not word.startswith("-"))]


class Scheduler:
    def __init__(self, workflow: Any, overrides: Mapping[str, Any]) -> None:
        self._workflow, self._began = workflow, time.time()
        origin = " or ".join([*map(str, workflow.overwrite_configfiles or []), "--config"])
        targets = _targets() if workflow.is_main_process else ["none"]
        try:
            self.plan = Plan(load_config(overrides, origin), targets)
        except (DaydreamError, OSError) as error:
            sys.exit(describe(error) if isinstance(error, OSError) else str(error))
        config = self.plan.config
        # Jobs run "python": this one, whether or not its environment is activated.
        os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
        self._pulse = tempfile.NamedTemporaryFile(prefix="daydream-")  # noqa: SIM115 (held until we exit)
        fcntl.flock(self._pulse, fcntl.LOCK_EX)
        os.environ[SCHEDULER] = self._pulse.name
        # Threads that spin while they wait make a job many times slower on a machine that is busy.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        # Not a param: it changes no result, so it must rerun nothing.
        os.environ["DAYDREAM_ENGINE_TIMEOUT"] = str(config.engine.timeout)
        self._follower = Follower(RESULTS, config)
        if workflow.is_main_process:
            self._clear_stale_lock()
            # Unlike onsuccess, this also runs when there was nothing to do.
            atexit.register(self._finish)

    def threads(self, wildcards: Wildcards) -> int:
        wanted = self.plan.tier(wildcards).resources.threads
        return min(wanted, usable_cpus()) if self._workflow.local_exec else wanted

    def grids(self) -> list[str]:
        """Each grid becomes a rule. Ask once all the other rules are in."""
        for name in self.plan.config.grids:
            if self._workflow.is_rule(name):
                sys.exit(f'tiers.{name} has a grid, so it is a target, but "{name}" is a stage. Rename it.')
        return list(self.plan.config.grids)

    def start(self) -> None:
        if self._workflow.local_exec and (self._workflow.resource_settings.cores or 1) > usable_cpus():
            self._workflow.register_resource("_cores", usable_cpus())
        self._follower.start()

    def repeat_errors(self) -> None:
        """Snakemake's own report of a failed job scrolls the cause out of sight."""
        causes = []
        for log in sorted([*RESULTS.glob("logs/*.log"), *RESULTS.glob("*/logs/*.log")]):
            if log.stat().st_mtime >= self._began:
                text = log.read_text(encoding="utf-8", errors="replace")
                causes += [text[text.rindex(FAILED) :].strip()] if f"\n{FAILED}" in f"\n{text}" else []
        atexit.register(lambda: print(*dict.fromkeys(causes), sep="\n", file=sys.stderr))

    def _finish(self) -> None:
        if self._workflow.executor_plugin is not None and not self._workflow.dryrun:
            self._follower.finish()

    def _clear_stale_lock(self) -> None:
        """A killed Snakemake leaves its lock. Every live one holds this file, which a kill does release."""
        Path(".snakemake").mkdir(exist_ok=True)
        self._alive = Path(".snakemake/daydream.alive").open("a")  # noqa: SIM115 (held until we exit)
        with suppress(OSError):  # another run is alive, or the file system has no locks
            fcntl.flock(self._alive, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(".snakemake/locks", ignore_errors=True)
        with suppress(OSError):
            fcntl.flock(self._alive, fcntl.LOCK_SH)
