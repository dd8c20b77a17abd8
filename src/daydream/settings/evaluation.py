"""The settings for playing, judging, showing and probing a trained model."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from daydream.settings.base import Seed, Settings
from daydream.util.limits import MAX_GAME_PLIES

_Amount = Annotated[float, Field(ge=0, le=1)]  # An amount of forgetting or of dreaminess.
_Temperature = Annotated[float, Field(ge=0)]
_Positive = Annotated[float, Field(gt=0)]


class HarnessSettings(Settings):
    """How the harness plays a dreamer against the engine, and how the dreamer samples its moves there."""

    games: int = Field(default=200, ge=1)
    """The number of games that the model plays against the engine. It has White in the first game, and in
    every other one after that."""
    temperature: float = Field(default=0.9, ge=0)
    """The temperature at which the model samples its moves. At 0 it always takes its likeliest choice."""
    soft_cap: float | None = Field(default=None, gt=0)
    """If it is set, the logits are squeezed by `cap · tanh(logits / cap)` before the temperature is applied.
    A lower cap makes the model's choices more random, and so less often legal."""
    dreaminess: float | None = Field(default=None, ge=0, le=1)
    """How [random the model's choices are](../docs/model.md#dreaminess), from 0 (its best legal rate) to 1
    (about 5% legal). If it is set, it overrides `harness.temperature` and `harness.soft_cap`."""
    forgetting: float = Field(default=0, ge=0, le=1)
    """How much the model [misremembers the board](../docs/model.md#beliefs-forgetting-and-edits), from 0
    to 1. It is roughly the share of attempts that become illegal."""
    resample_cap: int = Field(default=20, ge=1)
    """The number of attempts that the model gets in one turn. If all of them are illegal, the harness plays a
    random legal move for it, which is called a *forced move*."""
    forfeit: bool = False
    """Whether the model loses the game when all the attempts of a turn are illegal, in place of a forced
    move. A forfeited game is not clean."""
    max_plies: int = Field(default=200, ge=2, le=MAX_GAME_PLIES)
    """A game that reaches this many plies is stopped. The gate still counts it as clean."""
    opponent_skill: int = Field(default=3, ge=0, le=20)
    """The opponent's strength, from 0 to 20, as in Stockfish's option Skill Level."""
    opponent_depth: int = Field(default=4, ge=1)
    """The opponent's search depth. Below full skill, it searches no deeper than its skill plus 1."""
    seed: Seed = 1
    """The seed of the model's samples, the forced moves and the opponent's choices."""


class GateSettings(Settings):
    """The two thresholds that a model's harness games must meet for it to be released."""

    clean_completion: float = Field(default=1, ge=0, le=1)
    """To pass the gate, at least this share of the harness's games must be *clean*: they end by the rules or
    at the ply limit, and not by a forfeit or because the engine failed."""
    legal_move_rate: float = Field(default=0.5, ge=0, le=1)
    """To pass the gate, the model's first attempt must be legal in at least this share of its turns."""


class SweepSettings(Settings):
    """The sampling settings under which the sweep repeats the harness's games."""

    temperatures: list[_Temperature] = Field(default=[0.6, 0.8, 1.0, 1.2], min_length=1)
    """The temperatures to try. The sweep plays games at each of them with each soft cap."""
    soft_caps: list[_Positive | None] = Field(default=[2, 4, 8, None], min_length=1)
    """The soft caps on the logits to try with each temperature. Null in the list stands for no cap."""
    amounts: list[_Amount] = Field(default=[0.25, 0.5, 0.75, 1], min_length=1)
    """The amounts, from 0 to 1, at which the sweep compares forgetting with dreaminess."""
    games: int = Field(default=50, ge=1)
    """The number of games that the sweep plays under each setting."""

    @field_validator("soft_caps", mode="before")
    @classmethod
    def _read_null_strings(cls, caps: Any) -> Any:
        """Snakemake passes the items of a list in --config as strings, even a null."""
        if not isinstance(caps, list):
            return caps
        return [None if cap in ("null", "none", "None") else cap for cap in caps]


class PageSettings(Settings):
    """The games that dream.html shows."""

    dreaminess: list[_Amount] = Field(default=[0, 0.25, 0.5, 0.75, 1], min_length=1)
    """The levels of dreaminess at which `dream.html` shows games."""
    forgetting: list[_Amount] = Field(default=[0.25, 0.5, 0.75, 1])
    """The levels of forgetting at which `dream.html` shows games, if the model can forget."""
    temperatures: list[_Temperature] = Field(default=[0.5, 1, 1.5], min_length=1)
    """The temperatures at which `dream.html` shows the games of an outside model, which has neither
    dreaminess nor forgetting."""
    games: int = Field(default=4, ge=1)
    """The number of games that `dream.html` shows at each level."""


class ExamSettings(Settings):
    """The size and the seed of the exam."""

    games: int | None = Field(default=None, ge=1)
    """The size of the exam: the number of its random games, with which its other parts scale. With null it is
    200, or 20 for an outside or character model, since those are slow."""
    task: str | None = None
    """The path of a BIG-bench `chess_state_tracking` task file, whose questions are added to the exam."""
    seed: Seed = 1
    """The seed of the exam's games."""


class ProbeSettings(Settings):
    """How the linear probe is fitted that reads the board from a model's activations."""

    positions: int = Field(default=20_000, ge=100)
    """The number of positions used to fit the linear probe, which reads the board from the model's
    activations."""
    seed: Seed = 1
    """The seed for choosing the probe's games, and for the untrained network that serves as its control."""


class EditsSettings(Settings):
    """The experiment that edits the board inside a model, and tests whether its moves follow the edit."""

    positions: int = Field(default=500, ge=1)
    """The number of positions, from validation games, in which the board inside the model is edited to see
    whether its moves follow."""
    scales: list[Annotated[float, Field(gt=0, allow_inf_nan=False)]] = Field(
        default=[1.5, 3, 4.5, 6, 12], min_length=1
    )
    """The strengths of edit to try on a GPT. An edit subtracts a probe's unit direction, times the scale,
    from the activations. The scale that does best on training games is the one reported."""
    seed: Seed = 1
    """The seed for choosing the positions and squares to edit, and for sampling moves there."""
