"""For a build, and the short-lived processes that it starts."""

import atexit
import gc


def collect_less() -> None:
    """A quarter of the time to import torch or MLflow and exit goes on searching their objects for cycles."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
