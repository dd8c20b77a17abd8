"""The two JSON files in a tier's alphazero/ folder: training.json and strength.json."""

from typing import Any

from daydream.results.base import Interval, Result, ResultFile


class AlphaZeroIteration(Result):
    """One round of self-play, and the training that followed it."""

    step: int
    """The number of the iteration, counted from 1."""
    seconds: float
    """How long the run had worked when the iteration ended."""
    time: float | None = None
    """When the iteration ended, as a Unix time. The first release did not record it."""
    plies: float
    """The mean length of its games."""
    white_wins: float
    """The share of its games that White won."""
    black_wins: float
    """The share of its games that Black won."""
    capped: float
    """The share of its games that were stopped at `alphazero.max_plies`."""
    policy_loss: float
    """The cross-entropy from the search's visits to the network's policy, averaged over the steps."""
    value_loss: float
    """The squared error of the network's value, averaged over the steps."""


class AlphaZeroRunSettings(Result):
    """What an AlphaZero network was trained with. MLflow shows these as the run's parameters."""

    rules: str
    """The name of the rule set."""
    alphazero: dict[str, Any]
    """The `alphazero` settings, without those of the test matches."""
    device: str | None = None
    """The kind of device that it was trained on. The first release did not record it."""
    key: str
    """A hash of the settings, the rule set and the code. A run resumes only from checkpoints with its key."""


class AlphaZeroTraining(ResultFile):
    """How an AlphaZero network was trained. The first release wrote only `history`, `name` and `settings`."""

    FILE_NAME = "training.json"

    history: list[AlphaZeroIteration]
    """The figures of each iteration."""
    started: float | None = None
    """When the run began, as a Unix time."""
    name: str
    """The run's name in MLflow."""
    key: str | None = None
    """The same hash as `settings.key`."""
    settings: AlphaZeroRunSettings
    """What the network was trained with."""
    status: str | None = None
    """`FINISHED`, since the file is written only when the training has ended."""
    ended: float | None = None
    """When the run ended, as a Unix time."""
    artifacts: dict[str, str] | None = None
    """The SHA-256 hash of the network's file, under that file's name."""


class AlphaZeroMatch(Result):
    """The network's results against one opponent. Each opening is played once with each colour."""

    opponent: str
    """The opponent, in words."""
    wins: int
    """The games that the network won."""
    draws: int
    """The games that were drawn."""
    losses: int
    """The games that the network lost."""
    capped: int
    """The games that were stopped unfinished, at 400 plies."""
    score: float
    """The network's share of the points. A drawn game and a stopped game each count as half a point."""
    interval: Interval
    """The 95% credible interval of the score."""


class AlphaZeroStrength(ResultFile):
    """How well an AlphaZero network plays."""

    FILE_NAME = "strength.json"

    rules: str
    """The name of the rule set."""
    network_sha256: str
    """The hash of the network's file."""
    simulations: int
    """The simulations that the network's search had for each move."""
    opening_plies: int
    """The number of random plies that each game began with."""
    matches: dict[str, AlphaZeroMatch]
    """The results against each opponent: `random`, `untrained`, and `depth_1` to `depth_4`."""
