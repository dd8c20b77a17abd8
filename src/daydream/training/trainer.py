"""The inner loop of training: it makes batches, takes their gradients and applies the optimizer."""

import ctypes
import sys
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import reduce
from typing import Any, NamedTuple, Self

import torch
from numpy.random import Generator
from torch import Tensor

from daydream.model.devices import prepare_training, trains_in_bfloat16
from daydream.model.network import Network, Objective
from daydream.settings import TrainingSettings
from daydream.training.optimizer import Optimizer
from daydream.util.seeds import stream

# The numbers of mallopt's options, from glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_TOP_PAD = -2
_M_MMAP_THRESHOLD = -3
_MEBIBYTE = 1 << 20


class _LossAndGradients(NamedTuple):
    """The outcome of a forward and a backward pass, or the sum of several such outcomes."""

    loss_terms: dict[str, Tensor]
    gradients: list[Tensor]  # in the order of the network's parameters


class Trainer:
    """Takes the optimizer steps of one training.

    Use it as a context manager, which also closes the objective.

    A step's batch is split into micro-batches, which a pool of threads makes before they are needed. On a CPU
    the same threads also take the gradients, a micro-batch each. Small matrices split badly over cores, so
    that is faster than torch's own threading. The gradients are summed in a fixed order, so the weights do
    not depend on which thread finishes first.
    """

    def __init__(
        self, network: Network, objective: Objective, settings: TrainingSettings, threads: int
    ) -> None:
        self._network = network
        self._objective = objective
        self._settings = settings
        self._optimizer = Optimizer(network, settings)
        self._parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self._uses_bfloat16 = trains_in_bfloat16(network.device)
        prepare_training(network.device)
        _keep_freed_memory()

        on_cpu = network.device.type == "cpu"
        workers = min(threads, settings.micro_batches) if on_cpu else threads
        threads_per_worker = max(1, threads // workers)
        self._threads_before = torch.get_num_threads()
        torch.set_num_threads(threads_per_worker)
        self._pool = ThreadPoolExecutor(workers, initializer=_prepare_worker, initargs=(threads_per_worker,))
        self._map = self._pool.map if on_cpu else map
        self._steps_prefetched = 1 if on_cpu else max(2, 2 * threads // settings.micro_batches)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._objective.close()
        torch.set_num_threads(self._threads_before)

    def steps(self, steps_done: int) -> Iterator[tuple[int, dict[str, float]]]:
        """Take the remaining steps. After each, yield the number of steps done and the terms of its loss."""
        total_steps = self._settings.steps
        micro_batches = self._settings.micro_batches
        first_steps = range(steps_done, min(total_steps, steps_done + self._steps_prefetched))
        prefetched = deque(self._prefetch(step) for step in first_steps)
        for step in range(steps_done, total_steps):
            batches = [future.result() for future in prefetched.popleft()]
            self._set_training_mode(True)
            outcomes = self._map(self._take_gradients, batches, [step] * micro_batches, range(micro_batches))
            # The pool works in order, so a later step's batches are queued behind this step's gradients.
            if step + self._steps_prefetched < total_steps:
                prefetched.append(self._prefetch(step + self._steps_prefetched))
            summed = reduce(_add_outcomes, outcomes)
            self._set_training_mode(False)
            for parameter, gradient in zip(self._parameters, summed.gradients, strict=True):
                parameter.grad = gradient.contiguous()
            self._optimizer.step(step, self._map)
            yield step + 1, {name: float(term) / micro_batches for name, term in summed.loss_terms.items()}

    def state_dict(self) -> dict[str, Tensor]:
        """Return the weights and the optimizer's state, for a checkpoint."""
        weights = {f"weights/{name}": tensor for name, tensor in self._network.state_dict().items()}
        return weights | self._optimizer.state_dict()

    def load_state_dict(self, tensors: dict[str, Tensor]) -> None:
        weights = {name: tensors[f"weights/{name}"] for name in self._network.state_dict()}
        self._network.load_state_dict(weights)
        self._optimizer.load_state_dict(tensors)

    def _set_training_mode(self, is_training: bool) -> None:
        """Switch the network's mode, which only a user's own layer reads. Between steps it is evaluated."""
        if self._network.settings.user_layers:
            self._network.train(is_training)

    def _prefetch(self, step: int) -> list[Future[Any]]:
        """Have the pool start on the micro-batches of a step."""
        settings = self._settings
        size = settings.batch // settings.micro_batches
        return [
            self._pool.submit(self._objective.batch, size, batch_stream(settings.seed, step, micro_batch))
            for micro_batch in range(settings.micro_batches)
        ]

    def _take_gradients(self, batch: Any, step: int, micro_batch: int) -> _LossAndGradients:
        random = stream(self._settings.seed, "noise", step, micro_batch)
        with torch.autocast("cuda", torch.bfloat16, enabled=self._uses_bfloat16):
            terms = self._objective.loss_terms(batch, random)
            loss = reduce(torch.add, terms.values()) / self._settings.micro_batches
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        return _LossAndGradients({name: term.detach() for name, term in terms.items()}, list(gradients))


def batch_stream(seed: int, step: int, micro_batch: int) -> Generator:
    """Return the random stream that a micro-batch is made from. Nothing else decides what the batch holds."""
    return stream(seed, "batch", step, micro_batch)


def _add_outcomes(first: _LossAndGradients, second: _LossAndGradients) -> _LossAndGradients:
    return _LossAndGradients(
        {name: term + second.loss_terms[name] for name, term in first.loss_terms.items()},
        [a + b for a, b in zip(first.gradients, second.gradients, strict=True)],
    )


def _keep_freed_memory() -> None:
    """Stop glibc from handing large blocks back to the kernel, or every step pays to fault them in again."""
    if sys.platform != "linux":
        return
    libc = ctypes.CDLL(None)
    if hasattr(libc, "mallopt"):
        libc.mallopt(_M_TRIM_THRESHOLD, 1024 * _MEBIBYTE)
        libc.mallopt(_M_TOP_PAD, 64 * _MEBIBYTE)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * _MEBIBYTE)


def _prepare_worker(threads: int) -> None:
    torch.set_num_threads(threads)
    # A confident softmax is full of denormal numbers, which a CPU handles very slowly.
    torch.set_flush_denormal(True)
