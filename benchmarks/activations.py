"""Positions a second on one core, when every activation of 200 games of 80 plies is read."""

from typing import Any

import torch

from benchmarks._shared import fresh_dreamer, per_second, random_games, row

GAMES = 200
PLIES = 80


def _measure(tier: str) -> dict[str, Any]:
    dreamer = fresh_dreamer(tier)
    games = random_games(dreamer.rules, GAMES, PLIES)

    def read_every_activation() -> int:
        named = dreamer.activations(games)
        return sum(min(len(arrays[game]) for arrays in named.values()) for game in range(len(games)))

    return row(f"Activations, `{tier}`", "positions/s", per_second(read_every_activation))


def run() -> list[dict[str, Any]]:
    torch.set_num_threads(1)
    return [_measure(tier) for tier in ("regular", "grand", "regular-gpt", "grand-gpt")]
