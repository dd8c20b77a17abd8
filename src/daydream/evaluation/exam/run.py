"""Sitting the whole exam, and exam.json."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import torch

from daydream.evaluation.exam.adversaries import random_adversary, strongest_adversary
from daydream.evaluation.exam.context import ExamContext, Part
from daydream.evaluation.exam.random_games import length, random_games
from daydream.evaluation.exam.rule_by_rule import rule_by_rule
from daydream.evaluation.exam.state_tracking import Task, read_task, state_tracking
from daydream.evaluation.exam.transpositions import transpositions
from daydream.model.dreamer import Dreamer
from daydream.model.loading import open_dreamer
from daydream.model.protocol import AnyDreamer
from daydream.settings import BUNDLED_ENGINE, EngineSettings, ExamSettings
from daydream.training.seen_positions import TrainingPositionFilter, seen_in_training
from daydream.util.files import write_json

GAMES = 200
SLOW_GAMES = 20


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
    dreamer = open_dreamer(model, engine)
    write_json(
        out,
        run_exam(tier, dreamer, corpus, read_task(task, dreamer.rules) if task else None, settings, threads),
    )


def default_games(dreamer: AnyDreamer) -> int:
    return SLOW_GAMES if dreamer.is_slow else GAMES


def run_exam(
    tier: str,
    dreamer: AnyDreamer,
    corpus: Path | None,
    task: Task | None,
    settings: ExamSettings,
    threads: int,
) -> dict[str, Any]:
    """`corpus` is the one that it trained on, if Daydream trained it."""
    seen = (
        seen_in_training(dreamer, corpus, threads)
        if corpus and isinstance(dreamer, Dreamer)
        else TrainingPositionFilter()
    )
    sitting = ExamContext(dreamer, settings.games or default_games(dreamer), settings.seed, seen)
    parts: dict[str, Callable[[ExamContext], Part]] = {
        "strongest": strongest_adversary,  # the longest goes first
        "random_games": random_games,
        "random": random_adversary,
        "state_tracking": partial(state_tracking, task=task),
        "transpositions": transpositions,
        "rule_by_rule": rule_by_rule,
        "length": length,
    }
    # A small network gains more from parts side by side than from threads within one product, and its sums
    # then are the same on any machine size. A slow model has threads of its own, and an engine serves one.
    alone = dreamer.is_slow or not dreamer.rules.backend.is_compiled
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        each = map if alone or threads == 1 else stack.enter_context(ThreadPoolExecutor(threads)).map
        found = dict(zip(parts, each(lambda part: part(sitting), parts.values()), strict=True))
    service_log = dreamer.take_service_log()
    service_log.say("The exam")
    exam = {
        "tier": tier,
        "rules": dreamer.rules.name,
        "dreamer": dreamer.description,
        "model_sha256": dreamer.hash,
        "protocol": {"games": sitting.games, "seed": settings.seed} | dreamer.prompt_settings,
        "training_plies": seen.plies or None,
        "adversaries": {name: found.pop(name) for name in ("random", "strongest")},
        **found,
    }
    return service_log.recorded_in(exam)
