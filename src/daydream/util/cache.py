"""A cache on disk for small values that are slow to compute. It lies in the user's cache folder."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from daydream.util.paths import cache_folder


def disk_cache(key: str, compute: Callable[[], Any]) -> Any:
    """Return the value that is cached under `key`, or else call `compute` and cache what it returns.

    `key` must be a hash of everything that the value depends on, and the value must be JSON-like. A cache
    that cannot be read or written is ignored.
    """
    path = cache_folder() / "memo" / key
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    value = compute()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(value))
    return value
