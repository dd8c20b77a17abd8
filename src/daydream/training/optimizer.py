"""The optimizer and its learning-rate schedule.

Muon is SGD with Nesterov momentum, in which each matrix's update is orthogonalised before it is applied.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from daydream.settings import TrainingSettings

MUON_MOMENTUM = 0.9
MAX_GRADIENT_NORM = 1.0

# Beside Muon, AdamW trains lookup tables and other matrices at these multiples of the learning rate.
# A table sees each of its rows seldom, and the logit of a recurrence's gate has far to travel.
TABLE_RATE_MULTIPLE = 2
GATE_RATE_MULTIPLE = 5  # At 8, a gate may shut for good before the memory has a use for it.

LINEAR_DECAY_SHARE = 0.6  # The linear schedule falls to 0 over this last share of the steps after warm-up.
COSINE_FLOOR = 0.1  # The cosine schedule ends at this share of the peak rate.

NEWTON_SCHULZ_STEPS = 5
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)


def schedule_factor(step: int, settings: TrainingSettings) -> float:
    """Return the share of the peak learning rate to use at a step, which is counted from 0."""
    if step < settings.warmup:
        return (step + 1) / (settings.warmup + 1)
    progress = (step - settings.warmup) / max(1, settings.steps - settings.warmup)
    if settings.schedule == "cosine":
        return COSINE_FLOOR + (1 - COSINE_FLOOR) / 2 * (1 + math.cos(math.pi * progress))
    return min(1, (1 - progress) / LINEAR_DECAY_SHARE)


def orthogonalise(matrix: Tensor) -> Tensor:
    """Push every singular value of a matrix towards 1, by Keller Jordan's Newton–Schulz iteration.

    torch.optim.Muon is not used because it does this in bfloat16, which many CPUs emulate at a sixtieth of
    the speed.
    """
    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    is_tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if is_tall else matrix  # [shorter side, longer side]
    x = x / (x.norm() + 1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x @ x.T  # [shorter side, shorter side]
        polynomial = torch.addmm(gram, gram, gram, beta=b, alpha=c)  # b·gram + c·gram²
        x = torch.addmm(x, polynomial, x, beta=a)  # a·x + polynomial·x
    return x.T if is_tall else x


class _AdamState(NamedTuple):
    """What AdamW keeps for one parameter, under torch's names."""

    step: Tensor
    exp_avg: Tensor
    exp_avg_sq: Tensor


class _AdamGroup(NamedTuple):
    """The hyperparameters that a group of AdamW's parameters share."""

    rate_multiple: float
    weight_decay: float


class Optimizer:
    """Muon for the weights of a network's linear layers, and AdamW for its other parameters.

    With `training.optimizer: adamw`, AdamW trains them all. It is called in its functional form, because
    the class torch.optim.AdamW would load torch's compiler, which takes seconds.
    """

    def __init__(self, network: nn.Module, settings: TrainingSettings) -> None:
        self._settings = settings
        self._parameters = {name: each for name, each in network.named_parameters() if each.requires_grad}
        self._muon_momenta = {
            name: torch.zeros_like(parameter)
            for name, parameter in self._parameters.items()
            if settings.optimizer == "muon" and name.endswith("weight") and parameter.dim() == 2
        }
        self._adam_states = {
            name: _AdamState(
                parameter.new_zeros(()), torch.zeros_like(parameter), torch.zeros_like(parameter)
            )
            for name, parameter in self._parameters.items()
            if name not in self._muon_momenta
        }
        self._names_by_adam_group: dict[_AdamGroup, list[str]] = defaultdict(list)
        for name in self._adam_states:
            self._names_by_adam_group[self._adam_group_of(name)].append(name)

    def step(self, step: int, map_jobs: Callable[..., Iterable[Any]] = map) -> None:
        """Clip the parameters' gradients, and apply them at the learning rate of this step.

        The updates are independent of each other, so `map_jobs` may be a thread pool's `map`.
        """
        rate = self._settings.learning_rate * schedule_factor(step, self._settings)
        nn.utils.clip_grad_norm_(self._parameters.values(), MAX_GRADIENT_NORM)
        jobs = [
            partial(self._apply_adamw, names, group) for group, names in self._names_by_adam_group.items()
        ]
        jobs += [partial(self._apply_muon, name) for name in self._muon_momenta]
        list(map_jobs(lambda job: job(rate), jobs))

    def state_dict(self) -> dict[str, Tensor]:
        """Return the optimizer's own tensors, not copies of them, by the names that a checkpoint uses."""
        tensors = {f"muon/{name}": momentum for name, momentum in self._muon_momenta.items()}
        for name, state in self._adam_states.items():
            for index, tensor in enumerate(state):
                tensors[f"adam/{name}/{index}"] = tensor
        return tensors

    def load_state_dict(self, tensors: dict[str, Tensor]) -> None:
        for name, tensor in self.state_dict().items():
            tensor.copy_(tensors[name])

    def _adam_group_of(self, name: str) -> _AdamGroup:
        is_matrix = self._parameters[name].dim() > 1
        if not is_matrix:
            return _AdamGroup(rate_multiple=1, weight_decay=0)
        if not self._muon_momenta:
            multiple = 1
        elif ".table." in name:  # a recurrence's table of gates
            multiple = GATE_RATE_MULTIPLE
        else:
            multiple = TABLE_RATE_MULTIPLE
        return _AdamGroup(multiple, self._settings.weight_decay)

    @torch.no_grad()
    def _apply_adamw(self, names: list[str], group: _AdamGroup, rate: float) -> None:
        parameters: list[Tensor] = [self._parameters[name] for name in names]
        states = [self._adam_states[name] for name in names]
        adamw(
            params=parameters,
            grads=[cast(Tensor, parameter.grad) for parameter in parameters],
            exp_avgs=[state.exp_avg for state in states],
            exp_avg_sqs=[state.exp_avg_sq for state in states],
            max_exp_avg_sqs=[],
            state_steps=[state.step for state in states],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.99,
            lr=rate * group.rate_multiple,
            # AdamW multiplies the decay by the rate, and a faster group should not decay faster.
            weight_decay=group.weight_decay / group.rate_multiple,
            eps=1e-8,
            maximize=False,
        )

    @torch.no_grad()
    def _apply_muon(self, name: str, rate: float) -> None:
        parameter = self._parameters[name]  # [outputs, inputs]
        momentum = self._muon_momenta[name]
        assert parameter.grad is not None
        momentum.lerp_(parameter.grad, 1 - MUON_MOMENTUM)
        update = orthogonalise(parameter.grad.lerp(momentum, MUON_MOMENTUM))
        scale = max(1, parameter.shape[0] / parameter.shape[1]) ** 0.5
        parameter.mul_(1 - rate * self._settings.weight_decay)
        parameter.sub_(update, alpha=rate * scale)
