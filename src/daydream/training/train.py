"""The training stage, which turns a corpus into a model folder.

An interrupted run resumes from a checkpoint.
"""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from daydream.corpus.schema import read_games
from daydream.game.rules import Rules
from daydream.model.devices import choose_device
from daydream.model.dreamer import Dreamer
from daydream.model.network import Objective
from daydream.model.sampling import Sampling
from daydream.model.tokenizers import read_tokenizer
from daydream.results.journal import Journal
from daydream.results.training import LossPoint, TrainingRecipe, TrainingRun, ValidationPoint
from daydream.settings import BUNDLED_ENGINE, EngineSettings, ModelSettings, TrainingSettings
from daydream.settings.families import family_of
from daydream.training.checkpoints import (
    Checkpoint,
    discard_checkpoints,
    kept_models_folder,
    read_checkpoint,
    write_checkpoint,
)
from daydream.training.extra_loss import WithExtraLoss
from daydream.training.objectives.board import BoardObjective
from daydream.training.objectives.character import CharacterObjective
from daydream.training.objectives.gpt import GPTObjective
from daydream.training.objectives.next_move import NextMoveObjective
from daydream.training.starting import first_dreamer
from daydream.training.trainer import Trainer
from daydream.training.validation import CorpusGames, calibrate_dreaminess, sampled_legal_rates
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint, sha256
from daydream.util.progress import Progress

log = logging.getLogger(__name__)

# This many validation games are read for the loss. The legal rate and dreaminess use the first few of them.
VALIDATION_GAMES = 256
LEGAL_RATE_GAMES = 24
LEGAL_RATE_PLIES = 80
DREAMINESS_GAMES = 16
DREAMINESS_PLIES = 60

# A run of fewer steps is a *trial*, which only tries the pipeline out. Calibrating its model in full would
# take longer than training it.
TRIAL_STEPS = 100
TRIAL_DREAMINESS_PLIES = 8

MIN_LOSS_POINTS = 100  # The loss curve has at least this many points, unless there are fewer steps.

OBJECTIVE_BY_FAMILY: dict[str, Callable[..., Objective]] = {
    "board": BoardObjective,
    "nextmove": NextMoveObjective,
    "gpt": GPTObjective,
    "character": CharacterObjective,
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
    start: Path | None = None,
) -> None:
    """Train a dreamer, and write its model folder to `out` and its settings and curves to `run`.

    Checkpoints and the run's journal go in the folder of `run`. `code` is the hash of this stage's code, so
    that no run resumes from a checkpoint that other code wrote. `shards` are the files of engine labels that
    a rule set needs if the move generator cannot play it. `start` is the folder of a model to fine-tune.
    """
    rule_set = Rules.read(rules, engine)
    dreamer = first_dreamer(rule_set, read_tokenizer(tokenizer), model, settings, start)
    record = _initial_record(dreamer, settings, corpus, shards, code, threads)
    folder = run.parent

    with Journal(folder / "runs" / f"{record.key}.json", record.to_dict()) as journal:
        device = choose_device(settings.device, "training.device")
        journal.write(device=device.type)
        make_objective = OBJECTIVE_BY_FAMILY[family_of(dreamer.tokenizer.kind, settings.next_move_only)]
        objective = make_objective(dreamer.network.to(device), corpus, rule_set, settings, folder, shards)
        if settings.extra_loss:
            objective = WithExtraLoss(objective, dreamer.network, settings.extra_loss)
        validation_games = read_games(corpus, "validation", VALIDATION_GAMES)
        job = _TrainingJob(dreamer, objective, settings, validation_games, record, folder)
        with Trainer(dreamer.network, objective, settings, threads) as trainer:
            _run_steps(job, trainer, journal)
            job.write_final_model(out)
    TrainingRun.model_validate(journal.content).write(run)
    discard_checkpoints(folder, record.key)


def _initial_record(
    dreamer: Dreamer,
    settings: TrainingSettings,
    corpus: Path,
    shards: Sequence[Path],
    code: str,
    threads: int,
) -> TrainingRun:
    """Return what is known of a run before its first step."""
    recipe = TrainingRecipe(
        rules=dreamer.rules.name,
        tokenizer=dreamer.tokenizer.kind,
        model=dreamer.network.settings.model_dump(),
        training=settings.model_dump(),
        corpus_sha256=sha256(corpus),
        parameters=dreamer.network.size,
    )
    beyond_settings = [
        dreamer.metadata[key] for key in ("started_from", "user_code") if key in dreamer.metadata
    ]
    return TrainingRun(
        **recipe.to_dict(),
        dreamer=dreamer.description,
        key=fingerprint([recipe.to_dict(), dreamer.rules.key, code, *map(sha256, shards), *beyond_settings]),
        code=code,
        threads=threads,
        history=[],
    )


