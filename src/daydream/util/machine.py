"""The CPUs and memory that this process may use, and the tuning of its garbage collector."""

import atexit
import gc
import os
from contextlib import suppress
from pathlib import Path


def usable_cpus() -> int:
    """Return the number of CPUs that this process may use, within its container's quota if it has one."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # Without a quota the file is missing, or says "max".
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cpus = min(cpus, max(1, quota // period))
    return cpus


def usable_memory() -> int:
    """Return the bytes of memory that this process may use, within its container's limit if it has one."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # Without a limit the file is missing, or says "max".
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return memory


def tune_gc() -> None:
    """Make the garbage collector run seldom, and skip its last pass at exit.

    Otherwise a quarter of the time to import torch or MLflow and exit goes on searching their objects for
    reference cycles.
    """
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
