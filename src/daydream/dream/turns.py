"""One turn of a dreamer: sample, keep every near-miss, resample up to the cap, then force a legal move."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from daydream.game.games import Game
from daydream.game.players import random_move
from daydream.model.dreamer import Dreamer
from daydream.model.network import Cursor
from daydream.model.sampling import UNIFORMS, Sampling


class Attempt(NamedTuple):
    move: str
    legal: bool
    probability: float


class Turn(NamedTuple):
    ply: int
    attempts: list[Attempt]  # up to the first legal one
    move: str
    forced: bool


def take_turns(
    cursor: Cursor, rows: Sequence[int], games: Sequence[Game], randoms: Sequence[Generator],
    sampling: Sampling, resample_cap: int,
) -> list[Turn]:  # fmt: skip
    """A turn in each game. Attempts are independent, so all are drawn at once and the spare ones dropped."""
    uniforms = np.stack([random.random((resample_cap, UNIFORMS)) for random in randoms])
    turns = []
    for draws, game, random in zip(cursor.draw(rows, uniforms, sampling), games, randoms, strict=True):
        attempts = []
        for move, probability in draws:
            attempts.append(Attempt(move, move in game.legal, probability))
            if attempts[-1].legal:
                break
        forced = not attempts[-1].legal
        turns.append(
            Turn(
                len(game.moves), attempts, random_move(game, random) if forced else attempts[-1].move, forced
            )
        )
    return turns


def take_turn(dreamer: Dreamer, game: Game, sampling: Sampling, resample_cap: int, random: Generator) -> Turn:
    """The dreamer's turn in one game. The move is not played."""
    return take_turns(dreamer.cursor(game.moves), [0], [game], [random], sampling, resample_cap)[0]
