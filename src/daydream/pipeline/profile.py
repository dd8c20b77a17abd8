"""Values that the Snakemake profiles in workflow/profiles/ work out when a command starts."""

import os
import uuid

from daydream.pipeline.request import was_given
from daydream.util.machine import usable_cpus

# The names of a build's SLURM jobs begin with this, so that they can be found and cancelled.
BUILD_NAME = f"daydream-{uuid.uuid4().hex[:12]}"


def default_cores() -> int | None:
    """Return the machine's CPUs, unless the user has said how many jobs to run, or where.

    A fixed default would overrule -j, and would cap the threads of a cluster's jobs at the login node's CPUs.
    """
    if was_given("-j", "--jobs", "-e", "--executor", "--profile") or "SNAKEMAKE_PROFILE" in os.environ:
        return None
    return usable_cpus()
