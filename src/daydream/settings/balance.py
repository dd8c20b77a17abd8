"""The balance lab."""

from typing import Literal

from pydantic import Field

from daydream.settings.base import Seed, Settings


class BalanceSettings(Settings):
    player: Literal["auto", "alphabeta", "engine", "alphazero"] = "auto"
    """Who plays both sides. `auto` is `alphabeta` if the move generator serves the rules, else `engine`."""
    games: int = Field(default=1000, ge=1)
    """Games at `nodes`. A tenth as many are played at ten times the nodes."""
    nodes: int = Field(default=200, ge=1, le=10**12)
    """The budget for a move. For `alphazero` a node is a simulation."""
    engine_games: int = Field(default=0, ge=0)
    """Games for a second table, played by the engine if it knows the rules."""
    baseline: str | None = None
    """The tier to compare with. A move that its rules forbid is a special move."""
    opening_margin: int = Field(default=15, ge=0, le=10_000)
    """For 20 plies, `alphabeta` and `engine` pick among moves within these centipawns of the best."""
    max_plies: int = Field(default=600, ge=2, le=100_000)
    """A game that reaches this length is stopped, and counted apart from the results."""
    seed: Seed = 1
    """Seeds the games."""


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
    max_plies: int = Field(default=80, ge=2)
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
