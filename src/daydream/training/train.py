"""The training stage: from a corpus to a model folder, by way of checkpoints."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from daydream.corpus.schema import read_games
from daydream.game.rules import Rules
from daydream.model.description import describe
from daydream.model.devices import choose_device
from daydream.model.dreamer import Dreamer
from daydream.model.network import Objective
from daydream.model.sampling import Sampling
from daydream.model.tokenizers import read_tokenizer
from daydream.results.journal import Journal
from daydream.settings import BUNDLED_ENGINE, EngineSettings, ModelSettings, TrainingSettings
from daydream.training.checkpoints import (
    Checkpoint,
    discard_checkpoints,
    kept_folder,
    read_checkpoint,
    write_checkpoint,
)
from daydream.training.objectives.board import BoardObjective
from daydream.training.objectives.character import WindowObjective
from daydream.training.objectives.gpt import GPTObjective
from daydream.training.trainer import Trainer
from daydream.training.validation import Games, calibrate_dreaminess, sampled_legal_rates
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint, sha256, write_json
from daydream.util.progress import Progress

log = logging.getLogger(__name__)
VALIDATION_GAMES = 256  # for the loss; the legal rate takes the first few of them
# A shorter run only tries the pipeline out. Calibrating it in full would take longer than training it.
TRIAL_STEPS = 100
LOSS_POINTS = 100  # The loss curve has at least so many points, unless there are fewer steps.

# What each family is taught, by its tokenizer.
_OBJECTIVES: dict[str, Callable[..., Objective]] = {
    "ply": BoardObjective,
    "square": GPTObjective,
    "character": WindowObjective,
}


def train(
    corpus: Path,
    tokenizer: Path,
    rules: Path,
    out: Path,
    run: Path,
    model: ModelSettings,
    settings: TrainingSettings,
    threads: int,
    code: str = "",
    shards: Sequence[Path] = (),
    engine: EngineSettings = BUNDLED_ENGINE,
) -> None:
    """`run` gets the settings and the curves. Checkpoints go beside it. `code` is this stage's hash."""
    rule_set = Rules.read(rules, engine)
    dreamer = Dreamer.new(rule_set, read_tokenizer(tokenizer), model, settings.seed)
    kind = dreamer.tokenizer.kind
    record: dict[str, Any] = {
        "rules": rule_set.name,
        "tokenizer": kind,
        "model": model.model_dump(),
        "training": settings.model_dump(),
        "corpus_sha256": sha256(corpus),
        "parameters": dreamer.network.size,
    }
    key = fingerprint([record, rule_set.key, code, *map(sha256, shards)])
    description = describe(kind, model.layers, record["training"], rule_set)
    record |= {"dreamer": description, "key": key, "code": code, "threads": threads}
    folder = run.parent

    with Journal(folder / "runs" / f"{key}.json", record) as journal:
        device = choose_device(settings.device, "training.device")
        journal.write(device=device.type)
        objective = _OBJECTIVES[kind](dreamer.network.to(device), corpus, rule_set, settings, folder, shards)
        games = read_games(corpus, "validation", VALIDATION_GAMES)
        notes = {
            "training": record["training"],
            "corpus_sha256": record["corpus_sha256"],
            "key": key,
            "device": device.type,
            "threads": threads,
            "trained_on_boards": settings.boards > 0,
            "multiplies": objective.macs_per_position,
        }

        is_trial = settings.steps < TRIAL_STEPS

        def write(step: int, place: Path, checkpoints: Path | None = None) -> None:
            own = {
                "step": step,
                "positions": step * settings.batch,
                "dreaminess": calibrate_dreaminess(dreamer, games[:16], 8 if is_trial else 60),
            }
            noted = replace(dreamer, metadata=notes | own)
            # A checkpoint or a trial is seldom asked to forget, and calibrates itself when it is.
            if noted.has_beliefs and place == out and not is_trial:
                noted.metadata.update(noted.memory().calibrations())
            noted.write(place, checkpoints)

        def keep(step: int) -> None:
            if step in settings.kept_steps:
                write(step, kept_folder(folder, key) / str(step))

        with Trainer(dreamer.network, objective, settings, threads) as trainer:
            _run(trainer, dreamer, games, folder, key, journal, keep)
            write(settings.steps, out, kept_folder(folder, key) if settings.kept_steps else None)
    write_json(run, journal.content)
    discard_checkpoints(folder, key)


def _run(
    trainer: Trainer,
    dreamer: Dreamer,
    games: Games,
    folder: Path,
    key: str,
    journal: Journal,
    keep: Callable[[int], None],
) -> None:
    settings = trainer.settings
    first = 0
    history: list[dict[str, Any]] = []  # a row for each checkpoint
    losses: list[dict[str, float]] = []  # a row for each point of the loss curve
    if checkpoint := read_checkpoint(folder, key):
        log.info("Resuming from step %d of %d.", checkpoint.step, settings.steps)
        trainer.restore(checkpoint.tensors)
        first = checkpoint.step
        history = checkpoint.history
        losses = list(checkpoint.losses)
    else:
        keep(0)
    journal.write(history=history, losses=losses)
    began = time.perf_counter() - (history[-1]["seconds"] if history else 0)
    recent: list[float] = []
    since_last_point: list[dict[str, float]] = []
    steps_between_points = max(1, settings.steps // LOSS_POINTS)
    with Progress(f"Training {folder.parent.name}", settings.steps, "steps", first) as bar:
        for step, terms in trainer.steps(first):
            loss = sum(terms.values())
            if not np.isfinite(loss):
                raise DaydreamError(
                    f"The loss became {loss} at step {step} of {folder.parent.name}, "
                    f"so no model was written. Lower training.learning_rate (now {settings.learning_rate:g})."
                )
            recent.append(loss)
            bar.update()
            keep(step)  # before the checkpoint, so that a resumed run has missed none
            is_checkpoint = step % settings.checkpoint_every == 0 or step == settings.steps
            since_last_point.append(terms)
            if is_checkpoint or step % steps_between_points == 0:
                losses.append(_loss_point(step, since_last_point))
                since_last_point.clear()
            if is_checkpoint:
                measured = {
                    "train_loss": float(np.mean(recent)),
                    **_validate(dreamer, trainer.objective, games),
                }
                when = {"step": step, "seconds": time.perf_counter() - began, "time": time.time()}
                history.append(when | measured)
                write_checkpoint(folder, key, Checkpoint(step, trainer.state(), history, losses))
                journal.write(history=history, losses=losses)
                bar.note = f"{measured['validation_legal_rate']:.1%} legal"
                recent.clear()


def _loss_point(step: int, steps: list[dict[str, float]]) -> dict[str, float]:
    """Average the loss over these steps, and its terms too if it has several."""
    terms = {f"train_loss_{name}": float(np.mean([each[name] for each in steps])) for name in steps[0]}
    point = {"step": step, "time": time.time(), "train_loss": sum(terms.values())}
    return point | terms if len(terms) > 1 else point


def _validate(dreamer: Dreamer, objective: Objective, games: Games) -> dict[str, float]:
    loss = objective.validation_loss([moves for moves, _ in games])
    if not np.isfinite(loss):
        raise DaydreamError(
            f"The validation loss became {loss}, so no model was written. Lower training.learning_rate."
        )
    return {
        "validation_loss": loss,
        "validation_legal_rate": sampled_legal_rates(dreamer, games[:24], [Sampling()], 80)[0],
    }
