"""Refuses settings that are far beyond the machine, before any work. Each estimate is a lower bound."""

from collections.abc import Iterator
from typing import Any

from daydream.util.errors import DaydreamError

MAX_JOBS = 20_000  # This is for one stage of one tier. Snakemake takes minutes to plan so many.
_BYTES_PER_FLOAT = 4
_BYTES_PER_WEIGHT = 4 * _BYTES_PER_FLOAT  # Training holds a weight, its gradient and two moments.
_BYTES_PER_MOVE = 8
_BYTES_PER_GAME = 5_000  # A game that was played takes this much as Python objects.
_FEWEST_SQUARES = 25  # The smallest shipped board has this many.

Sections = dict[str, Any]  # A stage's settings, by section.
MemoryNeed = tuple[str, int]  # Some settings with their values, in words, and the bytes that they need.


def count_shards(items: int, shard_size: int, setting: str) -> int:
    """Return how many shards hold so many items. If that is too many jobs, the error names the `setting`."""
    shards = (items + shard_size - 1) // shard_size
    if shards > MAX_JOBS:
        raise DaydreamError(
            f"{setting} is {items:,}, which takes {shards:,} jobs, and the limit is {MAX_JOBS:,}. Lower it."
        )
    return shards


def shard_ranges(items: int, shard_size: int, setting: str) -> list[str]:
    """Return the range of each shard as its file is named, such as "0-500" and "500-700"."""
    starts = (shard * shard_size for shard in range(count_shards(items, shard_size, setting)))
    return [f"{start}-{min(items, start + shard_size)}" for start in starts]


def require_memory(tier: str, settings: Sections, memory: int, owner: str) -> None:
    """Refuse a stage's settings if they need more bytes than `memory`. `owner` says whose limit that is."""
    for names, needed in _memory_needs(settings):
        if needed > memory:
            raise DaydreamError(
                f"tiers.{tier}: with {names}, a job needs at least {needed / 1e9:,.1f} GB of memory, "
                f"and the limit is {memory / 1e9:,.1f} GB ({owner}). Ask for less."
            )


def _memory_needs(settings: Sections) -> Iterator[MemoryNeed]:
    if "training" in settings:
        yield from _training_needs(settings)
    if "alphazero" in settings:
        yield from _alphazero_needs(settings)
    if "test_games" in settings:
        games = settings["test_games"]
        yield f"alphazero.test_games {games:,}", games * _BYTES_PER_GAME
    if "selfplay" in settings:
        games = len(range(*settings["games"]))
        yield (
            f"{games:,} games in a shard (corpus.games, corpus.selfplay.shard_games)",
            games * _BYTES_PER_GAME,
        )
    for section in ("harness", "page", "sweep", "balance", "exam"):
        if games := settings.get(section, {}).get("games"):
            yield _in_words(settings, section, "games"), games * _BYTES_PER_GAME


def _training_needs(settings: Sections) -> Iterator[MemoryNeed]:
    model = settings["model"]
    training = settings["training"]
    layers = model["layers"]
    width = model["width"]

    square_matrices = 2 * model["mlp_ratio"] * len(layers) + 4 * layers.count("attention")
    yield _in_words(settings, "model", "width", "mlp_ratio"), square_matrices * width**2 * _BYTES_PER_WEIGHT
    head_weights = 4 * model["sight_blocks"] * model["sight_width"] ** 2
    yield _in_words(settings, "model", "sight_width", "sight_blocks"), head_weights * _BYTES_PER_WEIGHT
    if "recurrence" in layers:
        memory_weights = model["memory"] * width * _FEWEST_SQUARES
        yield _in_words(settings, "model", "memory", "width"), memory_weights * _BYTES_PER_WEIGHT
    if "attention" in layers:
        yield (
            _in_words(settings, "model", "context", "width"),
            2 * model["context"] * width * _BYTES_PER_FLOAT,
        )

    bytes_per_position = _BYTES_PER_MOVE  # With a GPU, only the batch's moves pass through this memory.
    if training["device"] == "cpu":
        activations = 10 * len(layers) * width * _BYTES_PER_FLOAT // training["micro_batches"]
        bytes_per_position = max(bytes_per_position, activations)
    yield _in_words(settings, "training", "batch", "micro_batches"), training["batch"] * bytes_per_position


def _alphazero_needs(settings: Sections) -> Iterator[MemoryNeed]:
    alphazero = settings["alphazero"]
    weights = 18 * alphazero["blocks"] * alphazero["channels"] ** 2  # A block has two 3×3 convolutions.
    yield _in_words(settings, "alphazero", "channels", "blocks"), weights * _BYTES_PER_WEIGHT
    yield _in_words(settings, "alphazero", "games"), alphazero["games"] * _BYTES_PER_GAME
    activations = alphazero["batch"] * alphazero["channels"] * _FEWEST_SQUARES
    yield _in_words(settings, "alphazero", "batch"), activations * _BYTES_PER_FLOAT


def _in_words(settings: Sections, section: str, *keys: str) -> str:
    return " and ".join(f"{section}.{key} {settings[section][key]:,}" for key in keys)
