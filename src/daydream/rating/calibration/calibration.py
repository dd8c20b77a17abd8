"""A fitted calibration, which links Elo ratings to the parameters of the model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from daydream.rating.analysis.schema import AnalysisMethod
from daydream.rating.calibration.scale import Scale
from daydream.rating.model import Parameters, log_errors
from daydream.rating.turns import Turns
from daydream.results.calibration import CalibrationFile, CalibrationPool, StoredScale
from daydream.settings import LossSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import read_json

SHIPPED_CALIBRATION = Path(__file__).with_name("calibration.json")
_NEAREST_SPEED = {"ultrabullet": "bullet", "correspondence": "classical"}


@dataclass(frozen=True, eq=False)
class Calibration:
    """A calibration that is ready for use. `CalibrationFile` documents its fields, and defines a *level*."""

    method: AnalysisMethod
    pool: CalibrationPool
    loss: LossSettings
    rating_range: tuple[int, int]
    anchor: str
    speeds: dict[str, float]
    mappings: dict[str, list[float]]
    line: tuple[float, float]
    reference: Turns
    multipliers: dict[str, dict[str, float]] = field(default_factory=dict)
    corrections: dict[str, dict[str, float]] = field(default_factory=dict)
    scales: dict[str, Scale] = field(default_factory=dict)

    @property
    def middle_level(self) -> float:
        return float(np.mean(self.rating_range))

    @cached_property
    def reference_errors(self) -> np.ndarray:
        return log_errors(self.reference)

    def mapped(self, name: str, level: float) -> float:
        """Return a mapping's value at a level. Past the mapping's ends, it is that of the nearer end."""
        return float(np.interp(level, self.mappings["level"], self.mappings[name]))

    def player(self, level: float) -> Parameters:
        """Return the typical player of a level."""
        return Parameters(*(self.mapped(name, level) for name in Parameters._fields))

    def calibrated_speed(self, name: str) -> str:
        """Return the time control of the calibration that stands in for this one."""
        for candidate in (name, _NEAREST_SPEED.get(name, "")):
            if candidate in self.speeds:
                return candidate
        return self.anchor

    def level_offset(self, moves_by_speed: Mapping[str, int]) -> float:
        """Return a player's level less their rating, for so many moves at each time control."""
        total = sum(
            self.speeds[self.calibrated_speed(name)] * count for name, count in moves_by_speed.items()
        )
        return total / sum(moves_by_speed.values())

    def write(self, path: Path) -> None:
        centipawns = np.rint(100 * self.reference.values).astype(int)
        positions = np.split(centipawns, self.reference.starts[1:])
        CalibrationFile(
            engine=self.method.engine,
            depth=self.method.depth,
            pool=self.pool,
            loss=self.loss.model_dump(),
            rated=self.rating_range,
            anchor=self.anchor,
            speeds=self.speeds,
            line=self.line,
            multipliers=self.multipliers,
            corrections=self.corrections,
            mappings=self.mappings,
            scales={name: StoredScale(**scale._asdict()) for name, scale in self.scales.items()},
            reference=[" ".join(map(str, position.flat)) for position in positions],
        ).write(path)

    @classmethod
    def read(cls, path: Path = SHIPPED_CALIBRATION) -> "Calibration":
        content = read_json(path)
        try:
            stored = CalibrationFile.model_validate(content)
            calibration = cls(
                method=AnalysisMethod(stored.engine, stored.depth),
                pool=stored.pool,
                loss=LossSettings(**stored.loss),
                rating_range=stored.rated,
                anchor=stored.anchor,
                speeds=stored.speeds,
                mappings=stored.mappings,
                line=stored.line,
                reference=_reference_turns(stored),
                multipliers=stored.multipliers,
                corrections=stored.corrections,
                scales={name: Scale(**dict(scale)) for name, scale in (stored.scales or {}).items()},
            )
            calibration.player(0)  # This fails if a mapping is missing.
        except (KeyError, ValueError):
            raise DaydreamError(
                f"{path} is not a calibration. Give a file like results/calibration/calibration.json."
            ) from None
        return calibration


def _reference_turns(stored: CalibrationFile) -> Turns:
    """The file holds only the values of the reference positions. No move was played in them."""
    positions = [np.array(text.split(), int).reshape(-1, stored.depth) for text in stored.reference]
    zeros = np.zeros(len(positions), int)
    counts = np.array([len(position) for position in positions])
    return Turns(np.vstack(positions) / 100, counts, played=zeros, game=zeros, ply=zeros)
