"""Converts between ratings and levels, and between levels and errors.

A *level* is a quality of play. It is named by the rating of those who show it at the *anchor* time control.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

PIVOT_RATING = 1600
WHOLE_GAME = "all"  # This names the error curve of all phases together.
_NEAREST_SPEED = {"ultrabullet": "bullet", "correspondence": "classical"}
_Z_95 = 1.96
_INTERVAL_ROUNDS = 8

MovesBySpeed = Mapping[str, int]


class SpeedLines(NamedTuple):
    """For each time control, the level as a straight line in the rating.

    Time helps a strong player more than a weak one, so the lines differ in slope as well as in height.
    """

    anchor: str
    offsets: dict[str, float]  # The level less the rating, at `PIVOT_RATING`.
    slopes: dict[str, float]  # A time control that has none has a slope of 1.

    def stand_in(self, speed: str) -> str:
        """Return the calibrated time control that stands in for this one."""
        for candidate in (speed, _NEAREST_SPEED.get(speed, "")):
            if candidate in self.offsets:
                return candidate
        return self.anchor

    def level(self, rating: float, moves: MovesBySpeed) -> float:
        """Return the level of a player of this rating, over so many moves at each time control."""
        offset, slope = self._mean_line(moves)
        return PIVOT_RATING + offset + slope * (rating - PIVOT_RATING)

    def rating(self, level: float, moves: MovesBySpeed) -> float:
        """Return the rating of a player of this level. It is the inverse of `level`."""
        offset, slope = self._mean_line(moves)
        return PIVOT_RATING + (level - PIVOT_RATING - offset) / slope

    def levels(self, ratings: np.ndarray, speeds: np.ndarray) -> np.ndarray:
        """Return the level for each pair of a rating and a time control."""
        names, index = np.unique(speeds, return_inverse=True)
        offsets, slopes = np.array([self._mean_line({name: 1}) for name in names.tolist()])[index].T
        return PIVOT_RATING + offsets + slopes * (ratings - PIVOT_RATING)

    def _mean_line(self, moves: MovesBySpeed) -> tuple[float, float]:
        lines = [(self.offsets[name], self.slopes.get(name, 1)) for name in map(self.stand_in, moves)]
        offset, slope = np.average(lines, axis=0, weights=list(moves.values())).tolist()
        return offset, slope


class ErrorCurve(NamedTuple):
    """How the average error falls as the level rises. `StoredErrorCurve` documents its fields."""

    levels: list[float]
    log_errors: list[float]
    move_deviations: list[float]
    curve_deviation: float

    def level(self, log_error: float) -> float:
        """Return the level whose players have this logarithm of the average error."""
        return read_off(-log_error, [-value for value in self.log_errors], self.levels)

    def interval(self, log_error: float, moves: int) -> tuple[float, float]:
        """Return the 95% interval of the level, for a sample of so many moves that has this error."""

        def end(sign: int) -> float:
            # The scatter depends on the level that is sought, but so little that a few rounds settle it.
            level = self.level(log_error)
            for _ in range(_INTERVAL_ROUNDS):
                move_deviation = np.interp(level, self.levels, self.move_deviations)
                deviation = float(np.hypot(move_deviation / np.sqrt(moves), self.curve_deviation))
                level = self.level(log_error + sign * _Z_95 * deviation)
            return level

        return end(+1), end(-1)


def read_off(x: float, xs: list[float], ys: list[float]) -> float:
    """Interpolate a rising curve. It may level off, so past its ends it goes on at its mean slope."""
    clamped = min(max(x, xs[0]), xs[-1])
    mean_slope = (ys[-1] - ys[0]) / (xs[-1] - xs[0])
    return float(np.interp(clamped, xs, ys)) + mean_slope * (x - clamped)
