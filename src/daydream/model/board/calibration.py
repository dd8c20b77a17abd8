"""What forgetting and edits need to know of one model: how much to forget, and each piece's typical slot.

Both follow from the weights and the rule set alone, so a model that was stored without them can get them.
"""

from collections import defaultdict
from typing import Any

import numpy as np
import torch

from daydream.game.games import Game, new_game
from daydream.game.movegen.tables import symbols
from daydream.game.players import random_move
from daydream.game.rules import Rules
from daydream.model.board.beliefs import BeliefDecoder
from daydream.model.board.memory import BoardMemory
from daydream.model.sampling import UNIFORMS, Sampling
from daydream.model.stepping import step_together
from daydream.util.seeds import stream

GAMES = 48
PLIES = (2, 6, 12, 24, 48)  # each is measured with the next, so that both sides move
SHARES = (0, 0.1, 0.25, 0.5, 1)
ATTEMPTS = 8


def contents(rules: Rules) -> str:
    """What a square can hold, in the order of the board targets."""
    return symbols(rules)[1:]


def calibrate_forgetting(network: BoardMemory, rules: Rules) -> dict[str, Any]:
    """The share of illegal attempts, by ply and by share of stale squares, in games against itself.

    A longer game has more to misremember, so one share of squares would not do for every ply.
    """
    random = stream(0, "forgetting")
    mind = BeliefDecoder(network, [], GAMES, contents(rules))
    illegal: dict[tuple[int, float], list[bool]] = defaultdict(list)

    def move_played(game: Game, ply: int) -> str | None:
        # Late in a game, a draw that could be claimed is played on: it leaves more games to measure.
        return game.moves[ply] if game.legal and ply <= PLIES[-1] else None

    for ply, games in step_together(mind, [new_game(rules) for _ in range(GAMES)], move_played):
        rows = range(len(games))
        if (measured := ply - ply % 2) in PLIES:
            for share in SHARES:
                believed = mind.believe(
                    rows, Sampling(forget_rate_by_ply=((ply, share),)), [random] * len(games)
                )
                uniforms = random.random((len(games), ATTEMPTS, UNIFORMS))
                for game, draws in zip(
                    games, believed.cursor.sample(rows, uniforms, Sampling()), strict=True
                ):
                    illegal[measured, share] += [draw.move not in game.legal for draw in draws]
        draws = [own[0] for own in mind.sample(rows, random.random((len(games), 1, UNIFORMS)), Sampling())]
        for game, draw in zip(games, draws, strict=True):
            game.push(draw.move if draw.move in game.legal else random_move(game, random))
    plies = [ply for ply in PLIES if (ply, 0) in illegal]
    rates = [np.maximum.accumulate([np.mean(illegal[ply, share]) for share in SHARES]) for ply in plies]
    return {"plies": plies, "shares": list(SHARES), "illegal": np.round(rates, 4).tolist()}


@torch.no_grad()
def typical_slots(network: BoardMemory, rules: Rules) -> dict[str, list[float]]:
    """For each content, its mean slot over random games, which promote and capture more than real ones."""
    random = stream(0, "typical slots")
    slots = []
    boards = []
    for _ in range(24):
        game = new_game(rules)
        boards.append(game.board)
        while game.legal and len(game.moves) < min(network.settings.context, 160):
            game.push(random_move(game, random))
            boards.append(game.board)
        slots.append(network.activations([game.moves])["memory"].flatten(0, 1).cpu().numpy())
    held = np.array(list("".join(boards)))
    every = np.concatenate(slots)  # [positions · squares, channels]
    return {
        str(symbol): every[held == symbol].mean(0, np.float64).round(6).tolist() for symbol in np.unique(held)
    }
