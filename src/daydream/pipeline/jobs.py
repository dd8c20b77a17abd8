"""One job of the workflow, in a process of its own: `python -m daydream.pipeline.jobs JSON ...`."""

import argparse
import fcntl
import json
import logging
import os
import signal
import sys
import threading
from pathlib import Path

from daydream._errors import DaydreamError, describe
from daydream._startup import collect_less
from daydream.pipeline.job import Job
from daydream.pipeline.stages import STAGES
from daydream.settings import EngineSettings

log = logging.getLogger("daydream")
SCHEDULER = "DAYDREAM_SCHEDULER_LOCK"  # a file that Snakemake keeps locked for as long as it lives
FAILED = "Error: "


def _follow(lock: Path) -> None:
    """A job that outlived a killed Snakemake would race with the next run for its files."""
    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_SH)
    os._exit(1)


def main() -> None:
    collect_less()
    parser = argparse.ArgumentParser()
    parser.add_argument("job", type=json.loads)
    parser.add_argument("--input", nargs="*", type=Path, default=[])
    parser.add_argument("--output", nargs="+", type=Path)
    parser.add_argument("--log", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    if SCHEDULER in os.environ:
        threading.Thread(target=_follow, args=(Path(os.environ[SCHEDULER]),), daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logging.raiseExceptions = False  # a full disk is reported once, below
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    engine = EngineSettings(
        path=args.job.get("engine"), timeout=float(os.environ.get("DAYDREAM_ENGINE_TIMEOUT", 60))
    )
    try:
        log.addHandler(logging.FileHandler(args.log, encoding="utf-8"))
        stage = args.job["stage"]
        STAGES[stage].run(Job(stage, args.job, args.input, args.output, args.threads, engine))
    except (DaydreamError, OSError) as error:
        log.error("%s%s", FAILED, describe(error) if isinstance(error, OSError) else error)
        sys.exit(1)
    except KeyboardInterrupt:
        log.error("Interrupted. The same command goes on from what is finished.")
        sys.exit(130)
    except Exception:
        log.exception("The %s stage failed.", args.job["stage"])
        sys.exit(1)


if __name__ == "__main__":
    main()
