"""Measures how fast every activation of many games is read, on one core."""

import torch

from benchmarks._shared import Measurement, per_second, random_games, untrained_dreamer

GAMES = 200
PLIES = 80


def _measure(tier: str) -> Measurement:
    dreamer = untrained_dreamer(tier)
    games = random_games(dreamer.rules, GAMES, PLIES)

    def read_every_activation() -> int:
        named = dreamer.activations(games)
        return sum(min(len(arrays[game]) for arrays in named.values()) for game in range(len(games)))

    return Measurement(f"Activations, `{tier}`", "positions/s", per_second(read_every_activation))


def run() -> list[Measurement]:
    torch.set_num_threads(1)
    return [_measure(tier) for tier in ("regular", "grand", "regular-gpt", "grand-gpt")]
