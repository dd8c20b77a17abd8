"""training/run.json, which holds the settings and the curves of the training that made a tier's model."""

from typing import Any

from pydantic import ConfigDict

from daydream.results.base import DreamerDescription, Result, ResultFile
from daydream.results.journal import JournalStatus


class ValidationPoint(Result):
    """What was measured when a checkpoint was written."""

    step: int
    """The number of optimizer steps taken."""
    seconds: float
    """The time spent on training so far. It leaves out any time between a stop and the resumption."""
    time: float | None = None
    """When this was measured, in seconds since 1970. The first release did not record it."""
    train_loss: float
    """The mean training loss over the steps since the previous checkpoint."""
    validation_loss: float
    """The cross-entropy on validation games, in nats a move, or in nats a character for a character model."""
    validation_legal_rate: float
    """The share of attempts that were legal, at temperature 0.9, in positions of validation games."""


class LossPoint(Result):
    """The mean training loss over the steps since the previous point, and its terms if it has several."""

    model_config = ConfigDict(extra="allow")  # An objective names its own terms, and none may be dropped.

    step: int
    """The number of optimizer steps taken."""
    time: float
    """When this was measured, in seconds since 1970."""
    train_loss: float
    """The whole loss, which is the sum of its terms."""
    train_loss_next_move: float | None = None
    """A board model's loss on the move that was played."""
    train_loss_legal_sets: float | None = None
    """A board model's loss on which origins and targets are legal, times `training.legal_sets`."""
    train_loss_legal_mass: float | None = None
    """A board model's loss on the probability that a sample is legal, times `training.legal_mass`."""
    train_loss_boards: float | None = None
    """A board model's loss on the board and on the attacks on its king, times `training.boards`."""


class TrainingRecipe(Result):
    """What a training was asked to do."""

    rules: str
    """The name of the rule set."""
    tokenizer: str
    """`ply`, `square` or `character`, which decides the kind of model."""
    model: dict[str, Any]
    """The tier's `model` settings."""
    training: dict[str, Any]
    """The tier's `training` settings."""
    corpus_sha256: str
    """The hash of `corpus.parquet`."""
    parameters: int
    """The number of weights in the network."""


class _TrainingCourse(TrainingRecipe):
    """The keys that come first in run.json."""

    dreamer: DreamerDescription | None = None
    """What kind of model was trained. The first release did not record it."""
    key: str
    """A hash of the settings, the inputs and the code. A run resumes only from checkpoints with its key."""
    code: str | None = None
    """The hash of the training code. The first release did not record it."""
    threads: int
    """The number of CPU threads that training was given."""
    device: str | None = None
    """`cpu`, `cuda` or `mps`. A run that failed before it found its device has none."""
    history: list[ValidationPoint]
    """A point for each checkpoint."""
    losses: list[LossPoint] | None = None
    """A finer curve of the training loss. The first two releases did not record it."""


class TrainingRun(JournalStatus, _TrainingCourse, ResultFile):
    """The settings and the curves of the training that made a tier's model.

    Every training, finished or not, also keeps these keys up to date in `training/runs/KEY.json`.
    """

    FILE_NAME = "training/run.json"
