"""Measures `dreamer.score` on one core, beside a loop that asks for each position's probabilities."""

import torch

import daydream
from benchmarks._shared import Measurement, per_second, random_games
from daydream.game.games import new_game

GAMES = 125
PLIES = 80


def _measure(name: str) -> Measurement:
    dreamer = daydream.load(name)
    games = random_games(dreamer.rules, GAMES, PLIES)

    def score_in_a_loop() -> int:
        game = new_game(dreamer.rules)
        for move in games[0]:
            dreamer.probabilities(game.moves, game.legal)
            game.push(move)
        return len(game.moves)

    together = per_second(lambda: len(dreamer.score(games)))
    return Measurement(f"Scoring, `{name}`", "positions/s", together, per_second(score_in_a_loop), "a loop")


def run() -> list[Measurement]:
    torch.set_num_threads(1)
    return [_measure(name) for name in ("regular", "regular-gpt")]
