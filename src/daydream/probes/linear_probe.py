"""Fitting a board probe to hidden states, or to the slots of a memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import cross_entropy

from daydream.probes.belief import Probe

_MOST_STEPS, _BATCH, _LEARNING_RATE, _WEIGHT_DECAY = 250, 192, 0.08, 0.01


class Examples(NamedTuple):
    states: np.ndarray  # [positions, width], or [positions, squares, channels]
    plies: np.ndarray  # [positions]
    boards: np.ndarray  # [positions, squares], as indices into the symbols

    def rows(self, chosen: np.ndarray | slice) -> "Examples":
        return Examples(*(part[chosen] for part in self))


def fit(examples: Examples, symbols: str, random: Generator | None, layer: int = 0) -> Probe:
    """By softmax regression, or without `random` to order its batches, by least squares."""
    batch = _BATCH
    if examples.states.ndim == 3:
        _, squares, channels = examples.states.shape
        batch *= squares
        examples = Examples(
            examples.states.reshape(-1, channels),
            examples.plies.repeat(squares),
            examples.boards.reshape(-1, 1),
        )
    sides = [examples.plies % 2 == side for side in (0, 1)]
    maps = [_fit_map(examples.rows(rows), symbols, random, batch) for rows in sides if rows.any()]
    # Where the examples have one side to move, its map stands for both.
    weight, bias = (np.stack(pair) for pair in zip(maps[0], maps[-1], strict=True))
    return Probe(layer, symbols, weight, bias)


def best_layer(layers: Sequence[Examples], symbols: str) -> int:
    """Where least squares, which is cheap, reads the board best in a held-back fifth of the examples."""

    def merit(examples: Examples) -> float:
        cut = len(examples.plies) * 4 // 5
        late = examples.rows(slice(cut, None))
        return float((predict(fit(examples.rows(slice(cut)), symbols, None), late) == late.boards).mean())

    return int(np.argmax([merit(examples) for examples in layers]))


def predict(probe: Probe, examples: Examples) -> np.ndarray:
    return probe.logits(examples.states, examples.plies).argmax(1)


def commonest(boards: np.ndarray, symbols: str) -> np.ndarray:
    """What each square holds most often."""
    return np.stack([(boards == symbol).sum(0) for symbol in range(len(symbols))]).argmax(0)


def _fit_map(
    examples: Examples, symbols: str, random: Generator | None, batch: int
) -> tuple[np.ndarray, np.ndarray]:
    states = torch.from_numpy(examples.states)
    boards = torch.from_numpy(examples.boards)
    mean = states.mean(0)
    whitening = _whitening(states)
    features = (states - mean) @ whitening
    one_hot = (boards[:, None] == torch.arange(len(symbols))[:, None]).flatten(1).float()
    # The features are uncorrelated and of unit variance, so least squares is a product.
    weight = features.T @ one_hot / len(features)
    bias = one_hot.mean(0)
    if random is not None:
        weight, bias = _descend(features, boards.long(), weight, (bias + 1e-4).log(), random, batch)
    weight = whitening @ weight
    return weight.view(len(mean), len(symbols), -1).numpy(), (bias - mean @ weight).view(
        len(symbols), -1
    ).numpy()


def _whitening(states: Tensor) -> Tensor:
    variances, axes = torch.linalg.eigh(torch.atleast_2d(torch.cov(states.T.double(), correction=0)))
    return (axes / (variances.clamp(min=0) + 1e-4 * variances.mean() + 1e-12).sqrt()).float()


@torch.enable_grad()
def _descend(
    features: Tensor, boards: Tensor, weight: Tensor, bias: Tensor, random: Generator, batch: int
) -> tuple[Tensor, Tensor]:
    optimizer = torch.optim.AdamW([weight.requires_grad_()], _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
    optimizer.add_param_group({"params": [bias.requires_grad_()], "weight_decay": 0})
    steps = min(_MOST_STEPS, 20 + len(features) // 20)
    batch = min(batch, len(features))
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    for rows in torch.from_numpy(random.integers(len(features), size=(steps, batch))):
        logits = torch.addmm(bias, features[rows], weight).view(batch, -1, boards.shape[1])
        optimizer.zero_grad()
        cross_entropy(logits, boards[rows]).backward()
        optimizer.step()
        schedule.step()
    return weight.detach(), bias.detach()
