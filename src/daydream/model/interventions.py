"""Replaces named activations while a network runs. This is the machinery behind `Dreamer.intervene`.

An *intervention* is a user's function. It is given one activation of one game, and returns its replacement.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from daydream.util.errors import DaydreamError

Intervention = Callable[[Tensor], Any]
Interventions = Mapping[str, Intervention]  # by the name of the activation

# Attention's weights take memory in proportion to the square of a game's length.
MAX_ATTENTION_TOKENS = 4096


@dataclass(frozen=True)
class Interceptor:
    """Applies interventions in one forward pass, whose games lie end to end.

    A layer passes each of its named activations through this, and goes on with the result.
    """

    interventions: Interventions
    lengths: Sequence[int]  # the rows of each game
    prefix: str = ""

    def within(self, name: str) -> "Interceptor":
        """Return the interceptor for a part of the network, such as "layer.2", to call with "query"."""
        return replace(self, prefix=f"{name}.") if self.interventions else self

    def wants(self, name: str) -> bool:
        return self.prefix + name in self.interventions

    def __call__(self, name: str, x: Tensor, row_axis: int = 0, feature_axis: int = -1) -> Tensor:
        """Return `x`, or its replacement. The intervention sees the rows first and the features last."""
        if not self.wants(name):
            return x
        games = x.movedim((row_axis, feature_axis), (0, -1)).split(list(self.lengths))
        replaced = torch.cat([self._apply(name, game) for game in games])
        return replaced.movedim((0, -1), (row_axis, feature_axis)).contiguous()

    def for_attention(self, length: int) -> Callable[[Tensor], Tensor] | None:
        """Return a function that replaces attention's weights, or None if they are to stay as they are."""
        if not self.wants("attention"):
            return None
        if length > MAX_ATTENTION_TOKENS:
            raise DaydreamError(
                f"The game has {length:,} tokens, and attention is given for up to {MAX_ATTENTION_TOKENS:,}. "
                "Shorten the game."
            )
        return self._replace_attention

    def _replace_attention(self, weights: Tensor) -> Tensor:
        """Replace each game's part of the padded weights [games, heads, queries, keys]."""
        cached = weights.shape[3] - weights.shape[2]
        replaced = weights.clone()
        for game, length in enumerate(self.lengths):
            own = (game, slice(None), slice(length), slice(cached + length))
            replaced[own] = self._apply("attention", weights[own].transpose(0, 1)).transpose(0, 1)
        return replaced

    def _apply(self, name: str, x: Tensor) -> Tensor:
        name = self.prefix + name
        return _apply_checked(name, self.interventions[name], x)


def _apply_checked(name: str, intervention: Intervention, x: Tensor) -> Tensor:
    result = intervention(x.clone())  # It gets a copy, so that it may write to it.
    try:
        replacement = torch.as_tensor(result, dtype=x.dtype, device=x.device)
    except (TypeError, ValueError, RuntimeError):
        raise DaydreamError(
            f'The function for "{name}" returned {result!r:.40}. It must return a tensor.'
        ) from None
    if replacement.shape != x.shape:
        raise DaydreamError(
            f'The function for "{name}" was given the shape {list(x.shape)}, and returned '
            f"{list(replacement.shape)}. It must return the shape that it is given."
        )
    return replacement


NO_INTERCEPTOR = Interceptor({}, ())


def chained(first: Interventions, second: Interventions) -> Interventions:
    """Return both sets of interventions. Where they share a name, the second works on the first's result."""

    def both(name: str) -> Intervention:
        return lambda x: second[name](_apply_checked(name, first[name], x))

    return {**first, **second, **{name: both(name) for name in first.keys() & second.keys()}}


@contextmanager
def adding_to_layers(layers: Sequence[nn.Module], vectors: Mapping[int, np.ndarray]) -> Iterator[None]:
    """Within the block, add a vector to the output of some of the layers, which count from 1.

    It treats every token alike. So unlike an intervention, it does not need whole games, and costs nothing.
    """

    def add(vector: np.ndarray, _layer: nn.Module, _inputs: Any, output: Any) -> Any:
        if isinstance(output, tuple):
            return add(vector, _layer, _inputs, output[0]), *output[1:]
        return output + output.new_tensor(vector)

    with ExitStack() as hooks:
        for number, vector in vectors.items():
            hooks.enter_context(layers[number - 1].register_forward_hook(partial(add, vector)))
        yield
