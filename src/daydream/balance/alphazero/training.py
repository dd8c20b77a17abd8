"""Training AlphaZero.

Each iteration plays some games, trains on the latest positions, and saves a checkpoint.

The *replay buffer* holds the latest positions, up to `alphazero.window` of them. A checkpoint holds the
buffer as well as the network and the optimizer, so a run that is resumed ends with the same weights.
"""

import logging
import math
import time
from pathlib import Path

import torch
from torch import Tensor
from torch.optim import AdamW

from daydream.balance.alphazero.experience import NO_ACTION, Experience, play_training_games
from daydream.balance.alphazero.network import AlphaZeroNetwork, build_network, write_network
from daydream.balance.alphazero.search import TreeSearch
from daydream.game.games import PLY_CAP, new_game
from daydream.game.rules import Rules
from daydream.model.devices import choose_device, prepare_training
from daydream.results.alphazero import AlphaZeroIteration, AlphaZeroRunSettings, AlphaZeroTraining
from daydream.results.journal import LAB_RECORD, Journal
from daydream.settings import AlphaZeroSettings
from daydream.training.checkpoints import Checkpoint, discard_checkpoints, read_checkpoint, write_checkpoint
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint, sha256
from daydream.util.progress import Progress
from daydream.util.seeds import stream

log = logging.getLogger(__name__)

_WEIGHT_DECAY = 0.05
_MASKED_LOGIT = -1e9  # It is finite, because a target of 0 times a log-probability of −∞ is NaN.


def train_alphazero(
    tier: str, rules: Rules, weights: Path, about: Path, settings: AlphaZeroSettings, code: str = ""
) -> None:
    """Train a network. Write it to `weights`, and write its settings and curves to `about` (training.json).

    Checkpoints go in the folder of `about`. `code` is the hash of this stage's code, so that a run does not
    resume from a checkpoint that other code wrote.
    """
    device = choose_device(settings.device, "alphazero.device")
    prepare_training(device)
    network = build_network(rules, settings, device)
    if outcome := new_game(rules).outcome():
        raise DaydreamError(f'Rule set "{rules.name}" starts in {outcome.ending}. Change its startFen.')

    training_settings = settings.model_dump(exclude={"test_games", "test_simulations"})
    run_key = fingerprint([training_settings, rules.key, code])
    run_settings = AlphaZeroRunSettings(
        rules=rules.name, alphazero=training_settings, device=device.type, key=run_key
    )
    run_description = {"name": f"{tier} (AlphaZero)", "key": run_key, "settings": run_settings.to_dict()}
    folder = about.parent
    with Journal(folder / LAB_RECORD, run_description) as journal:
        _run_iterations(tier, rules, network, settings, folder, run_key, journal)
        write_network(weights, network, rules, settings)
        journal.write(artifacts={weights.name: sha256(weights)})
    AlphaZeroTraining.model_validate(journal.content).write(about)
    discard_checkpoints(folder, run_key)


def _run_iterations(
    tier: str,
    rules: Rules,
    network: AlphaZeroNetwork,
    settings: AlphaZeroSettings,
    checkpoint_folder: Path,
    run_key: str,
    journal: Journal,
) -> None:
    """Run the iterations that are still to do, from the run's latest checkpoint if it has one."""
    optimizer = AdamW(network.parameters(), settings.learning_rate, weight_decay=_WEIGHT_DECAY)
    search = TreeSearch(rules, network.evaluate)
    replay_buffer = None
    history = []  # a row for each finished iteration, in the form in which it is stored
    if checkpoint := read_checkpoint(checkpoint_folder, run_key):
        log.info("Resuming from iteration %d of %d.", checkpoint.step, settings.iterations)
        replay_buffer = _restore_checkpoint(network, optimizer, checkpoint.tensors)
        history = checkpoint.history
    journal.write(history=history)

    earlier_seconds = history[-1]["seconds"] if history else 0
    start_time = time.perf_counter() - earlier_seconds
    with Progress(f"AlphaZero {tier}", settings.iterations, "iterations", len(history)) as progress:
        for iteration in range(len(history), settings.iterations):
            experience, results = play_training_games(rules, search, settings, iteration)
            replay_buffer = experience if replay_buffer is None else replay_buffer.followed_by(experience)
            replay_buffer = replay_buffer.latest(settings.window)
            policy_loss, value_loss = train_on_buffer(network, optimizer, replay_buffer, settings, iteration)

            figures = AlphaZeroIteration(
                step=iteration + 1,
                seconds=time.perf_counter() - start_time,
                time=time.time(),
                plies=len(experience.values) / len(results),
                white_wins=results.count("1-0") / len(results),
                black_wins=results.count("0-1") / len(results),
                capped=results.count(PLY_CAP.result) / len(results),
                policy_loss=policy_loss,
                value_loss=value_loss,
            )
            history.append(figures.to_dict())
            tensors = _checkpoint_tensors(network, optimizer, replay_buffer)
            write_checkpoint(checkpoint_folder, run_key, Checkpoint(figures.step, tensors, history))
            journal.write(history=history)
            progress.update()


