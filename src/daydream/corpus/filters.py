"""Which usable games a filter turns away."""

import re
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daydream.settings.corpus import FilterSettings, Speed

UNRATED, NO_CLOCK = "no ratings", "no time control"
# What each reason counts, and the settings behind it.
SETTINGS = {
    UNRATED: ("min_elo", "max_elo"),
    "rated too low": ("min_elo",),
    "rated too high": ("max_elo",),
    "too short": ("min_plies",),
    "abandoned": ("abandoned",),
    "bot": ("bots",),
    NO_CLOCK: ("speeds",),
    "another speed": ("speeds",),
}
_SPEEDS: dict[Speed, int] = {"ultrabullet": 30, "bullet": 180, "blitz": 480, "rapid": 1500}
# A table may give a game's speed in place of its clock.
_NAMED: dict[str, Speed] = {name: name for name in get_args(Speed)} | {"daily": "correspondence"}
_DAY = 86_400


def speed(time_control: str) -> Speed | None:
    """Lichess's name for a TimeControl tag. It counts the clock and 40 increments."""
    if time_control == "-":
        return "correspondence"
    if time_control.lower() in _NAMED:
        return _NAMED[time_control.lower()]
    if minutes := re.match(r"(\d{1,4}) ?(?:['’]|m(?:in\w*)?\.?)(?: ?\+ ?(\d{1,4})|$)", time_control, re.I):
        return speed(f"{60 * int(minutes[1])}+{minutes[2] or 0}")  # It is written as "90 min + 30 sec".
    match = re.match(r"(?:(\d{1,9})/)?(\d{1,9})(?:\+(\d{1,9}))?(?:$|[:.])", time_control)
    if not match:
        return None
    if match[1] == "1" and int(match[2]) >= _DAY:
        return "correspondence"
    seconds = int(match[2]) + 40 * int(match[3] or 0)
    return next((name for name, limit in _SPEEDS.items() if seconds < limit), "classical")


def rejections(games: pa.Table, bots: np.ndarray, settings: FilterSettings) -> np.ndarray:
    """The first of SETTINGS's reasons that each game meets, or "" if it passes."""
    elos = np.stack([games[name].fill_null(-1).to_numpy() for name in ("white_elo", "black_elo")])
    fails = {"too short": pc.list_value_length(games["moves"]).to_numpy() < settings.min_plies}
    if settings.min_elo is not None:
        fails |= {UNRATED: elos.min(0) < 0, "rated too low": elos.min(0) < settings.min_elo}
    if settings.max_elo is not None:
        fails |= {UNRATED: elos.min(0) < 0, "rated too high": elos.max(0) > settings.max_elo}
    if not settings.abandoned:
        abandoned = pc.match_substring(games["termination"], "abandon", ignore_case=True)
        fails["abandoned"] = abandoned.fill_null(False).to_numpy()
    if not settings.bots:
        fails["bot"] = bots
    if settings.speeds is not None:
        clocks = games["time_control"].fill_null("").combine_chunks().dictionary_encode()
        speeds, rows = [speed(clock) for clock in clocks.dictionary.to_pylist()], clocks.indices.to_numpy()
        fails[NO_CLOCK] = np.array([name is None for name in speeds])[rows]
        fails["another speed"] = np.array([name not in settings.speeds for name in speeds])[rows]
    reasons = np.full(len(games), "", object)
    for reason in reversed(SETTINGS):
        if reason in fails:
            reasons[fails[reason]] = reason
    return reasons
