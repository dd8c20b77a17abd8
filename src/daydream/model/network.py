"""The base class of every family's network."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from daydream.results.model import ModelFile
from daydream.settings import ModelSettings
from daydream.util.seeds import stream


class Network(nn.Module):
    """A family's weights, with the facts about the family that other packages need.

    The names of a subclass's submodules and parameters are the names in the weights file, and the order in
    which they are created decides their random initial values. To change either is to change the model.
    """

    # Roughly how many positions of the context one move takes.
    tokens_per_ply: ClassVar[int]
    # The format of the model folder that this network is saved in.
    version: ClassVar[int] = ModelFile.FORMAT
    # How many attempts to sample or score in one call. It bounds the memory that a call takes.
    max_attempts_per_call: ClassVar[int] = 4096
    # Whether each turn costs a pass over the whole game, and not just over its last move.
    needs_full_pass: ClassVar[bool] = False
    # Whether a probe should look for the board in the activation "memory", and not in the layers.
    probed_in_memory: ClassVar[bool] = False

    def __init__(self, settings: ModelSettings, tokenizer: Any, piece_types: int) -> None:
        """Make the layers, for a rule set with so many types of piece.

        The weights mean nothing yet. Use `untrained` for random ones, or `uninitialised` to load stored ones.
        """
        super().__init__()
        self.settings = settings
        self.tokenizer = tokenizer
        self._steering_vectors: dict[int, Tensor] = {}

    @classmethod
    def uninitialised(cls, settings: ModelSettings, tokenizer: Any, piece_types: int) -> Self:
        """Return a network to load weights into."""
        # nn.Linear draws from torch's global random stream, which belongs to the caller.
        with torch.random.fork_rng(devices=[]):
            return cls(settings, tokenizer, piece_types)

    @classmethod
    def untrained(cls, settings: ModelSettings, tokenizer: Any, piece_types: int, seed: int = 0) -> Self:
        """Return a network whose weights are drawn at random from `seed`."""
        network = cls.uninitialised(settings, tokenizer, piece_types)
        random = torch.Generator().manual_seed(int(stream(seed, "weights").integers(2**63)))
        for name, parameter in network.named_parameters():
            if parameter.dim() > 1:  # The only vectors are the norms' gains, which start at 1.
                nn.init.normal_(parameter, std=network.init_std(name, parameter), generator=random)
        return network

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def size(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def tensor(self, array: np.ndarray) -> Tensor:
        """Return the array as a tensor on this network's device."""
        return torch.from_numpy(array).to(self.device)

    def init_std(self, name: str, parameter: Tensor) -> float:
        """Return the standard deviation of a parameter's random initial values."""
        raise NotImplementedError

    def activations(self, games: Sequence[Sequence[str]]) -> dict[str, Tensor]:
        """Return the activations by name, each as [positions, …] with the games end to end.

        A game has a position before each of its plies, and one after the last.
        """
        raise NotImplementedError

    @contextmanager
    def steering(self, vectors: dict[int, Tensor]) -> Iterator[None]:
        """Within the block, add a vector to some layers' output at every position. Layers count from 1."""
        self._steering_vectors = vectors
        try:
            yield
        finally:
            self._steering_vectors = {}

    def apply_steering(self, layer: int, x: Tensor) -> Tensor:
        """Return a layer's output `x`, plus the vector that `steering` has set for that layer, if any."""
        if layer in self._steering_vectors:
            return x + self._steering_vectors[layer]
        return x


def layer_name(layer: int) -> str:
    """Return the name of a layer's output among the activations. Layer 0 is the embedding."""
    return f"layer.{layer}"


class Objective(Protocol):
    """What the trainer needs to train one family of model: its batches, and its loss on them.

    A batch depends on its random stream alone, so a resumed run needs no state from the objective.
    """

    macs_per_position: int  # the multiply-adds in the weight matrices, for one position of a batch

    def batch(self, size: int, random: Generator) -> Any:
        """Draw a batch of about `size` positions."""

    def loss_terms(self, batch: Any, random: Generator) -> dict[str, Tensor]:
        """Return the weighted terms by name. The loss is their sum."""

    def validation_loss(self, games: Sequence[list[str]]) -> float:
        """Return the mean cross-entropy of a move in these games. A character model's is of a character."""

    def close(self) -> None:
        """Release the files that hold the training games."""
