"""Fitting a board probe to hidden states, or to the slots of a memory."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from daydream.dream.belief import Probe

_MOST_STEPS, _BATCH, _LEARNING_RATE, _WEIGHT_DECAY = 250, 192, 0.08, 0.01


class Positions(NamedTuple):
    states: np.ndarray  # [layers, positions, width], or [1, positions, squares, channels]
    plies: np.ndarray  # [positions]
    boards: np.ndarray  # [positions, squares], as indices into the symbols

    @property
    def by_square(self) -> bool:
        return self.states.ndim == 4

    def rows(self, chosen: np.ndarray | slice) -> "Positions":
        return Positions(self.states[:, chosen], self.plies[chosen], self.boards[chosen])


def fit(positions: Positions, symbols: str, random: np.random.Generator) -> Probe:
    """Softmax regression on the layer where least squares, which is far cheaper, reads the board best."""
    if positions.by_square:
        _, _, squares, channels = positions.states.shape
        slots = Positions(
            positions.states.reshape(1, -1, channels),
            positions.plies.repeat(squares),
            positions.boards.reshape(-1, 1),
        )
        return _fit_layer(slots, symbols, 0, random, _BATCH * squares)
    cut = len(positions.plies) * 4 // 5
    early, late = positions.rows(slice(cut)), positions.rows(slice(cut, None))

    def merit(layer: int) -> float:
        return float((predict(_fit_layer(early, symbols, layer, None), late) == late.boards).mean())

    return _fit_layer(positions, symbols, max(range(len(positions.states)), key=merit), random)


def predict(probe: Probe, positions: Positions) -> np.ndarray:
    return probe.logits(positions.states, positions.plies).argmax(1)


def commonest(positions: Positions, symbols: str) -> np.ndarray:
    """What each square holds most often."""
    return np.stack([(positions.boards == symbol).sum(0) for symbol in range(len(symbols))]).argmax(0)


def _fit_layer(
    positions: Positions, symbols: str, layer: int, random: np.random.Generator | None, batch: int = _BATCH
) -> Probe:
    """By least squares, or with `random` to order the batches, by softmax regression."""
    weights, biases = [], []
    for side in (0, 1):
        rows = positions.plies % 2 == side
        rows = rows if rows.any() else ~rows  # in a corpus of a few plies, one side must stand for both
        states, boards = (
            torch.from_numpy(positions.states[layer, rows]),
            torch.from_numpy(positions.boards[rows]),
        )
        mean, whitening = states.mean(0), _whitening(states)
        features = (states - mean) @ whitening
        one_hot = (boards[:, None] == torch.arange(len(symbols))[:, None]).flatten(1).float()
        # The features are uncorrelated and of unit variance, so least squares is a product.
        weight, bias = features.T @ one_hot / len(features), one_hot.mean(0)
        if random is not None:
            weight, bias = _descend(features, boards.long(), weight, (bias + 1e-4).log(), random, batch)
        weight = whitening @ weight
        weights.append(weight.view(len(mean), len(symbols), -1))
        biases.append((bias - mean @ weight).view(len(symbols), -1))
    return Probe(layer, symbols, torch.stack(weights).numpy(), torch.stack(biases).numpy())


def _whitening(states: Tensor) -> Tensor:
    variances, axes = torch.linalg.eigh(torch.atleast_2d(torch.cov(states.T.double(), correction=0)))
    return (axes / (variances.clamp(min=0) + 1e-4 * variances.mean() + 1e-12).sqrt()).float()


@torch.enable_grad()
def _descend(
    features: Tensor, boards: Tensor, weight: Tensor, bias: Tensor, random: np.random.Generator, batch: int
) -> tuple[Tensor, Tensor]:
    optimizer = torch.optim.AdamW([weight.requires_grad_()], _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
    optimizer.add_param_group({"params": [bias.requires_grad_()], "weight_decay": 0})
    steps = min(_MOST_STEPS, 20 + len(features) // 20)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    for rows in torch.from_numpy(random.integers(len(features), size=(steps, batch))):
        logits = torch.addmm(bias, features[rows], weight).view(batch, -1, boards.shape[1])
        optimizer.zero_grad()
        cross_entropy(logits, boards[rows]).backward()
        optimizer.step()
        schedule.step()
    return weight.detach(), bias.detach()
