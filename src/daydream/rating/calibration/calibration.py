"""A fitted calibration, which links Elo ratings to the parameters of the model."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from daydream.rating.analysis.schema import AnalysisMethod
from daydream.rating.calibration.levels import WHOLE_GAME, ErrorCurve, SpeedLines
from daydream.rating.model import Parameters
from daydream.rating.stored_scales.scale import Scale
from daydream.rating.turns import Turns
from daydream.results.calibration import CalibrationFile, CalibrationPool, StoredErrorCurve, StoredScale
from daydream.settings import LossSettings
from daydream.settings.rating import calibration_path
from daydream.util.errors import DaydreamError
from daydream.util.files import read_json

SHIPPED_CALIBRATION = calibration_path()
# A calibration of an earlier release has no mappings for these, and so takes their defaults.
_LATER_PARAMETERS = ("focus", "hidden", "trust", "scatter")


@dataclass(frozen=True, eq=False)
class Calibration:
    """A calibration that is ready for use. `CalibrationFile` documents its fields, and defines a *level*."""

    method: AnalysisMethod
    pool: CalibrationPool
    loss: LossSettings
    rating_range: tuple[int, int]
    speed_lines: SpeedLines
    mappings: dict[str, list[float]]
    reference: Turns
    curves: dict[str, ErrorCurve] = field(default_factory=dict)
    line: tuple[float, float] | None = None
    multipliers: dict[str, dict[str, float]] = field(default_factory=dict)
    corrections: dict[str, dict[str, float]] = field(default_factory=dict)
    scales: dict[str, Scale] = field(default_factory=dict)

    @property
    def middle_level(self) -> float:
        return float(np.mean(self.rating_range))

    def mapped(self, name: str, level: float) -> float:
        """Return a mapping's value at a level. Past the mapping's ends, it is that of the nearer end."""
        return float(np.interp(level, self.mappings["level"], self.mappings[name]))

    def player(self, level: float) -> Parameters:
        """Return the typical player of a level."""
        names = (
            name for name in Parameters._fields if name in self.mappings or name not in _LATER_PARAMETERS
        )
        return Parameters(**{name: self.mapped(name, level) for name in names})

    def write(self, path: Path) -> None:
        centipawns = np.rint(100 * self.reference.values).astype(int)
        positions = np.split(centipawns, self.reference.starts[1:])
        CalibrationFile(
            engine=self.method.engine,
            depth=self.method.depth,
            nodes=self.method.nodes,
            pool=self.pool,
            loss=self.loss.model_dump(),
            rated=self.rating_range,
            anchor=self.speed_lines.anchor,
            speeds=self.speed_lines.offsets,
            speed_slopes=self.speed_lines.slopes,
            curves={name: StoredErrorCurve(**curve._asdict()) for name, curve in self.curves.items()},
            line=self.line,
            multipliers=self.multipliers,
            corrections=self.corrections,
            mappings=self.mappings,
            scales={name: StoredScale(**scale._asdict()) for name, scale in self.scales.items()} or None,
            reference=[" ".join(map(str, position.flat)) for position in positions],
        ).write(path)

    @classmethod
    def read(cls, path: Path = SHIPPED_CALIBRATION) -> "Calibration":
        content = read_json(path)
        try:
            stored = CalibrationFile.model_validate(content)
            method = AnalysisMethod(stored.engine, stored.depth, stored.nodes)
            calibration = cls(
                method=method,
                pool=stored.pool,
                loss=LossSettings(**stored.loss),
                rating_range=stored.rated,
                speed_lines=SpeedLines(stored.anchor, stored.speeds, stored.speed_slopes or {}),
                curves={name: ErrorCurve(**dict(curve)) for name, curve in (stored.curves or {}).items()},
                mappings=stored.mappings,
                line=stored.line,
                reference=_reference_turns(stored, method),
                multipliers=stored.multipliers,
                corrections=stored.corrections,
                scales={name: Scale(**dict(scale)) for name, scale in (stored.scales or {}).items()},
            )
            calibration.player(0)  # This fails if a mapping is missing.
            if WHOLE_GAME not in calibration.curves and (calibration.curves or not calibration.line):
                raise KeyError(WHOLE_GAME)
        except (KeyError, ValueError):
            raise DaydreamError(
                f"{path} is not a calibration. Give a file like results/calibration/calibration.json."
            ) from None
        return calibration


def _reference_turns(stored: CalibrationFile, method: AnalysisMethod) -> Turns:
    """The file holds only the values of the reference positions. No move was played in them."""
    positions = [np.array(text.split(), int).reshape(-1, method.values_per_move) for text in stored.reference]
    zeros = np.zeros(len(positions), int)
    counts = np.array([len(position) for position in positions])
    return Turns(np.vstack(positions) / 100, counts, played=zeros, game=zeros, ply=zeros)
