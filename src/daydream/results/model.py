"""model.json and tokenizer.json, which lie beside the weights in a model's folder."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict

from daydream.results.base import DreamerDescription, Result, ResultFile
from daydream.settings import ModelSettings
from daydream.util.files import read_versioned_json, reading

FLOPS_PER_MULTIPLY = 6  # A multiply-add is 2 FLOPs, and the backward pass costs twice the forward pass.


class DreaminessTable(Result):
    """The soft cap that each level of [dreaminess](model.md#dreaminess) stands for in one model."""

    temperature: float
    """The temperature at every level."""
    levels: list[float]
    """Levels of dreaminess, from 0 to 1. A level between two of them is interpolated."""
    softness: list[float]
    """For each level, 1 divided by the soft cap. A softness of 0 means no cap."""


class ForgettingTable(Result):
    """How often a model errs when its squares [forget](model.md#beliefs-forgetting-and-edits)."""

    plies: list[int]
    """The plies at which it was measured."""
    shares: list[int | float]
    """The shares of the squares that were made to forget, from 0 to 1."""
    illegal: list[list[float]]
    """The share of attempts that were illegal, with a row for each ply and a column for each share."""


class SlotProbeWeights(Result):
    """A linear map from a memory slot to the logits of what stands on its square.

    The logits are for an empty square, and then for White's and Black's piece of each kind in turn.
    """

    weight: list[list[float]]
    """It has a row for each channel of a slot, and a column for each logit."""
    bias: list[float]
    """It has a number for each logit."""


class PastTraining(Result):
    """The inputs of one training run, from which the exam finds the positions that the run used."""

    corpus_sha256: str
    """The hash of its corpus."""
    training: dict[str, Any]
    """Its `training` settings."""
    context_plies: int
    """The number of plies after which its games were cut."""
    format: int
    """The format of the model that it trained."""


class TrainingHistory(Result):
    """The training runs that produced a model's weights."""

    trainings: list[PastTraining]
    """The runs that were recorded, earliest first."""
    is_complete: bool
    """Whether those runs are all that changed the weights. It is false after a change in Python."""


class EarlierModel(Result):
    """The model whose weights another one began with."""

    sha256: str
    """The hash of its weights."""
    dreamer: DreamerDescription
    """What kind of model it was, and what it was taught."""
    history: TrainingHistory
    """How it was trained."""


class ModelFile(ResultFile):
    """A model's architecture, how it was trained, and its calibrations.

    A model that was saved without being trained has no key after `sha256`.
    """

    # Keys that a user has added to `Dreamer.metadata` are stored too.
    model_config = ConfigDict(extra="allow")

    FILE_NAME = "model.json"
    FORMAT = 3

    format: int
    """The version of the model's folder. Board models of formats 1 and 2 have earlier architectures."""
    model: ModelSettings
    """The tier's `model` settings, which fix the shapes of the weights."""
    parameters: int
    """The number of parameters."""
    sha256: str
    """The hash of `weights.safetensors`. Results name their model by it."""
    training: dict[str, Any] | None = None
    """The tier's `training` settings."""
    started_from: EarlierModel | None = None
    """The model that training began with, if it did not begin with random weights."""
    changed_from: str | None = None
    """If the weights were changed in Python and then saved, this is the hash that they had before. The keys
    about training describe those earlier weights."""
    user_code: dict[str, str] | None = None
    """The hash of the source files of each layer and loss of the user's own, by its name."""
    corpus_sha256: str | None = None
    """The hash of the corpus that the model was trained on."""
    key: str | None = None
    """A hash of the training run's settings, inputs and code, which identifies the run."""
    device: str | None = None
    """The kind of device that trained the model: `cpu`, `cuda` or `mps`."""
    threads: int | None = None
    """The number of CPU threads that training was given."""
    trained_on_boards: bool | None = None
    """Whether training had a loss on what stands on each square."""
    multiplies: int | None = None
    """The multiply-adds in the weight matrices, for one position of a training batch."""
    step: int | None = None
    """The number of optimizer steps behind these weights. Earlier releases did not always record it."""
    positions: int | None = None
    """The number of positions trained on: the steps times the batch size."""
    dreaminess: DreaminessTable | None = None
    """What each level of dreaminess does in this model."""
    forgetting: ForgettingTable | None = None
    """What forgetting does in this model. If the key is absent, it is measured on first use."""
    slot_probe: SlotProbeWeights | None = None
    """The probe through which a next-move model's belief is read. If the key is absent, it is fitted on
    first use."""
    slots: dict[str, list[float]] | None = None
    """The mean memory slot of each piece, and of an empty square (`.`), which an edit writes to a square.
    If the key is absent, they are measured on first use."""

    @property
    def training_flops(self) -> int | None:
        """The floating-point operations that training took in the weight matrices, if that was recorded."""
        if self.multiplies is None or self.positions is None:
            return None
        return FLOPS_PER_MULTIPLY * self.multiplies * self.positions

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the file and keep its format number, which decides the network that the weights fit."""
        version, content = read_versioned_json(path, cls.FORMAT)
        with reading(path):
            return cls.model_validate({"format": version, **content})


class TokenizerFile(ResultFile):
    """How a game is turned into tokens."""

    FILE_NAME = "tokenizer.json"
    FORMAT = 2

    kind: Literal["ply", "square", "character"]
    """Which [tokenizer](model.md#kinds) it is. That also decides the kind of model."""
    vocabulary: str | None = None
    """For `character`: every character, in the order of the token numbers."""
    files: int | None = None
    """For `ply` and `square`: the number of files on the board."""
    ranks: int | None = None
    """For `ply` and `square`: the number of ranks on the board."""
    promotions: str | None = None
    """For `ply` and `square`: the letters that a move may end with, in the order of their tokens."""


class PretrainedRecord(ResultFile):
    """It lies in the model's folder of a tier that has `pretrained`, and says where the model came from."""

    FILE_NAME = "pretrained.json"

    source: str
    """The tier's `pretrained` setting."""
    user_code: dict[str, str]
    """The hash of each layer of the user's own as it is now, so that a change reruns the later stages."""
