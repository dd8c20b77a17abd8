"""Optimizer steps, with the CPUs or the GPU kept busy."""

import ctypes
import sys
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import reduce
from typing import Any, Self

import torch
from torch import Tensor

from daydream.model.devices import prepare_training, trains_in_bfloat16
from daydream.model.network import Network, Objective
from daydream.settings import TrainingSettings
from daydream.training.optimizer import Optimizer
from daydream.util.seeds import stream


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel, and every step then pays to fault them in again."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        libc.mallopt(trim_threshold, 1 << 30)
        libc.mallopt(top_pad, 1 << 26)
        libc.mallopt(mmap_threshold, 1 << 25)


def _prepare_thread(threads: int) -> None:
    torch.set_num_threads(threads)
    # A confident softmax is full of denormal numbers, which a CPU handles very slowly.
    torch.set_flush_denormal(True)


class Trainer:
    """One pool of threads makes batches ahead of need. On a CPU it also takes a micro-batch each.

    Small matrices split badly over cores, so whole micro-batches side by side are faster than
    torch's own threading. Their gradients are summed in a fixed order.
    """

    def __init__(
        self, network: Network, objective: Objective, settings: TrainingSettings, threads: int
    ) -> None:
        self.network = network
        self.objective = objective
        self.settings = settings
        self._optimizer = Optimizer(network, settings)
        self._parameters = list(network.parameters())
        prepare_training(network.device)
        on_cpu = network.device.type == "cpu"
        workers = min(threads, settings.micro_batches) if on_cpu else threads
        _keep_freed_memory()
        self._threads_before = torch.get_num_threads()
        each = max(1, threads // workers)
        torch.set_num_threads(each)
        self._pool = ThreadPoolExecutor(workers, initializer=_prepare_thread, initargs=(each,))
        self._each = self._pool.map if on_cpu else map
        self._lookahead = 1 if on_cpu else max(2, 2 * threads // settings.micro_batches)
        self._half = trains_in_bfloat16(network.device)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        self.objective.close()
        torch.set_num_threads(self._threads_before)

    def steps(self, done: int) -> Iterator[tuple[int, dict[str, float]]]:
        """Take the remaining steps, yielding each one's number (from 1) and the terms of its loss."""
        total = self.settings.steps
        parts = range(self.settings.micro_batches)
        ahead = deque(self._order(step) for step in range(done, min(total, done + self._lookahead)))
        for step in range(done, total):
            batches = [future.result() for future in ahead.popleft()]
            pending = self._each(self._gradients, batches, [step] * len(parts), parts)
            if step + self._lookahead < total:
                ahead.append(self._order(step + self._lookahead))
            terms, sums = next(pending)
            for more_terms, more in pending:
                terms = {name: term + more_terms[name] for name, term in terms.items()}
                sums = [a + b for a, b in zip(sums, more, strict=True)]
            for parameter, gradient in zip(self._parameters, sums, strict=True):
                parameter.grad = gradient.contiguous()
            self._optimizer.step(step, self._each)
            yield step + 1, {name: float(term) / len(parts) for name, term in terms.items()}

    def state(self) -> dict[str, Tensor]:
        return {
            f"weights/{name}": tensor for name, tensor in self.network.state_dict().items()
        } | self._optimizer.state()

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.network.load_state_dict({name: tensors[f"weights/{name}"] for name in self.network.state_dict()})
        self._optimizer.restore(tensors)

    def _order(self, step: int) -> list[Future[Any]]:
        parts = self.settings.micro_batches
        size = self.settings.batch // parts
        return [
            self._pool.submit(self.objective.batch, size, stream(self.settings.seed, "batch", step, part))
            for part in range(parts)
        ]

    def _gradients(self, batch: Any, step: int, part: int) -> tuple[dict[str, Tensor], list[Tensor]]:
        random = stream(self.settings.seed, "noise", step, part)
        with torch.autocast("cuda", torch.bfloat16, enabled=self._half):
            terms = self.objective.loss_terms(batch, random)
            loss = reduce(torch.add, terms.values()) / self.settings.micro_batches
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        return {name: term.detach() for name, term in terms.items()}, list(gradients)
