"""The settings of the network and its training, and the resources that a tier's jobs ask for."""

import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from daydream.settings.base import Seed, Settings
from daydream.util.errors import suggest
from daydream.util.limits import MAX_GAME_PLIES

_MIN_MICRO_BATCH = 16
_OWN_LAYERS = ("attention", "recurrence")
_USER_CODE = re.compile(r"python:[\w.-]+:[\w.]+")


class ModelSettings(Settings):
    """The shape of the network."""

    layers: list[str] = Field(default=["recurrence", "recurrence"], min_length=1)
    """The network's layers, from the input up. Each is `attention`, or a
    [`recurrence`](../docs/model.md#memory), which carries a memory from one move to the next, or
    [a layer of your own](../docs/ideas.md#a-layer-of-your-own), as `python:MODULE:CLASS`. The `gpt` family
    takes only attention."""
    width: int = Field(default=48, ge=4)
    """The size of the hidden state. It must be a multiple of twice `model.heads`."""
    heads: int = Field(default=4, ge=1)
    """The number of heads in each attention layer."""
    mlp_ratio: int = Field(default=2, ge=1)
    """The hidden size of each layer's MLP, as a multiple of `model.width`."""
    memory: int = Field(default=8, ge=1)
    """The number of channels in each slot of a recurrence layer's memory. A board model or a next-move model
    has a slot for each square."""
    shared_gates: bool = True
    """Whether each recurrence of a board model or a next-move model has
    [six learned numbers](../docs/model.md#memory) that tell the slots of a move's origin and target apart
    from the others."""
    sight_blocks: int = Field(default=1, ge=0)
    """The number of blocks in the [sight head](../docs/model.md#the-sight-head). In each block,
    every square gathers what lies along its rank, file and diagonals."""
    sight_width: int = Field(default=32, ge=4)
    """The number of features for each square in the sight head."""
    context: int = Field(default=160, ge=16)
    """The length in tokens of the longest sequence that is trained on, and of attention's window. A token is
    half a ply for a GPT, a character for a character model, and otherwise a ply."""

    @property
    def user_layers(self) -> list[str]:
        """The names of the layers that come from a user's own code."""
        return list(dict.fromkeys(layer for layer in self.layers if layer not in _OWN_LAYERS))

    @field_validator("layers")
    @classmethod
    def _check_layers(cls, layers: list[str]) -> list[str]:
        for layer in layers:
            if layer not in _OWN_LAYERS and not _USER_CODE.fullmatch(layer):
                advice = suggest(layer, [*_OWN_LAYERS, "python:MODULE:CLASS"]).rstrip(".")
                raise ValueError(f'"{layer}" is no kind of layer. {advice}')
        return layers

    @model_validator(mode="after")
    def _check_head_size(self) -> Self:
        # RoPE rotates a head's channels in pairs.
        if shortfall := -self.width % (2 * self.heads):
            raise ValueError(
                f"width {self.width} is no multiple of twice heads ({self.heads}). "
                f"Set width to {self.width + shortfall}, or change heads"
            )
        return self


class TierModel(Settings):
    """The start `{tier: NAME}`, with which a tier goes on from another tier's finished model."""

    tier: str


