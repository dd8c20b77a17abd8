"""The balance lab."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from daydream.settings.base import Seed, Settings
from daydream.util.limits import MAX_GAME_PLIES

_QUICK = {"games": 200, "precision": 0.06, "book_positions": 40, "book_nodes": 50_000}


class BalanceSettings(Settings):
    preset: Literal["full", "quick"] = "full"
    """`quick` takes about a minute. It lowers the defaults of `games`, `precision` and the book's size."""
    player: Literal["auto", "alphabeta", "engine", "alphazero"] = "auto"
    """Who plays both sides. `auto` is `engine` if it knows the rules, else `alphabeta`."""
    games: int = Field(default=1000, ge=1)
    """The most games at `nodes`."""
    nodes: int = Field(default=200, ge=1, le=10**12)
    """The lowest budget for a move. For `alphazero` a node is a simulation."""
    ladder: list[Annotated[int, Field(ge=2, le=10**6)]] = Field(default=[3, 10])
    """Higher budgets, as multiples of `nodes`. Ten times the nodes get a tenth of the games."""
    precision: float | None = Field(default=None, gt=0, lt=0.5)
    """Stop once White's score is known to ± this, where 0.02 is 2 points. Null plays all the `games`."""
    engine_games: int = Field(default=0, ge=0)
    """Games for a second table, by the engine, where it knows the rules and is not the `player`."""
    baseline: str | None = None
    """The tier to compare with. A move that its rules forbid is a special move."""
    opening_margin: int = Field(default=15, ge=0, le=10_000)
    """An opening move is picked among those within these centipawns of the best."""
    book_positions: int = Field(default=150, ge=0, le=100_000)
    """Positions in the engine's opening book."""
    book_nodes: int = Field(default=100_000, ge=1, le=10**12)
    """The engine's budget for each of them."""
    max_plies: int = Field(default=600, ge=2, le=100_000)
    """A game that reaches this length is stopped, and counted apart from the results."""
    seed: Seed = 1
    """Seeds the games."""

    @model_validator(mode="before")
    @classmethod
    def _under_preset(cls, given: Any) -> Any:
        return _QUICK | given if isinstance(given, dict) and given.get("preset") == "quick" else given

    @field_validator("ladder")
    @classmethod
    def _ascending(cls, ladder: list[int]) -> list[int]:
        return sorted(set(ladder))


class AlphaZeroSettings(Settings):
    blocks: int = Field(default=2, ge=1, le=19)
    """Residual blocks. The paper has 19."""
    channels: int = Field(default=24, ge=1)
    """Filters in each convolution."""
    iterations: int = Field(default=20, ge=1)
    """Rounds of self-play and then training. Each ends in a checkpoint."""
    games: int = Field(default=96, ge=1)
    """Self-play games in an iteration. They are searched in one batch."""
    simulations: int = Field(default=24, ge=2)
    """Simulations for a move in self-play, for training or for a corpus."""
    sampled_plies: int = Field(default=12, ge=0)
    """Plies at the start of a game whose move is drawn in proportion to its visits."""
    max_plies: int = Field(default=80, ge=2, le=MAX_GAME_PLIES)
    """A training game that reaches this length is learned from as a draw."""
    steps: int = Field(default=64, ge=1)
    """Optimizer steps in an iteration."""
    batch: int = Field(default=256, ge=2)
    """Positions in a step."""
    window: int = Field(default=20_000, ge=1)
    """The latest positions, which batches are drawn from."""
    learning_rate: float = Field(default=0.004, gt=0)
    """AdamW's rate. It falls over the last third of the iterations."""
    seed: Seed = 1
    """Seeds the weights, the games and the batches."""
    device: Literal["auto", "cpu", "cuda", "mps"] = "cpu"
    """Where it trains. `auto` takes CUDA, then MPS, then the CPU."""
    test_games: int = Field(default=100, ge=2, multiple_of=2)
    """Games against each opponent in `strength.json`."""
    test_simulations: int = Field(default=64, ge=2)
    """Simulations for a move in those games."""
