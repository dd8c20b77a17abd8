"""Finding damaged files in the cache of compiled kernels. Numba would fail on one in every later run."""

import io
import json
import math
import pickletools
import zlib
from contextlib import suppress
from pathlib import Path

from daydream.util.files import write_text

_CHECKSUMS = "checksums.json"


def discard_damaged(folder: Path, compiling_since: float = math.inf) -> None:
    """Delete each damaged file, so that Numba compiles its kernel again.

    A file that was written after `compiling_since` is Numba's own, even if it has an earlier one's length.
    """
    known: dict[str, list[int]] = {}
    with suppress(OSError, ValueError, TypeError):
        known = dict(json.loads((folder / _CHECKSUMS).read_bytes()))
    sound = {}
    for path in folder.glob("*/*.nb[ic]"):
        name = f"{path.parent.name}/{path.name}"
        with suppress(OSError):  # Another process may be replacing it, or the cache may be read-only.
            content = path.read_bytes()
            stamp = [len(content), zlib.crc32(content)]
            earlier_stamp = known.get(name) if path.stat().st_mtime < compiling_since else None
            if stamp == earlier_stamp or _is_new_and_whole(content, earlier_stamp):
                sound[name] = stamp
            else:
                path.unlink()
    if sound != known:
        with suppress(OSError):
            write_text(folder / _CHECKSUMS, json.dumps(sound))


def _is_new_and_whole(content: bytes, earlier_stamp: list[int] | None) -> bool:
    """Tell whether a file that has no matching checksum is a new and complete one of Numba's.

    A file that has changed and kept its length is taken for damaged. At worst it is compiled once more.
    """
    if not content or (earlier_stamp and earlier_stamp[0] == len(content)):
        return False
    stream = io.BytesIO(content)
    try:
        while stream.tell() < len(content):  # A file is one pickle or two. They are parsed, and not run.
            for _ in pickletools.genops(stream):
                pass
    except (ValueError, OverflowError, MemoryError):
        return False
    return True
