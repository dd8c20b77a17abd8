"""How a trained model is played, judged and shown."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from daydream.settings.base import Seed, Settings
from daydream.util.limits import MAX_GAME_PLIES

Amount = Annotated[float, Field(ge=0, le=1)]


class HarnessSettings(Settings):
    games: int = Field(default=200, ge=1)
    """Games to play. The dreamer is White in the even ones."""
    temperature: float = Field(default=0.9, ge=0)
    """0 always takes the likeliest choice."""
    soft_cap: float | None = Field(default=None, gt=0)
    """Squeezes logits into ±cap before the temperature. Lower is dreamier."""
    dreaminess: float | None = Field(default=None, ge=0, le=1)
    """From 0 (lucid) to 1 (nearly all dream). If set, it replaces temperature and soft cap."""
    forgetting: float = Field(default=0, ge=0, le=1)
    """How much a board model misremembers, from 0 to 1. At 0.5, about half its attempts are illegal."""
    resample_cap: int = Field(default=20, ge=1)
    """Attempts in a turn before a random legal move is forced."""
    max_plies: int = Field(default=200, ge=2, le=MAX_GAME_PLIES)
    """A game that reaches this length is stopped, and is clean."""
    opponent_skill: int = Field(default=3, ge=0, le=20)
    """The opponent's Skill Level."""
    opponent_depth: int = Field(default=4, ge=1)
    """The opponent's search depth."""
    seed: Seed = 1
    """Seeds the dreamer's samples, the forced moves and the opponent."""


class GateSettings(Settings):
    clean_completion: float = Field(default=1, ge=0, le=1)
    """The share of games that must end cleanly."""
    legal_move_rate: float = Field(default=0.5, ge=0, le=1)
    """The share of first attempts that must be legal."""


class SweepSettings(Settings):
    temperatures: list[Annotated[float, Field(ge=0)]] = Field(default=[0.6, 0.8, 1.0, 1.2], min_length=1)
    """The sweep's temperatures."""
    soft_caps: list[Annotated[float, Field(gt=0)] | None] = Field(default=[2, 4, 8, None], min_length=1)
    """The sweep's soft caps; null is none."""
    amounts: list[Amount] = Field(default=[0.25, 0.5, 0.75, 1], min_length=1)
    """The amounts at which the sweep sets forgetting beside dreaminess."""
    games: int = Field(default=50, ge=1)
    """Games in each cell."""

    @field_validator("soft_caps", mode="before")
    @classmethod
    def _read_nulls(cls, caps: Any) -> Any:
        return (
            [None if cap in ("null", "none", "None") else cap for cap in caps]
            if isinstance(caps, list)
            else caps
        )


class PageSettings(Settings):
    dreaminess: list[Amount] = Field(default=[0, 0.25, 0.5, 0.75, 1], min_length=1)
    """The levels that `dream.html` offers."""
    forgetting: list[Amount] = Field(default=[0.25, 0.5, 0.75, 1])
    """The levels of forgetting that it offers too, for a board model."""
    temperatures: list[Annotated[float, Field(ge=0)]] = Field(default=[0.5, 1, 1.5], min_length=1)
    """The levels that it offers for an outside model, which has no dreaminess."""
    games: int = Field(default=4, ge=1)
    """Games at each level."""


class ExamSettings(Settings):
    games: int | None = Field(default=None, ge=1)
    """Random games; the other parts scale with it. Null is 200, or 20 for an outside or character model."""
    task: str | None = None
    """A BIG-bench `chess_state_tracking` task file, to be sat as well."""
    seed: Seed = 1
    """Seeds the exam's games."""


class ProbeSettings(Settings):
    positions: int = Field(default=20_000, ge=100)
    """Positions that the board probe is fitted on."""
    seed: Seed = 1
    """Seeds the choice of games, and the untrained network."""


class EditsSettings(Settings):
    positions: int = Field(default=500, ge=1)
    """Positions of unseen games that are edited."""
    scales: list[Annotated[float, Field(gt=0, allow_inf_nan=False)]] = Field(
        default=[1.5, 3, 4.5, 6, 12], min_length=1
    )
    """For a GPT: the multiples of a unit probe direction to try. Training games choose among them."""
    seed: Seed = 1
    """Seeds the choice of positions and squares, and the samples."""
