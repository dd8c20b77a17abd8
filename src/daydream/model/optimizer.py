"""Muon for the hidden matrices and AdamW for the rest, with the learning-rate schedule."""

import math
import os
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

from daydream.settings import TrainingSettings

MOMENTUM = float(os.environ.get("MOM", 0.9))
TABLE_RATE = float(
    os.environ.get("TABLER", 8)
)  # tables see each row seldom, so they take larger steps than matrices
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
        rest = [parameter for name, parameter in self.parameters.items() if name not in self.momenta]
        boost = TABLE_RATE if settings.optimizer == "muon" else 1
        groups = [
            {
                "params": [p for p in rest if p.dim() > 1],
                "boost": boost,
                "weight_decay": settings.weight_decay / boost,
            },
            {"params": [p for p in rest if p.dim() == 1], "boost": 1, "weight_decay": 0},
        ]
        self.adam = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)

    def step(self, step: int, each: Callable[..., Iterable[Any]] = map) -> None:
        """Apply the gradients. `each` may be a thread pool's `map`."""
        rate = self.settings.learning_rate * rate_factor(step, self.settings)
        nn.utils.clip_grad_norm_(self.parameters.values(), 1.0, foreach=None)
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
