"""The result type, the timer and the inputs that the benchmarks share."""

import time
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from daydream.game.games import new_game
from daydream.game.players import random_move
from daydream.game.rules import Rules
from daydream.game.variants.verification import load_rules
from daydream.model.dreamer import Dreamer
from daydream.model.tokenizers import build_tokenizer
from daydream.publishing.mistral import mistral_config, mistral_weights
from daydream.settings.loading import load_config
from daydream.util.seeds import stream

CONFIG = load_config()
rules_of = cache(load_rules)


class Measurement(NamedTuple):
    """One row of the table that `python -m benchmarks` prints."""

    work: str
    unit: str  # With the unit "s", less is better. Any other unit is a rate.
    ours: float
    baseline: float | None = None
    baseline_name: str = ""
    target: float = 1  # how many times as fast as the baseline we aim to be


def untrained_dreamer(name: str) -> Dreamer:
    """Return a dreamer with the network of this tier, and random weights."""
    tier = CONFIG.tier(name)
    rules = rules_of(tier.rules)
    return Dreamer.new(rules, build_tokenizer(tier.tokenizer, rules), tier.model)


def copy_to_transformers(dreamer: Dreamer) -> Any:
    """Return a `transformers` model with the same architecture and weights as one of our GPTs."""
    from transformers import MistralConfig, MistralForCausalLM

    peer = MistralForCausalLM(MistralConfig(**mistral_config(dreamer.network)))
    peer.load_state_dict(mistral_weights(dreamer.network))
    return peer


def random_games(rules: Rules, count: int, plies: int) -> list[list[str]]:
    """Return games of random moves that are `plies` long, and in which the next side has a legal move."""
    random = stream(0, "benchmark games")
    games: list[list[str]] = []
    while len(games) < count:
        game = new_game(rules)
        while game.legal and len(game.moves) < plies:
            game.push(random_move(game, random))
        if game.legal:
            games.append(game.moves)
    return games


def per_second(work: Callable[[], int], seconds: float = 2) -> float:
    """Call `work` repeatedly for about `seconds`, and return its rate.

    `work` returns the number of items that it did. Its first call warms up, and is not timed.
    """
    work()
    done = 0
    start = time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        done += work()
    return done / elapsed
