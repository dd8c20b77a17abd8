"""Cancels the SLURM jobs of a build that was killed, so that none writes beside the next build."""

import shutil
import subprocess
import sys
import time
from functools import cache
from pathlib import Path


@cache
def cancel_on_exit(name: str) -> "subprocess.Popen[bytes]":
    """Start a process that cancels the build's jobs when this one ends, which closes that process's input."""
    return subprocess.Popen(
        [sys.executable, "-m", __name__, name],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def cancel_orphans(name: str, results_entry: Path) -> None:
    """Cancel the jobs of a build that went down with its login node, and wait until they are gone."""
    if _queued(name):
        print(f"Cancelling the SLURM jobs that an earlier build left in {results_entry}.", file=sys.stderr)
        _cancel(name)
        while _queued(name):
            time.sleep(1)


def _cancel(name: str) -> None:
    if jobs := _queued(name):
        subprocess.run(["scancel", *jobs], check=False)


def _queued(name: str) -> list[str]:
    """Return the ids of the queued and running jobs whose names begin with the build's."""
    if not shutil.which("squeue"):
        return []
    listing = subprocess.run(["squeue", "--noheader", "--format=%i %j"], capture_output=True, text=True)
    jobs = (line.partition(" ") for line in listing.stdout.splitlines())
    return [job_id for job_id, _, job_name in jobs if job_name.startswith(name)]


if __name__ == "__main__":
    sys.stdin.read()
    _cancel(sys.argv[1])
