"""The settings of the balance lab, which asks whether a rule set is fair, and of its AlphaZero player."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from daydream.settings.base import Seed, Settings
from daydream.util.limits import MAX_GAME_PLIES

_QUICK_PRESET = {"games": 200, "precision": 0.06, "book_positions": 40, "book_nodes": 50_000}


class BalanceSettings(Settings):
    """How the balance lab plays a rule set against itself."""

    preset: Literal["full", "quick"] = "full"
    """`quick` gives a rough answer in about a minute. It changes four defaults: `games` to 200, `precision`
    to 0.06, `book_positions` to 40 and `book_nodes` to 50,000. `full` changes none."""
    player: Literal["auto", "alphabeta", "engine", "alphazero"] = "auto"
    """The program that plays both sides: Fairy-Stockfish (`engine`), Daydream's own `alphabeta` search, or
    the tier's `alphazero` network. `auto` takes the engine if it knows the rules, and otherwise
    `alphabeta`."""
    games: int = Field(default=1000, ge=1)
    """The number of games to play at the lowest search budget. Fewer are played if `balance.precision` is
    reached first."""
    nodes: int = Field(default=200, ge=1, le=10**12)
    """The lowest search budget, in nodes for each move. For AlphaZero, a node is one simulation."""
    ladder: list[Annotated[int, Field(ge=2, le=10**6)]] = Field(default=[3, 10])
    """Higher search budgets to play as well, as multiples of `balance.nodes`. A budget of ten times the nodes
    gets a tenth as many games, so each budget costs about the same."""
    precision: float | None = Field(default=None, gt=0, lt=0.5)
    """Play stops early once White's score is known to within this margin, where 0.02 means ±2 percentage
    points. With null, all the games are played."""
    engine_games: int = Field(default=0, ge=0)
    """The number of games for the engine to play as a second opinion, when `balance.player` is another
    program. It has no effect if the engine does not know the rules."""
    baseline: str | None = None
    """The name of a tier to compare this one's results with. The lab also counts the *special moves*, which
    are legal here but would be illegal under the baseline's rules."""
    opening_margin: int = Field(default=15, ge=0, le=10_000)
    """To vary the games, each opening move is picked at random among the moves that score within this many
    centipawns of the best."""
    book_positions: int = Field(default=150, ge=0, le=100_000)
    """The number of positions in the opening book that is made for the engine before it plays."""
    book_nodes: int = Field(default=100_000, ge=1, le=10**12)
    """The number of nodes that the engine searches in each position of its opening book."""
    max_plies: int = Field(default=600, ge=2, le=100_000)
    """A game that reaches this many plies is stopped. It is counted separately, and not as a draw."""
    seed: Seed = 1
    """The seed of the lab's games."""

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("preset") == "quick":
            return _QUICK_PRESET | given
        return given

    @field_validator("ladder")
    @classmethod
    def _sort_ladder(cls, ladder: list[int]) -> list[int]:
        return sorted(set(ladder))


class AlphaZeroSettings(Settings):
    """The size of the AlphaZero network, and how it is trained and tested."""

    blocks: int = Field(default=2, ge=1, le=19)
    """The number of residual blocks in the network. The AlphaZero paper's network has 19."""
    channels: int = Field(default=24, ge=1)
    """The number of filters in each convolution of the residual blocks."""
    iterations: int = Field(default=20, ge=1)
    """The number of training iterations. Each one plays self-play games, trains on the latest positions and
    saves a checkpoint."""
    games: int = Field(default=96, ge=1)
    """The number of self-play games in each iteration. They are searched together, in one batch."""
    simulations: int = Field(default=24, ge=2)
    """The number of tree-search simulations for each move of self-play, both in training and when the network
    plays a corpus."""
    sampled_plies: int = Field(default=12, ge=0)
    """For this many plies at the start of a game, the move is sampled in proportion to its visit count. After
    that, the most visited move is played."""
    max_plies: int = Field(default=80, ge=2, le=MAX_GAME_PLIES)
    """A training game that reaches this many plies is stopped, and the network learns it as a draw."""
    steps: int = Field(default=64, ge=1)
    """The number of optimizer steps in each iteration."""
    batch: int = Field(default=256, ge=2)
    """The number of positions in each optimizer step."""
    window: int = Field(default=20_000, ge=1)
    """The size of the replay buffer: batches are sampled from this many of the latest positions."""
    learning_rate: float = Field(default=0.004, gt=0)
    """AdamW's learning rate. It falls linearly over the last third of the iterations."""
    seed: Seed = 1
    """The seed of the initial weights, the self-play games and the batches."""
    device: Literal["auto", "cpu", "cuda", "mps"] = "cpu"
    """The device to train on: `cpu`, `cuda` or `mps`. `auto` takes CUDA if it is available, then MPS, then
    the CPU."""
    test_games: int = Field(default=100, ge=2, multiple_of=2)
    """The number of games that the trained network plays against each opponent, for `strength.json`. It must
    be even."""
    test_simulations: int = Field(default=64, ge=2)
    """The number of tree-search simulations for each move in the games of `strength.json`."""
