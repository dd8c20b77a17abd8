"""The settings for rating a dreamer's moves by Regan's model, and for calibrating that model on rated games.

Regan's model describes a player by two parameters, the sensitivity s and the consistency c.
"""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from daydream.settings.base import Seed, Settings
from daydream.util.paths import PACKAGE


def calibration_path(name: str | None = None) -> Path:
    """Return a calibration's file. None and "stockfish" name the two that are shipped."""
    if name and name != "stockfish":
        return Path(name).expanduser()
    return PACKAGE / "rating" / "calibration" / f"{name or 'calibration'}.json"


class RatingSettings(Settings):
    """How a tier's dreamer is rated."""

    positions: int = Field(default=1500, ge=1)
    """The number of positions in which the model is asked for a move to be rated. They are
    [eligible turns](../docs/rating.md#the-model) of the corpus's validation games."""
    calibration: str | None = None
    """The path of the `calibration.json` that turns the quality of moves into a rating. With null, the
    shipped one is used, and with `stockfish`, the one that is shipped for Stockfish."""
    seed: Seed = 1
    """The seed of the moves that the model samples."""


class LossSettings(Settings):
    """The weights of the four terms of the loss that is minimised to fit a player's s and c."""

    likelihood: float = Field(default=1, ge=0)
    """In the loss that fits a player's [parameters](../docs/rating.md#the-model), the weight of the deviance
    (−2 × the log-likelihood) of the moves that were played."""
    move_match: float = Field(default=5, ge=0)
    """In the loss that fits a player, the weight of the squared z-score of *move match*: how often the player
    chose the engine's first move."""
    equal_value: float = Field(default=5, ge=0)
    """In the loss that fits a player, the weight of the squared z-score of *equal value*: how often the
    player chose a move that the engine values as highly as its first."""
    scaled_difference: float = Field(default=10, ge=0)
    """In the loss that fits a player, the weight of the squared z-score of the *scaled difference*: how much
    value the player's moves gave up against the best, on average."""

    @model_validator(mode="after")
    def _check_fit_is_determined(self) -> Self:
        # Without the likelihood, it takes two independent statistics to settle two parameters.
        has_two_statistics = self.scaled_difference and (self.move_match or self.equal_value)
        if not self.likelihood and not has_two_statistics:
            raise ValueError(
                "these weights cannot settle both s and c. Weigh likelihood, or scaled_difference and a match"
            )
        return self


class CalibrationSettings(Settings):
    """How `daydream run calibration` fits the rating model to games between rated people."""

    source: list[str] = Field(default=[])
    """The games to calibrate on, which must be of standard chess between rated people. Give a file, a folder
    of files, or a list of either."""
    pool: str = "Lichess ratings"
    """The name of the rating system that the games' ratings belong to. It is shown wherever a rating from
    this calibration is."""
    analyst: Literal["fairy-stockfish", "stockfish"] = "fairy-stockfish"
    """The engine that [analyses](../docs/rating.md#the-analysis) the games. Fairy-Stockfish comes with
    Daydream, and [Stockfish](../docs/rating.md#with-stockfish) must be installed."""
    depth: int = Field(default=2, ge=1)
    """The depth to which every legal move is searched."""
    nodes: int = Field(default=4000, ge=100)
    """The number of nodes in the search for each position's best move. A doubtful move is searched again on
    up to 7.5 times as many."""
    games: int = Field(default=50, ge=1)
    """The number of games to sample for each time control and each 200-point band of ratings."""
    held_out: float = Field(default=0.5, gt=0, lt=1)
    """The share of the sampled games that is left out of the fit, and used to validate it. Players are held
    out whole, so no player has games on both sides."""
    shards: int = Field(default=12, ge=1)
    """The number of jobs that share the engine's analysis. The result is the same for any value."""
    gradient: float = Field(default=-0.2, ge=-1, le=1)
    """The slope `v` of the weights that the [rating model](../docs/rating.md#the-model) gives to a move's
    values at each search depth. Below 0, the shallowest depths weigh most."""
    seed: Seed = 1
    """The seed for sampling the games, for choosing the reference positions, and for resampling."""
    loss: LossSettings = LossSettings()

    @field_validator("source", mode="before")
    @classmethod
    def _list_single_path(cls, source: Any) -> Any:
        """Accept one path, or null, in place of a list."""
        if source in (None, "null"):
            return []
        return [source] if isinstance(source, str) else source
