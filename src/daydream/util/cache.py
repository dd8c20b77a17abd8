"""Small answers that are slow to work out, remembered in the user's cache folder."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from daydream.util.paths import cache_folder


def disk_cache(key: str, work_out: Callable[[], Any]) -> Any:
    """`key` is a hash of all that the answer depends on. The answer is JSON-like."""
    path = cache_folder() / "memo" / key
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    answer = work_out()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(answer))
    return answer
