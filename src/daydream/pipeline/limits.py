"""Refusing what is far beyond the machine, before any work. Each estimate is a lower bound."""

from collections.abc import Iterator
from typing import Any

from daydream.util.errors import DaydreamError

MOST_JOBS = 20_000  # of one stage of one tier: Snakemake takes minutes to plan so many
_FLOAT = 4
_TRAINED = 4 * _FLOAT  # a weight, its gradient and the optimizer's two moments
_SQUARES = 25  # of the smallest shipped board
_GAME = 5_000  # bytes that a played game takes as Python objects


def require_few_jobs(jobs: int, setting: str, value: int) -> None:
    if jobs > MOST_JOBS:
        raise DaydreamError(
            f"{setting} is {value:,}, which takes {jobs:,} jobs, and the limit is {MOST_JOBS:,}. Lower it."
        )


def require_memory(tier: str, settings: dict[str, Any], memory: int, owner: str) -> None:
    """Refuse a stage's settings if they need more bytes than `memory`. `owner` says whose limit that is."""
    for names, needed in _needs(settings):
        if needed > memory:
            raise DaydreamError(
                f"tiers.{tier}: with {names}, a job needs at least {needed / 1e9:,.1f} GB of memory, "
                f"and the limit is {memory / 1e9:,.1f} GB ({owner}). Ask for less."
            )


def _needs(given: dict[str, Any]) -> Iterator[tuple[str, int]]:
    def named(section: str, *keys: str) -> str:
        return " and ".join(f"{section}.{key} {given[section][key]:,}" for key in keys)

    if "training" in given:
        model, training = given["model"], given["training"]
        layers, width = len(model["layers"]), model["width"]
        matrices = 2 * model["mlp_ratio"] * layers + 4 * model["layers"].count("attention")
        yield named("model", "width", "mlp_ratio"), matrices * width**2 * _TRAINED
        head = 4 * model["sight_blocks"] * model["sight_width"] ** 2
        yield named("model", "sight_width", "sight_blocks"), head * _TRAINED
        if "recurrence" in model["layers"]:
            yield named("model", "memory", "width"), model["memory"] * width * _SQUARES * _TRAINED
        if "attention" in model["layers"]:
            yield named("model", "context", "width"), 2 * model["context"] * width * _FLOAT
        # On a GPU, only the moves of a batch pass through this memory.
        each = 10 * layers * width * _FLOAT // training["micro_batches"] if training["device"] == "cpu" else 8
        yield named("training", "batch", "micro_batches"), training["batch"] * max(8, each)
    if "alphazero" in given:
        network = given["alphazero"]
        weights = 18 * network["blocks"] * network["channels"] ** 2
        yield named("alphazero", "channels", "blocks"), weights * _TRAINED
        yield named("alphazero", "games"), network["games"] * _GAME
        yield named("alphazero", "batch"), network["batch"] * network["channels"] * _SQUARES * _FLOAT
    if "test_games" in given:
        yield f"alphazero.test_games {given['test_games']:,}", given["test_games"] * _GAME
    if "selfplay" in given:
        games = len(range(*given["games"]))
        yield f"{games:,} games in a shard (corpus.games, corpus.selfplay.shard_games)", games * _GAME
    for section in ("harness", "page", "sweep", "balance", "exam"):
        if given.get(section, {}).get("games"):
            yield named(section, "games"), given[section]["games"] * _GAME
