"""Positions a second on one core: `activations` of 200 games, and `hidden_states` of each position in turn.

Games have 80 plies. Every activation is read, which for a board model is more than the layers.
"""

from typing import Any

import torch

from benchmarks._shared import fresh_dreamer, per_second, random_games, row

PLIES = 80


def _compare(name: str) -> dict[str, Any]:
    dreamer = fresh_dreamer(name)
    games = random_games(dreamer.rules, 200, PLIES)

    def batched() -> int:
        named = dreamer.activations(games)
        return sum(min(len(arrays[game]) for arrays in named.values()) for game in range(len(games)))

    def one_by_one() -> int:
        return len([dreamer.hidden_states(games[0][:ply])[:, -1] for ply in range(PLIES + 1)])

    rates = per_second(batched), per_second(one_by_one)
    return row(f"Activations, `{name}`", "positions/s", *rates, "`hidden_states`", 20)


def run() -> list[dict[str, Any]]:
    torch.set_num_threads(1)
    return [_compare(name) for name in ("regular", "grand", "regular-gpt", "grand-gpt")]
