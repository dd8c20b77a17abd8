"""One job, in a process of its own: it calls a stage's function, and records what made the result."""

import argparse
import logging
import os
import signal
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

from daydream._errors import DaydreamError, describe
from daydream._locks import hold
from daydream._provenance import Provenance, content_hash, source_of
from daydream._startup import collect_less
from daydream.workflow import feeds, kept
from daydream.workflow.calls import Call
from daydream.workflow.claims import working_in
from daydream.workflow.staleness import difference

log = logging.getLogger("daydream")
PULSE = "DAYDREAM_PULSE"  # a file that the Snakemake which started us keeps locked for as long as it lives
FORCED = "DAYDREAM_FORCED"
FAILED = "Error: "


def main() -> None:
    collect_less()
    parser = argparse.ArgumentParser()
    parser.add_argument("stage")
    parser.add_argument("--keep", action="store_true")
    parser.add_argument("--log", type=Path)
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    if PULSE in os.environ:
        threading.Thread(target=_end_with_snakemake, daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        feeds.report_to(args.log)
        call = Call.parse(args.stage, sys.stdin.read(), args.keep)
        with working_in(call.place):
            run(call, args.threads)
    except (DaydreamError, OSError) as error:
        log.error("%s%s", FAILED, describe(error))
        sys.exit(1)
    except KeyboardInterrupt:
        log.error("Interrupted. The same command goes on from what is finished.")
        sys.exit(130)
    except Exception as error:
        log.exception("%s failed.", args.stage)
        log.error("%s%s raised %r. The traceback is in %s.", FAILED, args.stage, error, args.log)
        sys.exit(1)


def _end_with_snakemake() -> None:
    """A job that outlived a killed Snakemake would race with the next build for its files."""
    hold(Path(os.environ[PULSE]), shared=True)
    os._exit(1)


def run(call: Call, threads: int) -> None:
    inputs = {name: [source_of(Path(path)) for path in paths] for name, paths in call.inputs.items()}
    wanted = Provenance(call.stage, call.code, call.settings, inputs, {})
    # An earlier stage may have run again only to write the same bytes.
    candidates = kept.entries(call.folder) if call.keep and FORCED not in os.environ else []
    if same := next((each for each in candidates if not difference(each.made, wanted) and each.whole), None):
        kept.restore(same)
        log.info("%s is back as it was kept.", ", ".join(call.outputs.values()))
    else:
        function, arguments = call.bind(threads)
        if (said := function(**arguments)) and isinstance(said, str):
            log.debug(said)
    outputs = {name: content_hash(path) for name, path in call.results.items()}
    made = replace(wanted, outputs=outputs, ended=same.made.ended if same else time.time())
    made.attach(call.folder)
    if call.keep:
        try:
            kept.keep(call.folder, made)
        except OSError as error:  # a failure would cost the result itself
            log.warning("No copy was kept: %s", describe(error))
