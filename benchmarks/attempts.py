"""Attempts sampled a second, on one core, over plies 0 to 59 of the harness's 200 games.

The networks are untrained, since their cost does not depend on their weights. Neither side's time includes
the opponent's.
"""

from typing import Any

import numpy as np
import torch

from benchmarks._shared import CONFIG, fresh_dreamer, per_second, row
from daydream._seeds import stream
from daydream.game.games import new_game
from daydream.game.players import random_move
from daydream.model.cursors import read_text
from daydream.model.sampling import UNIFORMS, Sampling, pick

PLIES = 60


@torch.no_grad()
def _compare(name: str) -> dict[str, Any]:
    dreamer, reference = fresh_dreamer(name), fresh_dreamer(f"{name}-reference")
    protocol, random, game = CONFIG.tier(name).harness, stream(0, "benchmark"), new_game(dreamer.rules)
    while len(game.moves) < PLIES:
        game = game.extend([random_move(game, random)]) if game.legal else new_game(dreamer.rules)
    moves, rows = game.moves, range(protocol.games)

    def batched() -> int:
        cursor, count = dreamer.cursor(games=len(rows)), 0
        for ply, move in enumerate(moves):
            turns = rows[ply % 2 :: 2]
            uniforms = random.random((len(turns), protocol.resample_cap, UNIFORMS))
            count += sum(map(len, cursor.draw(turns, uniforms, Sampling())))
            cursor.advance(rows, [move] * len(rows))
        return count

    def plain() -> int:
        plies = range(5, PLIES, 10)
        for ply in plies:
            for _ in f"{moves[ply]} ":
                hidden = read_text(reference.network, reference.tokenizer, moves[:ply]).hidden[-1]
                pick(Sampling().chances(reference.network.logits(hidden)), np.full(1, 0.5))
        return len(plies)

    baseline = f"`{name}-reference`, a full pass a character"
    return row(
        f"Attempts, {name.title()}", "attempts/s", per_second(batched), per_second(plain), baseline, 100
    )


def run() -> list[dict[str, Any]]:
    torch.set_num_threads(1)
    return [_compare(name) for name in ("micro", "regular", "grand")]
