"""Interprets the TimeControl tag: which speed it stands for, and whether it is in seconds or in minutes.

The PGN standard gives a time control in seconds, so "300+3" is five minutes plus three seconds a move. But
Lichess's broadcasts write "90+30" for 90 minutes plus 30 seconds a move.
"""

import re
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.corpus.pgn.lexer import LexedGames
from daydream.settings.corpus import Speed

# Lichess takes a game to last the base time plus 40 increments. Each speed is under its limit, in seconds.
_INCREMENTS_PER_GAME = 40
_SPEED_LIMITS: dict[Speed, int] = {"ultrabullet": 30, "bullet": 180, "blitz": 480, "rapid": 1500}
_SECONDS_PER_DAY = 86_400
# A table may name a game's speed in place of its clock. "-" is PGN's mark for a game without a clock.
_SPEED_BY_NAME: dict[str, Speed] = {
    **{name: name for name in get_args(Speed)},
    "daily": "correspondence",
    "-": "correspondence",
}

# This matches the first period of a standard time control, such as "180", "300+3" or "40/7200:3600".
_IN_SECONDS = re.compile(r"(?:(?P<moves>\d{1,9})/)?(?P<base>\d{1,9})(?:\+(?P<increment>\d{1,9}))?(?:$|[:.])")
# This matches one that names its unit, such as "90 min + 30 sec" or "5'".
_IN_MINUTES = re.compile(
    r"(?P<base>\d{1,4}) ?(?:['’]|m(?:in\w*)?\.?)(?: ?\+ ?(?P<increment>\d{1,4})|$)", re.IGNORECASE
)
# This matches one whose base time is small enough to be in either unit, such as "90+30".
_IN_EITHER_UNIT = r"^(?P<base>[1-9]\d{0,2})(?:\+(?P<increment>\d{1,3}))?$"
_MAX_BASE_MINUTES = 240
_MAX_USUAL_BASE_MINUTES = 120
_CLOCK_COMMENT = re.compile(rb"\[%clk\s+(\d{1,2}):(\d\d):(\d\d)")


def speed_of_time_control(time_control: str) -> Speed | None:
    """Return Lichess's name for the speed of a time control, or None if the text is no time control."""
    if time_control.lower() in _SPEED_BY_NAME:
        return _SPEED_BY_NAME[time_control.lower()]
    if match := _IN_MINUTES.match(time_control):
        base_seconds = 60 * int(match["base"])
    elif match := _IN_SECONDS.match(time_control):
        base_seconds = int(match["base"])
        if match["moves"] == "1" and base_seconds >= _SECONDS_PER_DAY:
            return "correspondence"
    else:
        return None
    duration = base_seconds + _INCREMENTS_PER_GAME * int(match["increment"] or 0)
    for name, limit in _SPEED_LIMITS.items():
        if duration < limit:
            return name
    return "classical"


def convert_minutes_to_seconds(time_controls: pa.Array, text: bytes, lexed: LexedGames) -> pa.Array:
    """Return the games' time controls, rewritten in seconds where the first clock comment shows minutes."""
    if b"[%clk" not in text:
        return time_controls
    is_in_doubt = pc.match_substring_regex(time_controls, _IN_EITHER_UNIT).fill_null(False)
    values = time_controls.to_pylist()
    game_bounds = [*lexed.starts.tolist(), lexed.stop]
    for row in np.flatnonzero(is_in_doubt.to_numpy(zero_copy_only=False)).tolist():
        base, plus, increment = values[row].partition("+")
        if int(base) > _MAX_BASE_MINUTES:
            continue
        clock = _CLOCK_COMMENT.search(text, game_bounds[row], game_bounds[row + 1])
        if not clock:
            continue
        hours, minutes, seconds = map(int, clock.groups())
        # No clock that was set in seconds can show more than this so early in the game.
        max_reading = 10 * int(base) + 2 * int(increment or 0)
        if 3600 * hours + 60 * minutes + seconds > max_reading:
            values[row] = f"{60 * int(base)}{plus}{increment}"
    return pa.array(values, pa.string())


def may_be_minutes(time_control: str | None) -> bool:
    """Return whether a time control is more usual in minutes than in seconds, as "90+30" and "3+2" are."""
    match = re.match(_IN_EITHER_UNIT, time_control or "")
    if not match:
        return False
    base = int(match["base"])
    increment = int(match["increment"] or 0)
    # Few games have an increment that is a quarter of their base time.
    return base <= _MAX_USUAL_BASE_MINUTES and 4 * increment >= base
