"""How attempts are drawn from a network's logits, and the array helpers that the families share for that."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from daydream.near_misses.answers import WrittenAnswer
from daydream.util.errors import DaydreamError

# Each attempt is given this many random numbers. A model uses one for each token that it draws.
UNIFORMS_PER_ATTEMPT = 8


class Sample(NamedTuple):
    """One attempt at a move. It may be illegal, or no move at all."""

    move: str
    probability: float | None  # None if the model gives no probabilities
    written: WrittenAnswer | None = None  # an outside model's answer, without the text around it
    failure: str | None = None  # If set, an outside model's service gave no reply, and this is no attempt.
    reply: str | None = None  # all that an outside model wrote


class SlotEdit(NamedTuple):
    """An edit of a board model's memory: one square's slot is overwritten."""

    square: int
    symbol: str  # what the model is made to see there: a piece's letter, or "." for an empty square
    slot: list[float]  # the values to write, one for each channel


@dataclass(frozen=True)
class Sampling:
    """Everything that decides how attempts are drawn. `Dreamer.sampling` makes one from a user's options."""

    temperature: float = 0.9
    # The logits are squeezed into (−soft_cap, soft_cap), which makes unlikely moves likelier.
    soft_cap: float | None = None
    # Pairs of a ply and the share of a board model's squares that forget at that ply.
    forget_rate_by_ply: tuple[tuple[int, float], ...] = ()
    edits: tuple[SlotEdit, ...] = ()
    # Whether attempts are so costly that each should be drawn only when it is needed.
    lazy: bool = False

    def __post_init__(self) -> None:
        if not _is_number(self.temperature) or not 0 <= self.temperature < math.inf:
            raise DaydreamError(f"The temperature is {self.temperature!r}. Give 0 or more.")
        if self.soft_cap is not None and (not _is_number(self.soft_cap) or not 0 < self.soft_cap < math.inf):
            raise DaydreamError(f"The soft cap is {self.soft_cap!r}. Give more than 0, or none.")

    def forget_rate(self, ply: int) -> float:
        """Return the share of squares that forget at this ply, interpolated from `forget_rate_by_ply`."""
        if not self.forget_rate_by_ply:
            return 0
        plies, rates = np.transpose(self.forget_rate_by_ply)
        return float(np.interp(ply, plies, rates))

    def with_forgetting_reduced(self, reduction: float) -> "Sampling":
        """Return a copy that forgets less. A `reduction` of 0 changes nothing, and 1 ends all forgetting."""
        scaled = tuple((ply, rate * (1 - reduction)) for ply, rate in self.forget_rate_by_ply)
        return replace(self, forget_rate_by_ply=scaled)

    def probabilities(self, logits: Tensor, centre: bool = True) -> np.ndarray:
        """Turn logits […, options] into probabilities of the same shape.

        With a soft cap, the logits are first centred on their mean and then capped. A character model passes
        `centre=False`, because the reference system that it reproduces does not centre them.
        """
        logits = logits.cpu().double()
        if self.temperature == 0:
            return torch.zeros_like(logits).scatter_(-1, logits.argmax(-1, keepdim=True), 1).numpy()
        if self.soft_cap is not None:
            if centre:
                logits = logits - logits.mean(-1, keepdim=True)
            logits = self.soft_cap * torch.tanh(logits / self.soft_cap)
        logits = logits - logits.amax(-1, keepdim=True)  # A tiny temperature would otherwise overflow.
        return (logits / self.temperature).softmax(-1).numpy()


def _is_number(value: object) -> bool:
    return isinstance(value, Real)


GREEDY = Sampling(temperature=0)
PLAIN = Sampling(temperature=1)  # the network's own distribution


def sample_indices(probabilities: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """Sample an option for each uniform number in [0, 1), by inverting the cumulative distribution.

    `probabilities` is […, options]. `uniforms` and the returned indices are […, samples].
    """
    cumulative = torch.from_numpy(probabilities).cumsum(-1)
    total = cumulative[..., -1:]
    indices = torch.searchsorted(cumulative, torch.from_numpy(uniforms) * total, right=True)
    return indices.clamp_(max=probabilities.shape[-1] - 1).numpy()


def top_k(values: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's `k` largest values in falling order, and their indices in the flattened row.

    `values` is [rows, …], and both results are [rows, k]. A row with fewer than `k` values gives them all.
    """
    flat = torch.from_numpy(values).flatten(1)
    top = flat.topk(min(k, flat.shape[1]))
    return top.values.numpy(), top.indices.numpy()


def unique_per_row(choices: np.ndarray, options: int) -> tuple[np.ndarray, np.ndarray]:
    """Do what `np.unique(row, return_inverse=True)` does, for each row of integers below `options`.

    Many attempts begin with the same token, and this lets a model compute what follows that token only once.
    For `choices` [rows, n] it returns `unique` [rows, k] and `inverse` [rows, n], such that
    `unique[r, inverse[r, i]] == choices[r, i]`. A row with fewer than k values is padded with unused options.
    """
    row_index = np.arange(len(choices))[:, None]
    is_chosen = np.zeros((len(choices), options), np.bool_)
    is_chosen[row_index, choices] = True
    chosen_first = np.argsort(~is_chosen, axis=1, kind="stable")
    unique = chosen_first[:, : is_chosen.sum(1).max()]
    inverse = (is_chosen.cumsum(1) - 1)[row_index, choices]
    return np.ascontiguousarray(unique), inverse
