"""Fitting a linear probe, which reads the board from a layer's output or from the slots of a memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from daydream.model.board.slot_probe import fit_slot_probe
from daydream.probes.belief import Probe

# Softmax regression takes MIN_STEPS, and one more for every EXAMPLES_PER_STEP examples, up to a limit.
MIN_STEPS = 20
EXAMPLES_PER_STEP = 20
_MOST_STEPS = 250
BATCH_POSITIONS = 192
LEARNING_RATE = 0.08
WEIGHT_DECAY = 0.01


class ProbeExamples(NamedTuple):
    """One of a network's activations at some positions, with the true boards."""

    activations: np.ndarray  # [positions, width] for a layer, or [positions, squares, channels] for a memory
    plies: np.ndarray  # [positions]
    boards: np.ndarray  # [positions, squares], as indices into the probe's symbols

    def select(self, rows: np.ndarray | slice) -> "ProbeExamples":
        return ProbeExamples(self.activations[rows], self.plies[rows], self.boards[rows])


def fit_linear_probe(
    examples: ProbeExamples, symbols: str, random: Generator | None, layer: int = 0
) -> Probe:
    """Fit a probe by softmax regression, with `random` choosing the batches.

    If `random` is None, a layer's probe is fitted by least squares alone, which is far cheaper. A memory's
    probe never needs `random`. `symbols` lists everything that a square can hold. `layer` is only recorded in
    the probe.
    """
    is_memory = examples.activations.ndim == 3
    weights = []
    biases = []
    for side in (0, 1):
        rows = examples.plies % 2 == side
        if rows.any():
            chosen = examples.select(rows)
            weight, bias = _fit_memory(chosen, symbols) if is_memory else _fit_layer(chosen, symbols, random)
            weights.append(weight)
            biases.append(bias)
    if len(weights) == 1:  # The examples have only one side to move, whose weights must serve both.
        weights *= 2
        biases *= 2
    return Probe(layer, symbols, np.stack(weights), np.stack(biases))


def choose_best_layer(examples_by_layer: Sequence[ProbeExamples], symbols: str) -> int:
    """Return the layer from which least squares reads the board best, in a held-out fifth of the data."""
    accuracies = []
    for examples in examples_by_layer:
        split = len(examples.plies) * 4 // 5
        probe = fit_linear_probe(examples.select(slice(split)), symbols, random=None)
        held_back = examples.select(slice(split, None))
        accuracies.append((predict_boards(probe, held_back) == held_back.boards).mean())
    return int(np.argmax(accuracies))


def predict_boards(probe: Probe, examples: ProbeExamples) -> np.ndarray:
    """Return the boards that the probe reads, [positions, squares], as indices into its symbols."""
    return probe.logits(examples.activations, examples.plies).argmax(1)


def _fit_memory(examples: ProbeExamples, symbols: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a weight [channels, symbols, 1] and a bias [symbols, 1], which serve every slot."""
    slots = torch.from_numpy(examples.activations).flatten(0, 1)
    occupants = torch.from_numpy(examples.boards).flatten().long()
    weight, bias = fit_slot_probe(slots, occupants, len(symbols))
    return weight[..., None].numpy(), bias[..., None].numpy()


def _fit_layer(
    examples: ProbeExamples, symbols: str, random: Generator | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return a weight [width, symbols, squares] and a bias [symbols, squares] for these examples."""
    activations = torch.from_numpy(examples.activations)  # [examples, width]
    boards = torch.from_numpy(examples.boards)  # [examples, squares]
    mean = activations.mean(0)
    whitening = _whitening_matrix(activations)
    features = (activations - mean) @ whitening  # [examples, width]
    holds_symbol = boards[:, None] == torch.arange(len(symbols))[:, None]  # [examples, symbols, squares]
    one_hot = holds_symbol.flatten(1).float()

    # The features are uncorrelated and of unit variance, so least squares needs only this product.
    weight = features.T @ one_hot / len(features)  # [width, symbols × squares]
    bias = one_hot.mean(0)  # [symbols × squares]
    if random is not None:
        log_frequencies = (bias + 1e-4).log()
        weight, bias = _softmax_regression(features, boards.long(), weight, log_frequencies, random)

    # Fold the centring and the whitening in, so that the probe applies to raw activations.
    weight = whitening @ weight
    bias = bias - mean @ weight
    return weight.view(len(mean), len(symbols), -1).numpy(), bias.view(len(symbols), -1).numpy()


def _whitening_matrix(activations: Tensor) -> Tensor:
    """Return the matrix, [width, width], that makes centred activations uncorrelated and of unit variance."""
    covariance = torch.atleast_2d(torch.cov(activations.T.double(), correction=0))
    variances, axes = torch.linalg.eigh(covariance)
    # The small terms keep an axis along which nothing varies from being blown up.
    deviations = (variances.clamp(min=0) + 1e-4 * variances.mean() + 1e-12).sqrt()
    return (axes / deviations).float()


@torch.enable_grad()
def _softmax_regression(
    features: Tensor, boards: Tensor, weight: Tensor, bias: Tensor, random: Generator
) -> tuple[Tensor, Tensor]:
    """Start from this weight and bias, and return them after AdamW has lowered the boards' cross-entropy."""
    optimizer = torch.optim.AdamW([weight.requires_grad_()], LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    optimizer.add_param_group({"params": [bias.requires_grad_()], "weight_decay": 0})
    steps = min(_MOST_STEPS, MIN_STEPS + len(features) // EXAMPLES_PER_STEP)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, start_factor=1, end_factor=0, total_iters=steps)
    batch_size = min(BATCH_POSITIONS, len(features))
    squares = boards.shape[1]
    for rows in torch.from_numpy(random.integers(len(features), size=(steps, batch_size))):
        logits = torch.addmm(bias, features[rows], weight).view(batch_size, -1, squares)
        optimizer.zero_grad()
        F.cross_entropy(logits, boards[rows]).backward()
        optimizer.step()
        schedule.step()
    return weight.detach(), bias.detach()
