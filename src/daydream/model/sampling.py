"""How attempts are drawn: temperature, soft cap, and what is done to a board model's memory first."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from daydream.near_misses.answers import Written
from daydream.util.errors import DaydreamError

UNIFORMS = 8  # random numbers that one attempt may use: one a character, or one a head


class Sample(NamedTuple):
    move: str
    probability: float | None  # None from a model that gives none
    written: Written | None = None  # an outside model's own words
    failure: str | None = None  # Set where an outside model's service gave no reply, so this is no attempt.


class Edit(NamedTuple):
    square: int
    symbol: str  # as in `Game.board`
    slot: list[float]


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.9
    soft_cap: float | None = None
    forget_rate_by_ply: tuple[
        tuple[int, float], ...
    ] = ()  # at some plies, the share of squares that recall an earlier one
    edits: tuple[Edit, ...] = ()
    lazy: bool = False  # no attempt is drawn before it is needed

    def __post_init__(self) -> None:
        if not 0 <= self.temperature < math.inf:
            raise DaydreamError(f"The temperature is {self.temperature}. Give 0 or more.")
        if self.soft_cap is not None and not 0 < self.soft_cap < math.inf:
            raise DaydreamError(f"The soft cap is {self.soft_cap}. Give more than 0, or none.")

    def stale_share(self, ply: int) -> float:
        return float(np.interp(ply, *np.transpose(self.forget_rate_by_ply))) if self.forget_rate_by_ply else 0

    def with_forgetting_scaled(self, part: float) -> "Sampling":
        """With that part of the forgetting gone."""
        return replace(
            self,
            forget_rate_by_ply=tuple((ply, share * (1 - part)) for ply, share in self.forget_rate_by_ply),
        )

    def probabilities(self, logits: Tensor, centre: bool = True) -> np.ndarray:
        """Centre, cap, divide by the temperature. The reference's single head is not centred."""
        logits = logits.cpu().double()
        if self.temperature == 0:
            return torch.zeros_like(logits).scatter_(-1, logits.argmax(-1, keepdim=True), 1).numpy()
        if self.soft_cap is not None:
            centred = logits - logits.mean(-1, keepdim=True) if centre else logits
            logits = self.soft_cap * torch.tanh(centred / self.soft_cap)
        return ((logits - logits.amax(-1, keepdim=True)) / self.temperature).softmax(-1).numpy()


GREEDY = Sampling(0)
PLAIN = Sampling(1)


def pick(probabilities: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """For probabilities […, options] and uniforms […, draws] in [0, 1), the options drawn: […, draws]."""
    ladder = torch.from_numpy(probabilities).cumsum(-1)
    drawn = torch.searchsorted(ladder, torch.from_numpy(uniforms) * ladder[..., -1:], right=True)
    return drawn.clamp_(max=probabilities.shape[-1] - 1).numpy()


def largest(values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For [rows, …]: each row's largest values in falling order, and their flat indices: [rows, count]."""
    flat = torch.from_numpy(values).flatten(1)
    found = flat.topk(min(count, flat.shape[1]))
    return found.values.numpy(), found.indices.numpy()


def distinct(choices: np.ndarray, options: int) -> tuple[np.ndarray, np.ndarray]:
    """For choices [rows, n] among `options`: each row's distinct ones, padded, and each choice's index there.

    What follows a choice is then worked out once, however many attempts began with it.
    """
    row = np.arange(len(choices))[:, None]
    chosen = np.zeros((len(choices), options), np.bool_)
    chosen[row, choices] = True
    listed = np.argsort(~chosen, axis=1, kind="stable")[:, : chosen.sum(1).max()]
    return np.ascontiguousarray(listed), (chosen.cumsum(1) - 1)[row, choices]
