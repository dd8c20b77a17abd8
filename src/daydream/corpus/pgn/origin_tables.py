"""A rule set laid out for tracing a move back from its target. `t` is its record from `game/tables.py`."""

from collections.abc import Iterator

import numpy as np

from daydream.game.movegen.tables import CODES, MOVES, SQUARES, Record

# Where a piece may come from, the difference of two squares on its way, and whether it moves or captures.
SOURCE = np.dtype([("origin", "i1"), ("step", "i1"), ("mode", "i1")])


def sources_of(t: Record) -> np.ndarray:
    """For a piece's code and a target, its sources on an empty board. A mode of 0 follows the last."""
    found: dict[tuple[int, int], list[tuple[int, int, int]]] = {}
    for code in range(2, 2 * t["kinds"] + 2):
        for direction, reach, mode in t["strides"][code, : t["stride_count"][code]].tolist():
            for origin, target, distance in _rays(t, direction, reach):
                found.setdefault((code, target), []).append((origin, (target - origin) // distance, mode))
    for side, forward in enumerate((int(t["files"]), -int(t["files"])) if t["pawn"] else ()):
        for origin in np.flatnonzero(t["double_step"][side]).tolist():
            if 0 <= (target := origin + 2 * forward) < t["squares"]:
                found.setdefault((2 * t["pawn"] + side, target), []).append((origin, forward, MOVES))
    sources = np.zeros((CODES, SQUARES, max(map(len, found.values()), default=0) + 1), SOURCE)
    for (code, target), own in found.items():
        if t["may_enter"][code, target]:
            sources[code, target, : len(own)] = own
    return sources


def lines_of(t: Record) -> np.ndarray:
    """For a king's square and another, a bit for each direction in which an attack may come by way of it."""
    lines = np.zeros((SQUARES, SQUARES), np.int64)
    for direction in range(t["directions"]):
        for square, king, _ in _rays(t, direction, t["army_reach"][:, direction].max()):
            lines[king, square] |= 1 << direction
    return lines


def _rays(t: Record, direction: int, reach: int) -> Iterator[tuple[int, int, int]]:
    """Each origin, each square that it reaches, and in how many steps."""
    step = t["step"][direction].tolist()
    for origin in range(t["squares"]):
        square, distance = step[origin], 1
        while square >= 0 and distance <= reach:
            yield origin, square, distance
            square, distance = step[square], distance + 1
