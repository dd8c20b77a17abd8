"""Runs every part of the exam, and writes exam.json."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from daydream.evaluation.exam.adversaries import play_random_adversary, play_strongest_adversary
from daydream.evaluation.exam.context import ExamContext
from daydream.evaluation.exam.random_games import score_long_games, score_random_games
from daydream.evaluation.exam.rule_by_rule import score_each_rule
from daydream.evaluation.exam.state_tracking import TaskFile, read_task, score_state_tracking
from daydream.evaluation.exam.transpositions import score_transpositions
from daydream.evaluation.harness import single_torch_thread
from daydream.model.dreamer import Dreamer
from daydream.model.loading import open_dreamer
from daydream.model.protocol import AnyDreamer
from daydream.results.exam import AdversaryScores, Exam
from daydream.settings import BUNDLED_ENGINE, EngineSettings, ExamSettings
from daydream.training.seen_positions import TrainingPositionFilter, seen_in_training

DEFAULT_GAMES = 200
DEFAULT_GAMES_FOR_SLOW_MODEL = 20


def write_exam(
    tier: str,
    model: Path,
    corpus: Path | None,
    task: Path | None,
    out: Path,
    settings: ExamSettings,
    threads: int,
    engine: EngineSettings = BUNDLED_ENGINE,
) -> None:
    """Examine the model in the folder `model`, and write exam.json to `out`.

    `corpus` is the corpus that the model trained on, or None for an outside model. `task` is the BIG-bench
    file that `exam.task` names, if any.
    """
    dreamer = open_dreamer(model, engine)
    task_file = read_task(task, dreamer.rules) if task else None
    run_exam(tier, dreamer, corpus, task_file, settings, threads).write(out)


def default_games(dreamer: AnyDreamer) -> int:
    """Return the exam's size for this dreamer when `exam.games` is not set."""
    return DEFAULT_GAMES_FOR_SLOW_MODEL if dreamer.is_slow else DEFAULT_GAMES


def run_exam(
    tier: str,
    dreamer: AnyDreamer,
    corpus: Path | None,
    task: TaskFile | None,
    settings: ExamSettings,
    threads: int,
) -> Exam:
    """Run every part of the exam, and return the scores.

    `corpus` is the corpus that the dreamer trained on, if Daydream trained it. With it, the exam can avoid
    every position of training.
    """
    if corpus and isinstance(dreamer, Dreamer):
        training_positions = seen_in_training(dreamer, corpus, threads)
    else:
        training_positions = TrainingPositionFilter()
    context = ExamContext(
        dreamer, settings.games or default_games(dreamer), settings.seed, training_positions
    )
    scores = _run_parts(context, task, threads)
    service_log = dreamer.take_service_log()
    service_log.say("The exam")
    protocol = dreamer.protocol({"games": context.games, "seed": settings.seed})
    return Exam(
        tier=tier,
        rules=dreamer.rules.name,
        dreamer=dreamer.description,
        model_sha256=dreamer.hash,
        training_plies=training_positions.plies or None,
        knows_all_training=training_positions.is_complete,
        adversaries=AdversaryScores(random=scores["random"], strongest=scores["strongest"]),
        random_games=scores["random_games"],
        state_tracking=scores["state_tracking"],
        transpositions=scores["transpositions"],
        rule_by_rule=scores["rule_by_rule"],
        length=scores["length"],
        failures=dict(sorted(context.failures.items())),
        **service_log.recorded_in({"protocol": protocol}),
    )


def _run_parts(context: ExamContext, task: TaskFile | None, threads: int) -> dict[str, Any]:
    """Run the parts, side by side if that helps, and return each one's scores under its name."""
    parts: dict[str, Callable[[ExamContext], object]] = {
        "strongest": play_strongest_adversary,  # It takes longest, so it starts first.
        "random_games": score_random_games,
        "random": play_random_adversary,
        "state_tracking": partial(score_state_tracking, task=task),
        "transpositions": score_transpositions,
        "rule_by_rule": score_each_rule,
        "length": score_long_games,
    }
    dreamer = context.dreamer
    # A slow model has threads of its own. A rule set that needs the engine has one engine, for one thread.
    one_at_a_time = threads == 1 or dreamer.is_slow or not dreamer.rules.backend.is_compiled
    # A small network gains more from running parts side by side than from threads inside a matrix product.
    with single_torch_thread():
        if one_at_a_time:
            return {name: part(context) for name, part in parts.items()}
        with ThreadPoolExecutor(threads) as pool:
            scores = pool.map(lambda part: part(context), parts.values())
            return dict(zip(parts, scores, strict=True))
