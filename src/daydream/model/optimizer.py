"""Muon for the hidden matrices and AdamW for the rest, with the learning-rate schedule."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

from daydream.settings import TrainingSettings

MOMENTUM = 0.9
# Multiples of Muon's rate. A table sees each row seldom, and a gate's logit has far to travel.
TABLE_RATE, GATE_RATE = 2, 8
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
        self.settings, self.parameters = settings, dict(network.named_parameters())
        self.momenta = {
            name: torch.zeros_like(parameter)
            for name, parameter in self.parameters.items()
            if settings.optimizer == "muon" and name.endswith("weight")
        }
        groups: dict[tuple[float, bool], list[nn.Parameter]] = {}
        for name, parameter in self.parameters.items():
            if name not in self.momenta:
                matrix = parameter.dim() > 1
                boost = (GATE_RATE if ".table." in name else TABLE_RATE) if matrix and self.momenta else 1
                groups.setdefault((boost, matrix), []).append(parameter)
        options = [
            {"params": members, "boost": boost, "weight_decay": matrix * settings.weight_decay / boost}
            for (boost, matrix), members in groups.items()
        ]
        self.adam = torch.optim.AdamW(options, betas=(0.9, 0.99), fused=True)

    def step(self, step: int, each: Callable[..., Iterable[Any]] = map) -> None:
        """Apply the gradients. `each` may be a thread pool's `map`."""
        rate = self.settings.learning_rate * rate_factor(step, self.settings)
        nn.utils.clip_grad_norm_(self.parameters.values(), 1.0)
        for group in self.adam.param_groups:
            group["lr"] = rate * group["boost"]
        self.adam.step()
        list(each(lambda name: self._muon(name, rate), self.momenta))

    @torch.no_grad()
    def _muon(self, name: str, rate: float) -> None:
        parameter, momentum = self.parameters[name], self.momenta[name]
        assert parameter.grad is not None
        momentum.lerp_(parameter.grad, 1 - MOMENTUM)
        update = orthogonalise(parameter.grad.lerp(momentum, MOMENTUM))
        scale = max(1, parameter.shape[0] / parameter.shape[1]) ** 0.5
        parameter.mul_(1 - rate * self.settings.weight_decay).sub_(update, alpha=rate * scale)

    def state(self) -> dict[str, Tensor]:
        adam = self.adam.state_dict()["state"]
        return {f"muon/{name}": momentum for name, momentum in self.momenta.items()} | {
            f"adam/{index}/{key}": tensor for index, entry in adam.items() for key, tensor in entry.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        adam: dict[int, dict[str, Tensor]] = {}
        for label, tensor in tensors.items():
            kind, *path = label.split("/")
            if kind == "muon":
                self.momenta[path[0]].copy_(tensor)
            elif kind == "adam":
                adam.setdefault(int(path[0]), {})[path[1]] = tensor
        self.adam.load_state_dict({"state": adam, "param_groups": self.adam.state_dict()["param_groups"]})
