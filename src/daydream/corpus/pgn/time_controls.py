"""Time controls that are given in minutes, where the PGN standard has seconds.

Lichess's broadcasts write "90+30" for 90 minutes and 30 seconds a move. The game's clock comments show it.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.corpus.pgn.lexer import Scan

_SHORT_CLOCK = r"^([1-9]\d{0,2})(?:\+(\d{1,3}))?$"
_READING = re.compile(rb"\[%clk\s+(\d{1,2}):(\d\d):(\d\d)")
_MOST_MINUTES = 240


def in_seconds(time_controls: pa.Array, text: bytes, found: Scan) -> pa.Array:
    """Each game's time control, in seconds if its first clock reading shows that it was in minutes."""
    if b"[%clk" not in text:
        return time_controls
    is_short = pc.match_substring_regex(time_controls, _SHORT_CLOCK).fill_null(False)
    values = time_controls.to_pylist()
    bounds = [*found.starts.tolist(), found.stop]
    for row in np.flatnonzero(is_short.to_numpy(zero_copy_only=False)).tolist():
        clock, plus, increment = values[row].partition("+")
        if int(clock) <= _MOST_MINUTES and (reading := _READING.search(text, bounds[row], bounds[row + 1])):
            hours, minutes, seconds = map(int, reading.groups())
            # No clock that was set in seconds can stand so high so early.
            if 3600 * hours + 60 * minutes + seconds > 10 * int(clock) + 2 * int(increment or 0):
                values[row] = f"{60 * int(clock)}{plus}{increment}"
    return pa.array(values, pa.string())


def may_be_minutes(time_control: str | None) -> bool:
    """Whether it is more usual as minutes than as seconds, like "90+30" or "3+2"."""
    match = re.match(_SHORT_CLOCK, time_control or "")
    return bool(match and int(match[1]) <= 120 and 4 * int(match[2] or 0) >= int(match[1]))
