"""One turn of a dreamer: sample, keep every near-miss, resample up to the cap, then force a legal move."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from daydream.game.answers import Written
from daydream.game.games import Game
from daydream.game.players import random_move
from daydream.model.board.mind import as_believed
from daydream.model.dreamer import Dreamer
from daydream.model.protocol import Cursor
from daydream.model.sampling import UNIFORMS, Sampling


class Attempt(NamedTuple):
    move: str
    legal: bool
    probability: float | None
    belief: str | None = None  # the board that it was made on, under forgetting or edits
    written: Written | None = None  # an outside model's own words


class Turn(NamedTuple):
    ply: int
    attempts: list[Attempt]  # up to the first legal one
    move: str
    forced: bool


def take_turns(
    cursor: Cursor, rows: Sequence[int], games: Sequence[Game], randoms: Sequence[Generator],
    sampling: Sampling, resample_cap: int,
) -> list[Turn]:  # fmt: skip
    """A turn in each game.

    Attempts are independent, so all are drawn at once and the spare ones dropped. Under forgetting each has
    a belief of its own, nearer the truth than the last, so that a turn wakes before its move must be forced.
    """
    at_once = 1 if sampling.stale or sampling.thrifty else resample_cap
    tried: list[list[Attempt]] = [[] for _ in games]
    going = list(range(len(games)))
    for failed in range(0, resample_cap, at_once):
        own = [randoms[game] for game in going]
        believed = as_believed(
            cursor, [rows[game] for game in going], sampling.waking(failed / resample_cap), own
        )
        uniforms = np.stack([random.random((at_once, UNIFORMS)) for random in own])
        drawn = believed.cursor.draw(believed.rows, uniforms, sampling)
        for game, draws, board in zip(going, drawn, believed.boards, strict=True):
            for move, probability, written in draws:
                tried[game].append(Attempt(move, move in games[game].legal, probability, board, written))
                if tried[game][-1].legal:
                    break
        if not (going := [game for game in going if not tried[game][-1].legal]):
            break
    return list(map(_turn, games, tried, randoms))


def _turn(game: Game, attempts: list[Attempt], random: Generator) -> Turn:
    forced = not attempts[-1].legal
    return Turn(len(game.moves), attempts, random_move(game, random) if forced else attempts[-1].move, forced)


def take_turn(dreamer: Dreamer, game: Game, sampling: Sampling, resample_cap: int, random: Generator) -> Turn:
    """The dreamer's turn in one game. The move is not played."""
    cursor = dreamer.cursor(game.moves, sampling=sampling)
    return take_turns(cursor, [0], [game], [random], sampling, resample_cap)[0]
