"""What the benchmarks have in common."""

import time
from collections.abc import Callable
from functools import cache
from typing import Any

from daydream.game.games import new_game
from daydream.game.players import random_move
from daydream.game.rules import Rules
from daydream.game.variants.verification import load_rules
from daydream.model.dreamer import Dreamer
from daydream.model.gpt.export import mistral_config, mistral_weights
from daydream.model.tokenizers import build_tokenizer
from daydream.settings.loading import load_config
from daydream.util.seeds import stream

CONFIG = load_config()
rules_of = cache(load_rules)


def fresh_dreamer(name: str) -> Dreamer:
    """A shipped tier's network, untrained."""
    tier = CONFIG.tier(name)
    rules = rules_of(tier.rules)
    return Dreamer.new(rules, build_tokenizer(tier.tokenizer, rules), tier.model)


def in_transformers(dreamer: Dreamer) -> Any:
    """A copy of a GPT."""
    from transformers import MistralConfig, MistralForCausalLM

    peer = MistralForCausalLM(MistralConfig(**mistral_config(dreamer.network)))
    peer.load_state_dict(mistral_weights(dreamer.network))
    return peer


def random_games(rules: Rules, count: int, plies: int) -> list[list[str]]:
    """Random games that last so long, and could go on."""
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
    """`work` returns how much it did. Its first call warms up, and is not timed."""
    work()
    done = 0
    start = time.perf_counter()
    while (gone := time.perf_counter() - start) < seconds:
        done += work()
    return done / gone


def row(
    work: str, unit: str, ours: float, baseline: float | None = None, name: str = "", target: float = 1
) -> dict[str, Any]:
    """One line of the table. With the unit "s" less is better; any other unit is a rate."""
    return {
        "work": work,
        "unit": unit,
        "ours": ours,
        "baseline": baseline,
        "baseline_name": name,
        "target": target,
    }
