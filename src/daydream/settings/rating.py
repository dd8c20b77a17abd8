"""The rating lab."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from daydream.settings.base import Seed, Settings


class RatingSettings(Settings):
    positions: int = Field(default=1500, ge=1)
    """Eligible positions of unseen corpus games in which the dreamer is asked for a move."""
    calibration: str | None = None
    """A `calibration.json` to rate by. Null uses the shipped one."""
    seed: Seed = 1
    """Seeds the dreamer's moves."""


class LossSettings(Settings):
    likelihood: float = Field(default=1, ge=0)
    """Weight of the deviance of the moves played, in the fit of s and c."""
    move_match: float = Field(default=5, ge=0)
    """Weight of the squared z-score of move match."""
    equal_value: float = Field(default=5, ge=0)
    """Weight of the squared z-score of equal value."""
    scaled_difference: float = Field(default=10, ge=0)
    """Weight of the squared z-score of the scaled difference."""

    @model_validator(mode="after")
    def _determined(self) -> Self:
        if not self.likelihood and not (self.scaled_difference and (self.move_match or self.equal_value)):
            raise ValueError(
                "these weights cannot settle both s and c. Weigh likelihood, or scaled_difference and a match"
            )
        return self


class CalibrationSettings(Settings):
    source: list[str] = []  # noqa: RUF012 (pydantic copies it)
    """Rated games of chess to calibrate on: a file, a folder of files, or a list of them."""
    pool: str = "Lichess ratings"
    """What to call those games' ratings, wherever the calibration is quoted."""
    depth: int = Field(default=4, ge=1)
    """The engine's search depth."""
    games: int = Field(default=50, ge=1)
    """Games for each time control and 200-point band. Below 1200, half as many again are held out."""
    held_out: float = Field(default=0.5, gt=0, lt=1)
    """The share of those games that is left out of the fit, to validate it."""
    shards: int = Field(default=12, ge=1)
    """Jobs that share the analysis. The result does not depend on it."""
    gradient: float = Field(default=-0.2, ge=-1, le=1)
    """The slope v of the depth weights in the swing. Below 0, the lowest depths weigh most."""
    seed: Seed = 1
    """Seeds the choice of games, the reference positions and the resampling."""
    loss: LossSettings = LossSettings()

    @field_validator("source", mode="before")
    @classmethod
    def _one_path(cls, value: Any) -> Any:
        return [] if value in (None, "null") else [value] if isinstance(value, str) else value
