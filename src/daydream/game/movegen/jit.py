"""Numba compilation with a cache that notices a change to the kernels that a kernel calls."""

import atexit
import hashlib
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba.extending
import numpy as np

from daydream.game.movegen.kernel_cache import discard_damaged
from daydream.util.paths import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Almost every kernel uses code or constants from these files, which Numba copies into the compiled kernel.
_SHARED_SOURCES = {
    Path(__file__).with_name(name) for name in ("generator.py", "moves.py", "piece_codes.py", "tables.py")
}
_FAST_MATH = {"reassoc", "contract", "nsz"}
_CACHE = cache_folder()


# This widens a stored integer to 64 bits, so that a kernel is compiled once and not once for each width.
wide: Callable[[Any], int] = np.int64  # type: ignore[assignment]


def boxed(record: Any) -> np.ndarray:
    """Return the array of one element that holds a record. Python passes it to a kernel far faster."""
    return record.base


def kernel(function: Function) -> Function:
    """Make a function a kernel, which is compiled on first use.

    It releases the GIL, so threads run it in parallel.

    A loop that sums floats must write to no array. One that does both is vectorised only if its arrays happen
    to lie far enough apart, and the order of its sum then changes from run to run.
    """
    return _compile(function, _nrt=True)


def bare_kernel(function: Function) -> Function:
    """Make a kernel of a function that creates no array, and so needs no costly reference counts."""
    return _compile(function, _nrt=False)


def _compile(function: Function, **options: bool) -> Function:
    # Numba checks only the file that defines a kernel, and would keep stale copies of what the kernel calls.
    # So the cache's folder is named by a hash of the files that it calls into.
    kernels = [value.py_func for value in function.__globals__.values() if numba.extending.is_jitted(value)]
    imported = {
        Path(other.__code__.co_filename) for other in kernels if other.__module__ != function.__module__
    }
    called_source = b"".join(path.read_bytes() for path in sorted(_SHARED_SOURCES | imported))
    users_own_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_checked_folder(hashlib.sha256(called_source).hexdigest()[:16]))
    try:
        return numba.njit(
            cache=True, nogil=True, error_model="numpy", fastmath=_FAST_MATH, no_cfunc_wrapper=True, **options
        )(function)
    finally:
        numba.config.CACHE_DIR = users_own_folder


@cache
def _checked_folder(name: str) -> Path:
    folder = _CACHE / name
    discard_damaged(folder)
    # This notes the checksums of what this process compiles.
    atexit.register(discard_damaged, folder, time.time())
    return folder
