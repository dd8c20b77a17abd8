"""What a family of models provides. Nothing outside `model/` asks which family it holds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from daydream.model.description import MODEL_FORMAT
from daydream.settings import ModelSettings
from daydream.util.seeds import stream


class Network(nn.Module):
    """A family's weights, and how it reads a game."""

    tokens_per_ply: ClassVar[int]  # positions of the context that a move takes, roughly
    version: ClassVar[int] = MODEL_FORMAT
    attempts_at_once: ClassVar[int] = 4096
    needs_full_pass: ClassVar[bool] = False  # whether each turn costs a pass over the whole game
    probed_in_memory: ClassVar[bool] = False  # whether the board is looked for there, or in the layers

    def __init__(self, settings: ModelSettings, tokenizer: Any, kinds: int) -> None:
        """For an army of `kinds` kinds of piece. The weights mean nothing until they are drawn or loaded."""
        super().__init__()
        self.settings = settings
        self.tokenizer = tokenizer
        self._offsets: dict[int, Tensor] = {}

    @classmethod
    def blank(cls, settings: ModelSettings, tokenizer: Any, kinds: int) -> Self:
        with torch.random.fork_rng(devices=[]):  # nn.Linear draws from the caller's global stream
            return cls(settings, tokenizer, kinds)

    @classmethod
    def untrained(cls, settings: ModelSettings, tokenizer: Any, kinds: int, seed: int = 0) -> Self:
        network = cls.blank(settings, tokenizer, kinds)
        random = torch.Generator().manual_seed(int(stream(seed, "weights").integers(2**63)))
        for name, parameter in network.named_parameters():
            if parameter.dim() > 1:
                nn.init.normal_(parameter, std=network.init_std(name, parameter), generator=random)
        return network

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def size(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def init_std(self, name: str, parameter: Tensor) -> float:
        raise NotImplementedError

    def activations(self, games: Sequence[Sequence[str]]) -> dict[str, Tensor]:
        """Each is [positions, …], for the games end to end: a position before each ply and after the last."""
        raise NotImplementedError

    @contextmanager
    def steering(self, offsets: dict[int, Tensor]) -> Iterator[None]:
        """Add a vector to each of these layers' output, at every position."""
        self._offsets = offsets
        try:
            yield
        finally:
            self._offsets = {}

    def steered(self, layer: int, x: Tensor) -> Tensor:
        return x + self._offsets[layer] if layer in self._offsets else x


def layer_name(layer: int) -> str:
    """Among the activations. Layer 0 is the embedding."""
    return f"layer.{layer}"


class Objective(Protocol):
    """A family's batches and its loss on them.

    A batch depends on its random stream alone, so a resumed run needs no state of the objective's.
    """

    macs_per_position: int  # multiply-adds in the weight matrices, for one position of a batch

    def batch(self, size: int, random: Generator) -> Any: ...

    def loss_terms(self, batch: Any, random: Generator) -> dict[str, Tensor]:
        """Return the weighted terms by name. The loss is their sum."""

    def validation_loss(self, games: Sequence[list[str]]) -> float:
        """The cross-entropy of a move, or of a character for a character model."""

    def close(self) -> None: ...