def train_on_buffer(
    network: AlphaZeroNetwork,
    optimizer: AdamW,
    replay_buffer: Experience,
    settings: AlphaZeroSettings,
    iteration: int,
) -> tuple[float, float]:
    """Take one iteration's optimizer steps. Return the mean policy loss and the mean value loss."""
    random = stream(settings.seed, "alphazero batches", iteration)
    # The learning rate is constant for two thirds of the iterations, and then falls linearly towards 0.
    decay = min(1, 3 - 3 * iteration / settings.iterations)
    optimizer.param_groups[0]["lr"] = settings.learning_rate * decay

    mean_policy_loss = 0.0
    mean_value_loss = 0.0
    network.train()
    for _ in range(settings.steps):
        rows = torch.from_numpy(random.integers(len(replay_buffer.values), size=settings.batch))
        policy_loss, value_loss = _compute_losses(network, replay_buffer.take(rows, network.device))
        optimizer.zero_grad()
        (policy_loss + value_loss).backward()
        optimizer.step()
        mean_policy_loss += policy_loss.item() / settings.steps
        mean_value_loss += value_loss.item() / settings.steps
    network.eval()

    mean_loss = mean_policy_loss + mean_value_loss
    if not math.isfinite(mean_loss):
        raise DaydreamError(
            f"AlphaZero's loss became {mean_loss} in iteration {iteration + 1}, so no network was "
            f"written. Lower alphazero.learning_rate (now {settings.learning_rate:g})."
        )
    return mean_policy_loss, mean_value_loss


def _compute_losses(network: AlphaZeroNetwork, batch: Experience) -> tuple[Tensor, Tensor]:
    """Return the policy's cross-entropy over the legal moves, and the value's squared error."""
    logits, values = network(batch.planes)  # [batch, actions], [batch]
    legal_logits = logits.gather(1, batch.actions.clamp(min=0).long())  # [batch, moves]
    legal_logits = legal_logits.masked_fill(batch.actions == NO_ACTION, _MASKED_LOGIT)
    policy_loss = -(batch.shares * legal_logits.log_softmax(1)).sum(1).mean()
    value_loss = (values - batch.values).square().mean()
    return policy_loss, value_loss


def _checkpoint_tensors(
    network: AlphaZeroNetwork, optimizer: AdamW, replay_buffer: Experience
) -> dict[str, Tensor]:
    """Gather the network, the optimizer's state and the replay buffer under flat names."""
    tensors = {f"network.{name}": tensor for name, tensor in network.state_dict().items()}
    for name, parameter in network.named_parameters():
        for state_name, tensor in optimizer.state[parameter].items():
            tensors[f"{state_name}.{name}"] = tensor
    return tensors | replay_buffer._asdict()


def _restore_checkpoint(
    network: AlphaZeroNetwork, optimizer: AdamW, tensors: dict[str, Tensor]
) -> Experience:
    """Load the network and the optimizer from a checkpoint's tensors, and return its replay buffer."""
    network.load_state_dict({name: tensors[f"network.{name}"] for name in network.state_dict()})
    for name, parameter in network.named_parameters():
        state = {"step": tensors[f"step.{name}"]}
        for moment in ("exp_avg", "exp_avg_sq"):
            # The copy gives the moment its parameter's device and memory format.
            state[moment] = torch.empty_like(parameter).copy_(tensors[f"{moment}.{name}"])
        optimizer.state[parameter] = state
    return Experience(*(tensors[name] for name in Experience._fields))
