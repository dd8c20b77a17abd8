"""The training stage: from a corpus to a model folder, by way of checkpoints."""

import logging
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from daydream._errors import DaydreamError
from daydream._files import fingerprint, sha256, write_json
from daydream._progress import progress
from daydream.corpus.schema import read_games
from daydream.game.rules import Rules
from daydream.model.checkpoints import Checkpoint, discard_checkpoints, read_checkpoint, write_checkpoint
from daydream.model.devices import choose_device
from daydream.model.dreamer import Dreamer
from daydream.model.evaluation import Games, calibrate_dreaminess, sampled_legal_rates
from daydream.model.families import FAMILIES
from daydream.model.kinds import describe
from daydream.model.network import Objective
from daydream.model.sampling import Sampling
from daydream.model.tokenizers import read_tokenizer
from daydream.model.trainer import Trainer
from daydream.settings import ModelSettings, TrainingSettings

log = logging.getLogger(__name__)
VALIDATION_GAMES = 256  # for the loss; the legal rate takes the first few of them


def train(
    corpus: Path,
    tokenizer_file: Path,
    rules_file: Path,
    out: Path,
    model: ModelSettings,
    settings: TrainingSettings,
    threads: int,
    code: str = "",
) -> None:
    """Checkpoints and the running record go to `training/`, beside `out`. `code` is this stage's hash."""
    rules = Rules.read(rules_file)
    tokenizer = read_tokenizer(tokenizer_file)
    device = choose_device(settings.device, "training.device")
    folder = out.parent / "training"
    folder.mkdir(parents=True, exist_ok=True)
    dreamer = Dreamer.new(rules, tokenizer, model, settings.seed)
    objective = FAMILIES[tokenizer.kind].objective(
        dreamer.network.to(device), corpus, rules, settings, folder
    )
    record: dict[str, Any] = {
        "rules": rules.name,
        "tokenizer": tokenizer.kind,
        "model": model.model_dump(),
        "training": settings.model_dump(),
        "corpus_sha256": sha256(corpus),
        "parameters": dreamer.network.size,
    }
    key = fingerprint([record, rules.key, code])
    description = describe(tokenizer.kind, model.layers, record["training"], rules)
    record |= {"dreamer": description, "key": key, "device": device.type, "threads": threads}
    games = read_games(corpus, "validation", VALIDATION_GAMES)

    with Trainer(dreamer.network, objective, settings, threads) as trainer:
        _run(trainer, dreamer, games, folder, record)
        dreaminess = calibrate_dreaminess(dreamer, games[:16])
    notes = {name: record[name] for name in ("training", "corpus_sha256", "key", "device", "threads")}
    notes["trained_on_boards"] = rules.served_by == "generator" and settings.boards > 0
    notes["multiplies"] = objective.multiplies
    notes["positions"] = settings.steps * settings.batch
    notes["dreaminess"] = dreaminess
    replace(dreamer, notes=notes).write(out)
    discard_checkpoints(folder, key)


def _run(trainer: Trainer, dreamer: Dreamer, games: Games, folder: Path, record: dict[str, Any]) -> None:
    settings, key = trainer.settings, record["key"]
    first, history = 0, []
    if checkpoint := read_checkpoint(folder, key):
        log.info("Resuming from step %d of %d.", checkpoint.step, settings.steps)
        trainer.restore(checkpoint.tensors)
        first, history = checkpoint.step, checkpoint.history
    write_json(folder / "run.json", record | {"history": history})
    began = time.perf_counter() - (history[-1]["seconds"] if history else 0)
    recent: list[float] = []
    with progress(f"Training {folder.parent.name}", settings.steps, "steps", first) as bar:
        for step, loss in trainer.steps(first):
            if not np.isfinite(loss):
                raise DaydreamError(
                    f"The loss became {loss} at step {step} of {folder.parent.name}, "
                    f"so no model was written. Lower training.learning_rate (now {settings.learning_rate:g})."
                )
            recent.append(loss)
            bar.update()
            if step % settings.checkpoint_every == 0 or step == settings.steps:
                measured = {
                    "train_loss": float(np.mean(recent)),
                    **_validate(dreamer, trainer.objective, games),
                }
                history.append({"step": step, "seconds": time.perf_counter() - began, **measured})
                write_checkpoint(folder, key, Checkpoint(step, trainer.state(), history))
                write_json(folder / "run.json", record | {"history": history})
                bar.set_postfix_str(
                    f"loss {measured['validation_loss']:.3f}, {measured['validation_legal_rate']:.1%} legal",
                    False,
                )
                recent.clear()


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