class TrainingSettings(Settings):
    """How the network is trained: the optimizer, the losses and the mix of games."""

    start_from: str | TierModel | None = None
    """The model to [fine-tune](../docs/ideas.md#fine-tuning), in place of random weights. It is anything that
    `daydream.load` takes, or `{tier: NAME}` for another tier's model, which is built first."""
    steps: int = Field(default=4000, ge=1)
    """The number of optimizer steps."""
    batch: int = Field(default=1536, ge=32)
    """The number of tokens in each optimizer step. `model.context` says what a token is."""
    micro_batches: int = Field(default=2, ge=1)
    """The number of parts into which each batch is split. On a CPU, the parts run in parallel threads."""
    optimizer: Literal["muon", "adamw"] = "muon"
    """`muon` uses Muon for the hidden layers' matrices, and AdamW for all other parameters. `adamw` uses
    AdamW for everything."""
    learning_rate: float = Field(default=0.01, gt=0)
    """The peak learning rate, which is reached at the end of the warm-up."""
    schedule: Literal["linear", "cosine"] = "linear"
    """How the learning rate falls after the warm-up. `linear` holds it for 40% of the remaining steps, and
    then lowers it to 0. `cosine` lowers it along a cosine, to a tenth of its peak."""
    warmup: int = Field(default=30, ge=0)
    """The number of steps over which the learning rate rises to its peak."""
    weight_decay: float = Field(default=0.01, ge=0)
    """The decoupled weight decay. It applies to matrices, and not to vectors."""
    dropout: float = Field(default=0, ge=0, lt=1)
    """The dropout rate on the embedding, the attention weights and each layer's outputs."""
    next_move_only: bool = False
    """Whether to train a [next-move model](../docs/model.md#the-next-move-model), whose one loss is on the
    next move. `family: nextmove` sets this, together with the rest of that recipe."""
    legal_sets: float = Field(default=0.5, ge=0)
    """The weight of the loss that teaches a board model which moves are legal, one by one.
    0 turns it off."""
    legal_mass: float = Field(default=2, ge=0)
    """The weight of the loss that raises the total probability which a board model gives to legal moves. 0
    turns it off."""
    boards: float = Field(default=1, ge=0)
    """The weight of the loss that teaches a board model what stands on each square, and where its king would
    be attacked. With 0 the model has no readable board, and so cannot forget or be edited."""
    extra_loss: str | None = None
    """[A loss of your own](../docs/ideas.md#a-loss-of-your-own) to add, as `python:MODULE:FUNCTION`."""
    focus: float = Field(default=0.175, gt=0, le=1)
    """The share of a batch's plies on which the sight head is trained. The head is costly, so it gets a
    sample. A board model's sample favours checks, rare rules and corpus moves, and a next-move model's is
    uniform."""
    rollouts: float = Field(default=0.1, ge=0, le=1)
    """The share of training plies that come from games of random moves, which are generated during
    training."""
    sparring: float = Field(default=0.55, ge=0, le=1)
    """The share of training plies that come from generated games in which an attacking player chases a
    careless one. These are full of checks, as games against the engine are. The corpus supplies the share
    that this and `training.rollouts` leave."""
    drills: float = Field(default=0, ge=0, le=1)
    """The share of the generated games that are replaced by *drills*: random games that steer towards double
    checks, en passant, and positions in which castling is barred."""
    chases: float = Field(default=0, ge=0, le=1)
    """The share of the generated games, other than drills, that are replaced by *chases*: random games that
    favour checks, pins, castling and promotions."""
    seed: Seed = 1
    """The seed of the initial weights and of the batches."""
    device: Literal["auto", "cpu", "cuda", "mps"] = "cpu"
    """The device to train on: `cpu`, `cuda` or `mps`. `auto` takes CUDA if it is available, then MPS, then
    the CPU."""
    checkpoint_every: int = Field(default=500, ge=1)
    """The number of steps between checkpoints, from which an interrupted run resumes. The model is validated
    at each one."""
    keep_checkpoints: int = Field(default=0, ge=0, le=32)
    """The number of [partly trained models to keep](../docs/probes.md#checkpoints) beside the final one. The
    first is the untrained model, and the others are from half of the steps, a quarter, and so on."""

    @property
    def kept_steps(self) -> list[int]:
        """The steps at which a model is kept. Each is twice the last, since most learning comes early."""
        if not self.keep_checkpoints:
            return []
        halved = {self.steps // 2**halvings for halvings in range(1, self.keep_checkpoints)}
        return sorted({0} | halved)

    @field_validator("extra_loss")
    @classmethod
    def _check_extra_loss(cls, name: str | None) -> str | None:
        if name is not None and not _USER_CODE.fullmatch(name):
            raise ValueError(
                f'"{name}" names no function. Give python:MODULE:FUNCTION, like python:idea:loss'
            )
        return name

    @model_validator(mode="after")
    def _check_batch_can_be_filled(self) -> Self:
        if self.rollouts + self.sparring >= 1:
            raise ValueError("rollouts and sparring leave no share for the corpus. Keep their sum under 1")
        if self.batch < _MIN_MICRO_BATCH * self.micro_batches:
            raise ValueError(
                f"a micro-batch needs {_MIN_MICRO_BATCH} positions. Raise batch or lower micro_batches"
            )
        return self


class LabelsSettings(Settings):
    """The training games that the engine prepares, for a rule set that the move generator cannot play."""

    games: int = Field(default=8000, ge=1)
    """The number of training games that the engine generates and labels with their legal moves. It also
    labels up to this many corpus games, and the rest of the corpus is not trained on."""
    shard_games: int = Field(default=1000, ge=1)
    """The number of games that one labelling job generates. It labels as many corpus games too."""
    max_plies: int = Field(default=160, ge=1, le=MAX_GAME_PLIES)
    """Each labelled game is cut off after this many plies."""
    seed: Seed = 1
    """The seed of the games that the engine generates."""


class ResourceSettings(Settings):
    """What a tier's heaviest jobs ask of the machine or the cluster."""

    threads: int = Field(default=8, ge=1)
    """The largest number of CPUs that one of the tier's multi-threaded jobs takes, such as training, the
    harness or the exam."""
    gpus: int = Field(default=0, ge=0, le=1)
    """The number of GPUs, 0 or 1, that a cluster is asked for by a job that trains or that runs an outside
    model."""
    memory_mb: int = Field(default=4000, ge=1)
    """The memory, in megabytes, that is asked for by training, by the exam, and by any job that runs an
    outside model."""
    minutes: int = Field(default=60, ge=1)
    """The time limit on a cluster, in minutes, of a job that trains or that runs an outside model."""
