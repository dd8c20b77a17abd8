"""Muon for the hidden matrices and AdamW for the rest, with the learning-rate schedule."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from daydream.settings import TrainingSettings

MOMENTUM = 0.9
# Multiples of Muon's rate. A table sees each row seldom, and a gate's logit has far to travel.
TABLE_RATE = 2
GATE_RATE = 5  # at 8, a gate may shut for good before the memory has a use for it
DECAY_SHARE = 0.6  # of the steps, under the linear schedule


def rate_factor(step: int, settings: TrainingSettings) -> float:
    if step < settings.warmup:
        return (step + 1) / (settings.warmup + 1)
    done = (step - settings.warmup) / max(1, settings.steps - settings.warmup)
    if settings.schedule == "cosine":
        return 0.1 + 0.45 * (1 + math.cos(math.pi * done))
    return min(1, (1 - done) / DECAY_SHARE)


def orthogonalise(matrix: Tensor) -> Tensor:
    """Push every singular value towards 1, by Keller Jordan's Newton–Schulz iteration.

    torch.optim.Muon does this in bfloat16, which many CPUs emulate at a sixtieth of the speed.
    """
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = x / (x.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    return x.T if tall else x


class Optimizer:
    def __init__(self, network: nn.Module, settings: TrainingSettings) -> None:
        self.settings = settings
        self.parameters = dict(network.named_parameters())
        self.momenta = {
            name: torch.zeros_like(parameter)
            for name, parameter in self.parameters.items()
            if settings.optimizer == "muon" and name.endswith("weight")
        }
        # AdamW's step count and two moments. Its class would load torch's compiler, which takes seconds.
        self.adam = {
            name: [parameter.new_zeros(()), torch.zeros_like(parameter), torch.zeros_like(parameter)]
            for name, parameter in self.parameters.items()
            if name not in self.momenta
        }
        self._groups: dict[tuple[float, float], list[str]] = defaultdict(list)  # by boost and decay
        for name in self.adam:
            matrix = self.parameters[name].dim() > 1
            boost = (GATE_RATE if ".table." in name else TABLE_RATE) if matrix and self.momenta else 1
            self._groups[boost, matrix * settings.weight_decay].append(name)

    def step(self, step: int, each: Callable[..., Iterable[Any]] = map) -> None:
        """Apply the gradients. `each` may be a thread pool's `map`."""
        rate = self.settings.learning_rate * rate_factor(step, self.settings)
        nn.utils.clip_grad_norm_(self.parameters.values(), 1.0)
        jobs = [partial(self._adamw, names, *group) for group, names in self._groups.items()]
        jobs += [partial(self._muon, name) for name in self.momenta]
        list(each(lambda job: job(rate), jobs))

    @torch.no_grad()
    def _adamw(self, names: list[str], boost: float, decay: float, rate: float) -> None:
        parameters: list[Tensor] = [self.parameters[name] for name in names]
        steps, means, squares = map(list, zip(*(self.adam[name] for name in names), strict=True))
        adamw(
            parameters,
            [cast(Tensor, parameter.grad) for parameter in parameters],
            means,
            squares,
            [],
            steps,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.99,
            lr=rate * boost,
            weight_decay=decay / boost,
            eps=1e-8,
            maximize=False,
        )

    @torch.no_grad()
    def _muon(self, name: str, rate: float) -> None:
        parameter, momentum = self.parameters[name], self.momenta[name]
        assert parameter.grad is not None
        momentum.lerp_(parameter.grad, 1 - MOMENTUM)
        update = orthogonalise(parameter.grad.lerp(momentum, MOMENTUM))
        scale = max(1, parameter.shape[0] / parameter.shape[1]) ** 0.5
        parameter.mul_(1 - rate * self.settings.weight_decay).sub_(update, alpha=rate * scale)

    def state(self) -> dict[str, Tensor]:
        return {f"muon/{name}": momentum for name, momentum in self.momenta.items()} | {
            f"adam/{name}/{index}": part
            for name, parts in self.adam.items()
            for index, part in enumerate(parts)
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        for label, tensor in self.state().items():
            tensor.copy_(tensors[label])
