"""Measures how fast the layers and the memory of many games are read, on one core."""

import torch

from benchmarks._shared import Measurement, per_second, random_games, untrained_dreamer

GAMES = 200
PLIES = 80


def _measure(tier: str) -> Measurement:
    dreamer = untrained_dreamer(tier)
    games = random_games(dreamer.rules, GAMES, PLIES)

    def read_activations() -> int:
        named = dreamer.activations(games)
        wanted = [named[name] for name in named if name not in dreamer.network.costly_names]
        return sum(min(len(arrays[game]) for arrays in wanted) for game in range(len(games)))

    return Measurement(f"Activations, `{tier}`", "positions/s", per_second(read_activations))


def run() -> list[Measurement]:
    torch.set_num_threads(1)
    return [_measure(tier) for tier in ("regular", "grand", "regular-gpt", "grand-gpt")]
