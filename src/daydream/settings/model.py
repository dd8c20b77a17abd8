"""The network, its training, and what training asks of the machine."""

from typing import Literal, Self

from pydantic import Field, model_validator

from daydream.settings.base import Seed, Settings
from daydream.util.limits import MAX_GAME_PLIES


class ModelSettings(Settings):
    layers: list[Literal["attention", "recurrence"]] = Field(
        default=["recurrence", "recurrence"], min_length=1
    )
    """What mixes earlier positions into each layer, from the input up."""
    width: int = Field(default=48, ge=4)
    """The size of the hidden state. It must be a multiple of twice `heads`."""
    heads: int = Field(default=4, ge=1)
    """Heads in an attention layer."""
    mlp_ratio: int = Field(default=2, ge=1)
    """The MLP's size, in widths."""
    memory: int = Field(default=8, ge=1)
    """Channels in each slot of a recurrence's memory."""
    sight_blocks: int = Field(default=1, ge=0)
    """A board model's rounds of looking along the board's lines."""
    sight_width: int = Field(default=48, ge=4)
    """Features of each square in a board model's head."""
    context: int = Field(default=160, ge=16)
    """Positions that attention looks back over, and the longest sequence trained on."""

    @model_validator(mode="after")
    def _divisible(self) -> Self:
        if self.width % (2 * self.heads):
            raise ValueError(
                f"width {self.width} is no multiple of twice heads ({self.heads}). Change one of them"
            )
        return self


class TrainingSettings(Settings):
    steps: int = Field(default=4000, ge=1)
    """Optimizer steps."""
    batch: int = Field(default=1536, ge=32)
    """Positions in a step: plies, or a GPT's tokens."""
    micro_batches: int = Field(default=2, ge=1)
    """Parts of a batch. A CPU works on them side by side."""
    optimizer: Literal["muon", "adamw"] = "muon"
    """`muon` uses Muon for the hidden matrices and AdamW for the rest."""
    learning_rate: float = Field(default=0.01, gt=0)
    """The peak rate."""
    schedule: Literal["linear", "cosine"] = "linear"
    """After the warm-up, `linear` holds the rate and then falls to 0; `cosine` falls to a tenth."""
    warmup: int = Field(default=30, ge=0)
    """Steps to reach the peak rate."""
    weight_decay: float = Field(default=0.01, ge=0)
    """Decoupled decay of the matrices."""
    dropout: float = Field(default=0, ge=0, lt=1)
    """On the embedding, the attention weights and each layer's outputs."""
    legal_sets: float = Field(default=0.5, ge=0)
    """Weight of the loss on legal-move sets."""
    legal_mass: float = Field(default=2, ge=0)
    """Weight of the loss on the probability that a sample is legal."""
    boards: float = Field(default=1, ge=0)
    """Weight of the loss on what stands on each square, and on where the king is unsafe."""
    focus: float = Field(default=0.175, gt=0, le=1)
    """Share of a batch's plies that a board model's head reads. It favours checks and promotions."""
    rollouts: float = Field(default=0.1, ge=0, le=1)
    """Share of plies from fresh random games."""
    sparring: float = Field(default=0.55, ge=0, le=1)
    """Share of plies from fresh games in which a hunter chases a careless player."""
    drills: float = Field(default=0, ge=0, le=1)
    """Share of those fresh games that give way to drills in double checks, castling and en passant."""
    seed: Seed = 1
    """Seeds the weights and the batches."""
    device: Literal["auto", "cpu", "cuda", "mps"] = "cpu"
    """Where it trains. `auto` takes CUDA, then MPS, then the CPU."""
    checkpoint_every: int = Field(default=500, ge=1)
    """Steps between checkpoints, each with a validation."""
    keep_checkpoints: int = Field(default=0, ge=0, le=32)
    """Models to keep from along the way: the untrained one, then at half the steps, a quarter, and so on."""

    @property
    def kept_steps(self) -> list[int]:
        """They double, since most of what is learned comes early."""
        halves = (self.steps >> halvings for halvings in range(1, self.keep_checkpoints))
        return sorted({0, *halves}) if self.keep_checkpoints else []

    @model_validator(mode="after")
    def _shares(self) -> Self:
        if self.rollouts + self.sparring >= 1:
            raise ValueError("rollouts and sparring leave no share for the corpus. Keep their sum under 1")
        if self.batch < 16 * self.micro_batches:
            raise ValueError("a micro-batch needs 16 positions. Raise batch or lower micro_batches")
        return self


class LabelsSettings(Settings):
    games: int = Field(default=8000, ge=1)
    """If only the engine knows the moves: its fresh games, and the most corpus games that it labels."""
    shard_games: int = Field(default=1000, ge=1)
    """Of those, how many make one job."""
    max_plies: int = Field(default=160, ge=1, le=MAX_GAME_PLIES)
    """Where each of them is cut."""
    seed: Seed = 1
    """Seeds the fresh games."""


class ResourceSettings(Settings):
    threads: int = Field(default=8, ge=1)
    """The most CPUs that training or the harness takes."""
    gpus: int = Field(default=0, ge=0, le=1)
    """GPUs that training, or a job of an outside model, asks a cluster for."""
    memory_mb: int = Field(default=4000, ge=1)
    """Memory that training, or a job of an outside model, asks a cluster for."""
    minutes: int = Field(default=60, ge=1)
    """The time limit on a cluster of one training job, or of one job of an outside model."""