@dataclass(frozen=True)
class _TrainingJob:
    """A dreamer in training, with all that is needed to validate it and to write it as a model folder."""

    dreamer: Dreamer
    objective: Objective
    settings: TrainingSettings
    validation_games: CorpusGames
    record: TrainingRun  # as it was before the first step
    folder: Path  # results/TIER/training

    @property
    def is_trial(self) -> bool:
        return self.settings.steps < TRIAL_STEPS

    def validation_loss(self) -> float:
        loss = self.objective.validation_loss([moves for moves, _ in self.validation_games])
        if not np.isfinite(loss):
            raise DaydreamError(
                f"The validation loss became {loss}, so no model was written. Lower training.learning_rate."
            )
        return loss

    def validation_legal_rate(self) -> float:
        games = self.validation_games[:LEGAL_RATE_GAMES]
        [rate] = sampled_legal_rates(self.dreamer, games, [Sampling()], LEGAL_RATE_PLIES)
        return rate

    def keep_model_if_due(self, step: int) -> None:
        """Write the model as it is now, if `training.keep_checkpoints` asks for this step."""
        if step in self.settings.kept_steps:
            self._with_metadata(step).write(kept_models_folder(self.folder, self.record.key) / str(step))

    def write_final_model(self, out: Path) -> None:
        """Write the trained model, with the models that were kept along the way inside its folder."""
        dreamer = self._with_metadata(self.settings.steps)
        # A trial, like a kept model, is seldom asked to forget. It calibrates itself when it first is.
        if dreamer.has_beliefs and not self.is_trial:
            dreamer.metadata.update(dreamer.memory().calibrations())
        kept_models = kept_models_folder(self.folder, self.record.key) if self.settings.kept_steps else None
        dreamer.write(out, kept_models)

    def _with_metadata(self, step: int) -> Dreamer:
        """Return the dreamer with what model.json says of its training, and a calibrated dreaminess."""
        games = self.validation_games[:DREAMINESS_GAMES]
        plies = TRIAL_DREAMINESS_PLIES if self.is_trial else DREAMINESS_PLIES
        metadata = self.dreamer.metadata | {
            "corpus_sha256": self.record.corpus_sha256,
            "key": self.record.key,
            "device": self.dreamer.network.device.type,
            "threads": self.record.threads,
            "trained_on_boards": self.settings.boards > 0,
            "multiplies": self.objective.macs_per_position,
            "step": step,
            "positions": step * self.settings.batch,
            "dreaminess": calibrate_dreaminess(self.dreamer, games, plies),
        }
        return replace(self.dreamer, metadata=metadata)


class _TrainingCurves:
    """Collects the loss of each step into the two curves of run.json.

    Their rows are held as they are stored.
    """

    def __init__(self, resumed_from: Checkpoint | None) -> None:
        self.history = list(resumed_from.history) if resumed_from else []  # each row is a `ValidationPoint`
        self.losses = list(resumed_from.losses) if resumed_from else []  # each row is a `LossPoint`
        seconds_before = self.history[-1]["seconds"] if self.history else 0
        self._clock_start = time.perf_counter() - seconds_before
        self._terms_since_loss_point: list[dict[str, float]] = []
        self._losses_since_validation: list[float] = []

    def add_step(self, loss_terms: dict[str, float]) -> None:
        self._terms_since_loss_point.append(loss_terms)
        self._losses_since_validation.append(sum(loss_terms.values()))

    def add_loss_point(self, step: int) -> None:
        """Average the loss over the steps since the last point, and its terms too if it has several."""
        recent = self._terms_since_loss_point
        means = {}
        for name in recent[0]:
            means[f"train_loss_{name}"] = float(np.mean([terms[name] for terms in recent]))
        breakdown = means if len(means) > 1 else {}
        point = LossPoint(step=step, time=time.time(), train_loss=sum(means.values()), **breakdown)
        self.losses.append(point.to_dict())
        recent.clear()

    def add_validation_point(self, step: int, validation_loss: float, legal_rate: float) -> None:
        point = ValidationPoint(
            step=step,
            seconds=time.perf_counter() - self._clock_start,
            time=time.time(),
            train_loss=float(np.mean(self._losses_since_validation)),
            validation_loss=validation_loss,
            validation_legal_rate=legal_rate,
        )
        self.history.append(point.to_dict())
        self._losses_since_validation.clear()


def _run_steps(job: _TrainingJob, trainer: Trainer, journal: Journal) -> None:
    """Train from the newest checkpoint, or from the start, to the last step."""
    settings = job.settings
    tier = job.folder.parent.name
    resumed_from = read_checkpoint(job.folder, job.record.key)
    if resumed_from:
        log.info("Resuming from step %d of %d.", resumed_from.step, settings.steps)
        trainer.load_state_dict(resumed_from.tensors)
        steps_done = resumed_from.step
    else:
        job.keep_model_if_due(0)
        steps_done = 0
    curves = _TrainingCurves(resumed_from)
    journal.write(history=curves.history, losses=curves.losses)

    steps_per_loss_point = max(1, settings.steps // MIN_LOSS_POINTS)
    with Progress(f"Training {tier}", settings.steps, "steps", steps_done) as bar:
        for step, loss_terms in trainer.steps(steps_done):
            loss = sum(loss_terms.values())
            if not np.isfinite(loss):
                raise DaydreamError(
                    f"The loss became {loss} at step {step} of {tier}, "
                    f"so no model was written. Lower training.learning_rate (now {settings.learning_rate:g})."
                )
            curves.add_step(loss_terms)
            bar.update()
            job.keep_model_if_due(step)  # This precedes the checkpoint, so that a resumed run misses none.

            is_checkpoint_due = step % settings.checkpoint_every == 0 or step == settings.steps
            if is_checkpoint_due or step % steps_per_loss_point == 0:
                curves.add_loss_point(step)
            if is_checkpoint_due:
                validation_loss = job.validation_loss()
                legal_rate = job.validation_legal_rate()
                curves.add_validation_point(step, validation_loss, legal_rate)
                checkpoint = Checkpoint(step, trainer.state_dict(), curves.history, curves.losses)
                write_checkpoint(job.folder, job.record.key, checkpoint)
                journal.write(history=curves.history, losses=curves.losses)
                bar.note = f"{legal_rate:.1%} legal"
