"""Measures training on a CUDA GPU, beside the same steps on this machine's CPUs. It takes under ten minutes.

It first checks that the GPU computes the CPU's gradient. It needs no corpus, engine or workflow, so it runs
from a checkout with `PYTHONPATH=src python -m benchmarks gpu`, given only these packages:

    torch numpy numba scipy pyarrow pydantic pyyaml safetensors rich platformdirs filelock
"""

import copy
import sys
import tempfile
from pathlib import Path

import torch
from torch import Tensor

from benchmarks._shared import CONFIG, Measurement, per_second, random_games
from daydream.corpus.schema import SCHEMA
from daydream.game.rules import Rules
from daydream.model.devices import CPU, choose_device
from daydream.model.dreamer import Dreamer
from daydream.model.folders import PRETRAINED_FOLDER
from daydream.model.network import Network, Objective
from daydream.model.tokenizers import build_tokenizer
from daydream.training.train import OBJECTIVE_BY_FAMILY
from daydream.training.trainer import Trainer
from daydream.util.machine import usable_cpus
from daydream.util.parquet import write_rows
from daydream.util.seeds import stream

# Each tier, with the shipped model that has its rule set.
BOARD_BY_TIER = {
    "regular-nextmove": "regular",
    "regular": "regular",
    "regular-gpt": "regular",
    "grand-gpu": "grand",
}
SECONDS = 10  # for each tier on each device
CHECKED_PLIES = 256
MIN_COSINE = 0.999  # between the gradients of the two devices, in float32


def run() -> list[Measurement]:
    device = choose_device("auto", "the device")
    if device.type != "cuda":
        print("There is no CUDA GPU, so the benchmark gpu is left out.", file=sys.stderr)
        return []
    return [compare(name, device) for name in BOARD_BY_TIER]


def compare(name: str, device: torch.device, seconds: float = SECONDS) -> Measurement:
    """Train a tier's network on `device` and on the CPU, from the same weights and on the same batches."""
    tier = CONFIG.tier(name)
    rules = Rules.read(PRETRAINED_FOLDER / BOARD_BY_TIER[name] / "model" / "rules.json")
    untrained = Dreamer.new(rules, build_tokenizer(tier.tokenizer, rules), tier.model).network
    gradients = []
    rates = []
    with tempfile.TemporaryDirectory() as scratch:
        corpus = Path(scratch, "corpus.parquet")
        _write_random_corpus(rules, corpus)
        for each_device in (CPU, device):
            network = copy.deepcopy(untrained).to(each_device)
            objective = OBJECTIVE_BY_FAMILY[tier.family](network, corpus, rules, tier.training, Path(scratch))
            gradients.append(_gradient(network, objective))
            with Trainer(network, objective, tier.training, usable_cpus()) as trainer:
                steps = trainer.steps(0)
                rates.append(tier.training.batch * per_second(lambda steps=steps: bool(next(steps)), seconds))

    cosine = float(torch.cosine_similarity(*gradients, dim=0))
    if not cosine >= MIN_COSINE:
        sys.exit(f"The gradient of {name} on {device} differs from the CPU's: their cosine is {cosine:.5f}.")
    cpu_rate, device_rate = rates
    return Measurement(
        f"Training `{name}` on {device}", "tokens/s", device_rate, cpu_rate, f"{usable_cpus()} CPUs"
    )


def _write_random_corpus(rules: Rules, path: Path) -> None:
    games = random_games(rules, count=100, plies=80)
    rows = [{"moves": moves, "result": "*", "origin": "selfplay", "split": "train"} for moves in games]
    write_rows(path, rows, SCHEMA)


def _gradient(network: Network, objective: Objective) -> Tensor:
    """Return the gradient of the loss on one fixed batch, as a vector on the CPU."""
    batch = objective.batch(CHECKED_PLIES, stream(0, "benchmark batch"))
    loss = sum(objective.loss_terms(batch, stream(0, "benchmark noise")).values())
    gradients = torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)
    return torch.cat([gradient.flatten() for gradient in gradients]).cpu()
