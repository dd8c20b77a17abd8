"""One job, in a process of its own. It calls a stage's function and records what made the result.

Snakemake may start a job whose result is up to date, for example because a copy changed the files' times.
Such a job ends at once.
"""

import argparse
import json
import logging
import os
import platform
import signal
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

from daydream.pipeline import kept
from daydream.pipeline.call import Call
from daydream.pipeline.terminal import job_messages
from daydream.results.provenance import Provenance, content_hash
from daydream.util.errors import DaydreamError, describe
from daydream.util.locks import hold
from daydream.util.machine import tune_gc, usable_cpus

log = logging.getLogger("daydream")

# The build passes these to its jobs as environment variables.
BUILD = "DAYDREAM_BUILD"  # the name of the build
FORCED = "DAYDREAM_FORCED"  # a JSON list of the rules and files that must be made again, or "*" for all
PARENT_LOCK = "DAYDREAM_PARENT_LOCK"  # a file that Snakemake keeps locked for as long as it lives

ERROR_PREFIX = "Error: "
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def main() -> None:
    tune_gc()
    parser = argparse.ArgumentParser()
    parser.add_argument("rule")
    parser.add_argument("--log", type=Path)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--keep-model-of", type=Path, help="Only set this tier's model aside.")
    args = parser.parse_args()
    if PARENT_LOCK in os.environ:
        threading.Thread(target=_end_with_snakemake, daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        job_messages.report_to(args.log)
        # The terminal takes an empty log for a job that never started.
        log.debug("%s started on %s.", args.rule, platform.node())
        if args.keep_model_of:
            kept.set_model_aside(args.keep_model_of)
        else:
            _attempt(Call.from_json(sys.stdin.read()), args.rule, args.threads)
    except (DaydreamError, OSError) as error:
        log.error("%s%s", ERROR_PREFIX, describe(error))
        sys.exit(1)
    except KeyboardInterrupt:
        log.error("Interrupted. The same command goes on from what is finished.")
        sys.exit(130)
    except Exception as error:
        log.exception("%s failed.", args.rule)
        log.error("%s%s raised %r. The traceback is in %s.", ERROR_PREFIX, args.rule, error, args.log)
        sys.exit(1)


def _end_with_snakemake() -> None:
    """Exit when Snakemake does. A job that outlived it would race with the next build for its files."""
    hold(Path(os.environ[PARENT_LOCK]))
    os._exit(1)


def _attempt_file(call: Call) -> Path:
    """Return the file that a running job keeps locked.

    Until the job succeeds, it holds the name of the build, and then any error that a retry cannot mend.
    """
    return call.record_file.with_suffix(".attempt")


def is_unfinished(call: Call, build: str) -> bool:
    """Tell whether the build started this job, and the job did not succeed."""
    path = _attempt_file(call)
    return path.exists() and path.read_text().startswith(build)


def _attempt(call: Call, rule: str, threads: int) -> None:
    """Run the job, unless an earlier try in the same build ended in an error that a retry cannot mend."""
    from daydream.game.engine.uci import EngineFault

    build = os.environ.get(BUILD, "")
    with hold(_attempt_file(call)) as file:
        file.seek(0)
        earlier_build, _, earlier_error = file.read().partition("\n")
        if build and earlier_build == build and earlier_error:
            raise DaydreamError(earlier_error)
        file.truncate(0)
        print(build, file=file, flush=True)
        try:
            _run(call, threads, _is_forced(call, rule))
        except DaydreamError as error:
            # At a job's time limit, SLURM may end the engine a moment before the job.
            if not isinstance(error, EngineFault):
                file.write(str(error))
            raise
        file.truncate(0)


def _is_forced(call: Call, rule: str) -> bool:
    forced = json.loads(os.environ.get(FORCED, "[]"))
    return not {"*", rule, *call.outputs.values()}.isdisjoint(forced)


def _run(call: Call, threads: int, forced: bool) -> None:
    """Do nothing if the result is up to date. Otherwise restore it from kept/, or else make it."""
    wanted = call.provenance()

    def is_wanted(record: Provenance) -> bool:
        return (
            not forced
            and record.code == wanted.code
            and record.settings == wanted.settings
            and record.inputs == wanted.inputs
            and record.outputs.keys() == call.results.keys()
        )

    record = call.recorded()
    if record and is_wanted(record) and kept.holds_outputs(call.folder, record):
        job_messages.report_no_work("already up to date")
        return
    names = list(call.results)
    if call.keep:
        kept.set_aside(call.folder, names)
        for entry in kept.entries(call.folder, names[0]):
            if is_wanted(entry.record) and entry.is_intact():
                kept.restore(entry)
                job_messages.report_no_work("restored from kept/")
                return
    _call_function(call, threads)
    outputs = {name: content_hash(path) for name, path in call.results.items()}
    record = replace(wanted, outputs=outputs, ended=time.time())
    record.attach(call.folder)
    if call.keep and names[0] in kept.MAIN_RESULTS:
        try:
            kept.keep(call.folder, record)
        except OSError as error:  # If the job failed here, Snakemake would delete the result itself.
            log.warning("No copy was kept: %s", describe(error))


def _call_function(call: Call, threads: int) -> None:
    # Snakemake hands out as many threads as --cores says, even where the machine has fewer CPUs.
    threads = min(threads, usable_cpus())
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, str(threads)))
    # Threads that spin while they wait make a job many times slower on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    function, arguments = call.bind(threads)
    summary = function(**arguments)
    if isinstance(summary, str):
        log.debug(summary)
