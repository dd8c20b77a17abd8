"""What this process may use of the machine. A container's limits count."""

import atexit
import gc
import os
from contextlib import suppress
from pathlib import Path


def usable_cpus() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cpus = min(cpus, max(1, quota // period))
    return cpus


def usable_memory() -> int:
    """In bytes."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return memory


def tune_gc() -> None:
    """A quarter of the time to import torch or MLflow and exit goes on searching their objects for cycles."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
