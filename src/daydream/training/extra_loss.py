"""Adds a loss from a user's own Python file to any family's objective."""

from collections.abc import Sequence
from typing import Any

from numpy.random import Generator
from torch import Tensor

from daydream.model.network import Network, Objective
from daydream.util.errors import DaydreamError
from daydream.util.user_code import import_user_object

_CONTRACT = "It is called as loss(module, games), and must return a tensor that holds one number."


class WithExtraLoss:
    """An objective with one more term, "extra", which a user's function computes from the same games."""

    def __init__(self, objective: Objective, network: Network, name: str) -> None:
        """`name` is "python:MODULE:FUNCTION"."""
        self._objective = objective
        self._network = network
        self._name = name
        self._function = import_user_object(name)
        self.macs_per_position = objective.macs_per_position

    def batch(self, size: int, random: Generator) -> Any:
        return self._objective.batch(size, random)

    def games_in(self, batch: Any) -> list[list[str]]:
        return self._objective.games_in(batch)

    def loss_terms(self, batch: Any, random: Generator) -> dict[str, Tensor]:
        games = self._network.encode(self.games_in(batch))
        try:
            extra = self._function(self._network, games)
        except Exception as error:
            raise DaydreamError(f"{self._name} raised {error!r}. {_CONTRACT}") from error
        if not isinstance(extra, Tensor) or extra.numel() != 1:
            returned = f"the shape {list(extra.shape)}" if isinstance(extra, Tensor) else f"{extra!r:.40}"
            raise DaydreamError(f"{self._name} returned {returned}. {_CONTRACT}")
        if not extra.requires_grad:
            raise DaydreamError(
                f"What {self._name} returned has no gradient, so it would teach nothing. "
                "Compute it from the module, in torch."
            )
        return self._objective.loss_terms(batch, random) | {"extra": extra.reshape(())}

    def validation_loss(self, games: Sequence[list[str]]) -> float:
        """Return the family's own validation loss, so that runs with and without the extra loss compare."""
        return self._objective.validation_loss(games)

    def close(self) -> None:
        self._objective.close()
