"""What the benchmarks have in common."""

import time
from collections.abc import Callable
from functools import cache
from typing import Any

from daydream.config import load_config
from daydream.game.verify import load_rules
from daydream.model.dreamer import Dreamer
from daydream.model.network import build_network
from daydream.model.tokenizers import build_tokenizer

CONFIG = load_config()
rules_of = cache(load_rules)


def fresh_dreamer(name: str) -> Dreamer:
    """A shipped tier's network, untrained."""
    tier = CONFIG.tier(name)
    rules = rules_of(tier.rules)
    tokenizer = build_tokenizer(tier.tokenizer, rules)
    return Dreamer(rules, tokenizer, build_network(tier.model, tokenizer, len(rules.pieces)))


def per_second(work: Callable[[], int], seconds: float = 2) -> float:
    """`work` returns how much it did. Its first call warms up, and is not timed."""
    work()
    done, start = 0, time.perf_counter()
    while (gone := time.perf_counter() - start) < seconds:
        done += work()
    return done / gone


def row(work: str, unit: str, ours: float, baseline: float, name: str, target: float) -> dict[str, Any]:
    """One line of the table. With the unit "s" less is better; any other unit is a rate."""
    return {
        "work": work,
        "unit": unit,
        "ours": ours,
        "baseline": baseline,
        "baseline_name": name,
        "target": target,
    }
