"""The learner: self-play and training in turn, with a checkpoint after each round."""

import logging
import math
import time
from pathlib import Path

import torch
from torch import Tensor

from daydream.balance.alphazero.experience import Experience, self_play
from daydream.balance.alphazero.network import Network, build_network, write_network
from daydream.balance.alphazero.player import TreeSearch
from daydream.game.games import new_game
from daydream.game.rules import Rules
from daydream.model.devices import choose_device, prepare_training
from daydream.results.journal import LAB_RECORD, Journal
from daydream.settings import AlphaZeroSettings
from daydream.training.checkpoints import Checkpoint, discard_checkpoints, read_checkpoint, write_checkpoint
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint, sha256, write_json
from daydream.util.progress import Progress
from daydream.util.seeds import stream

log = logging.getLogger(__name__)
_MOMENTS = ("exp_avg", "exp_avg_sq")


def train(
    tier: str, rules: Rules, weights: Path, about: Path, settings: AlphaZeroSettings, code: str = ""
) -> None:
    """`about` gets the settings and the curves. Checkpoints go beside it. `code` is this stage's hash."""
    device = choose_device(settings.device, "alphazero.device")
    prepare_training(device)
    network = build_network(rules, settings, device)
    if outcome := new_game(rules).outcome():
        raise DaydreamError(f'Rule set "{rules.name}" starts in {outcome.ending}. Change its startFen.')
    used = settings.model_dump(exclude={"test_games", "test_simulations"})
    key = fingerprint([used, rules.key, code])
    record = {
        "name": f"{tier} (AlphaZero)",
        "key": key,
        "settings": {"rules": rules.name, "alphazero": used, "device": device.type, "key": key},
    }
    with Journal(about.with_name(LAB_RECORD), record) as journal:
        _iterate(f"AlphaZero {tier}", rules, network, settings, about.parent, journal)
        write_network(weights, network, rules, settings)
        journal.write(artifacts={weights.name: sha256(weights)})
    write_json(about, journal.content)
    discard_checkpoints(about.parent, key)


def _iterate(
    label: str, rules: Rules, network: Network, settings: AlphaZeroSettings, folder: Path, journal: Journal
) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), settings.learning_rate, weight_decay=0.05)
    search = TreeSearch(rules, network.judge)
    key: str = journal.content["key"]
    memory = None
    history = []
    if checkpoint := read_checkpoint(folder, key):
        log.info("Resuming from iteration %d of %d.", checkpoint.step, settings.iterations)
        memory = _restore(network, optimizer, checkpoint.tensors)
        history = checkpoint.history
    journal.write(history=history)
    began = time.perf_counter() - (history[-1]["seconds"] if history else 0)
    with Progress(label, settings.iterations, "iterations", len(history)) as bar:
        for iteration in range(len(history), settings.iterations):
            fresh, figures = self_play(rules, search, settings, iteration)
            memory = (memory or Experience(*(part[:0] for part in fresh))).then(fresh, settings.window)
            figures |= _learn(network, optimizer, memory, settings, iteration)
            when = {"step": iteration + 1, "seconds": time.perf_counter() - began, "time": time.time()}
            history.append(when | figures)
            write_checkpoint(
                folder, key, Checkpoint(iteration + 1, _state(network, optimizer, memory), history)
            )
            journal.write(history=history)
            bar.update()


def _learn(
    network: Network, optimizer: torch.optim.Optimizer, memory: Experience, settings: AlphaZeroSettings,
    iteration: int,
) -> dict[str, float]:  # fmt: skip
    random, device = stream(settings.seed, "alphazero batches", iteration), network.policy.weight.device
    optimizer.param_groups[0]["lr"] = settings.learning_rate * min(1, 3 - 3 * iteration / settings.iterations)
    losses = {"policy_loss": 0.0, "value_loss": 0.0}
    network.train()
    for _ in range(settings.steps):
        rows = torch.from_numpy(random.integers(len(memory.values), size=settings.batch))
        batch = Experience(*(part[rows].to(device) for part in memory))
        logits, values = network(batch.planes)
        legal = logits.gather(1, batch.actions.clamp(min=0).long()).masked_fill(batch.actions < 0, -1e9)
        policy_loss = -(batch.shares * legal.log_softmax(1)).sum(1).mean()
        value_loss = (values - batch.values).square().mean()
        optimizer.zero_grad()
        (policy_loss + value_loss).backward()
        optimizer.step()
        losses["policy_loss"] += policy_loss.item() / settings.steps
        losses["value_loss"] += value_loss.item() / settings.steps
    network.eval()
    if not math.isfinite(sum(losses.values())):
        raise DaydreamError(
            f"AlphaZero's loss became {sum(losses.values())} in iteration {iteration + 1}, so no network was "
            f"written. Lower alphazero.learning_rate (now {settings.learning_rate:g})."
        )
    return losses


def _state(network: Network, optimizer: torch.optim.Optimizer, memory: Experience) -> dict[str, Tensor]:
    tensors = {f"network.{name}": tensor for name, tensor in network.state_dict().items()}
    for name, parameter in network.named_parameters():
        tensors |= {f"{part}.{name}": tensor for part, tensor in optimizer.state[parameter].items()}
    return tensors | memory._asdict()


def _restore(network: Network, optimizer: torch.optim.Optimizer, tensors: dict[str, Tensor]) -> Experience:
    network.load_state_dict({name: tensors[f"network.{name}"] for name in network.state_dict()})
    for name, parameter in network.named_parameters():
        moments = {part: torch.empty_like(parameter).copy_(tensors[f"{part}.{name}"]) for part in _MOMENTS}
        optimizer.state[parameter] = {"step": tensors[f"step.{name}"], **moments}
    return Experience(*(tensors[name] for name in Experience._fields))
