"""A fitted calibration: the mappings from Elo to the model's parameters, and what they hold for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from daydream.rating.analysis.schema import Method
from daydream.rating.calibration.scale import Scale
from daydream.rating.model import Parameters, log_errors
from daydream.rating.turns import Turns
from daydream.settings import LossSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import read_json, write_json

SHIPPED = Path(__file__).with_name("calibration.json")
_NEAREST = {"ultrabullet": "bullet", "correspondence": "classical"}


@dataclass(frozen=True, eq=False)
class Calibration:
    """A *level* is a quality of play, named by the rating of those who show it at the anchor speed."""

    method: Method
    pool: dict[str, Any]  # the games that it was fitted on
    loss: LossSettings
    rated: list[int]  # the range of ratings that it covers
    anchor: str
    speeds: dict[str, float]  # level less rating, at each time control
    mappings: dict[str, list[float]]  # "level", then each parameter and "mean_loss" at those levels
    line: list[float]  # level = line[0] + line[1] · ln(average error on the reference positions)
    multipliers: dict[str, dict[str, float]]  # of σ, by weights and test
    corrections: dict[str, dict[str, float]]  # of the projections, likewise
    reference: Turns
    # From moves to a rating: by their "values", and by their "kinds" too. A file with none rates by `line`.
    scales: dict[str, Scale] = field(default_factory=dict)

    def at(self, name: str, level: float) -> float:
        return float(np.interp(level, self.mappings["level"], self.mappings[name]))

    def player(self, level: float) -> Parameters:
        """The central player of a level. Past the ends of the mappings, that of the nearer end."""
        return Parameters(*(self.at(name, level) for name in Parameters._fields))

    def speed(self, name: str) -> str:
        """The calibrated time control that stands for this one."""
        return (
            next((known for known in (name, _NEAREST.get(name)) if known in self.speeds), None) or self.anchor
        )

    def offset(self, moves: Mapping[str, int]) -> float:
        """Level less rating, for so many moves at each time control."""
        return sum(self.speeds[self.speed(name)] * count for name, count in moves.items()) / sum(
            moves.values()
        )

    @cached_property
    def reference_errors(self) -> np.ndarray:
        return log_errors(self.reference)

    def write(self, path: Path) -> None:
        centipawns = np.split(np.rint(100 * self.reference.values).astype(int), self.reference.starts[1:])
        content = {
            **self.method._asdict(),
            "pool": self.pool,
            "loss": self.loss.model_dump(),
            **{
                name: getattr(self, name)
                for name in ("rated", "anchor", "speeds", "line", "multipliers", "corrections")
            },
            "mappings": self.mappings,
            "scales": {name: scale._asdict() for name, scale in self.scales.items()},
            "reference": [" ".join(map(str, position.flat)) for position in centipawns],
        }
        write_json(path, content)

    @classmethod
    def read(cls, path: Path = SHIPPED) -> "Calibration":
        content = read_json(path)
        try:
            method = Method(content.pop("engine"), content.pop("depth"))
            tables = [
                np.array(text.split(), int).reshape(-1, method.depth) for text in content.pop("reference")
            ]
            zeros = np.zeros(len(tables), int)
            reference = Turns(np.vstack(tables) / 100, np.array(list(map(len, tables))), zeros, zeros, zeros)
            scales = {name: Scale(**stored) for name, stored in content.pop("scales", {}).items()}
            loss = LossSettings(**content.pop("loss"))
            calibration = cls(method, loss=loss, reference=reference, scales=scales, **content)
            calibration.player(0)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise DaydreamError(
                f"{path} is not a calibration. Give a file like results/calibration/calibration.json."
            ) from None
        return calibration
