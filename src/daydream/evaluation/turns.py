"""One turn of a dreamer: sample, keep every near-miss, resample up to the cap, then force a legal move."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from daydream.game.games import Game
from daydream.game.players import random_move
from daydream.model.board.beliefs import as_believed
from daydream.model.dreamer import Dreamer
from daydream.model.outside.service import keeps_failing
from daydream.model.protocol import DecodeState
from daydream.model.sampling import UNIFORMS, Sampling
from daydream.near_misses.answers import Written

MOST_FAILURES = 10  # of an outside model's service, in one turn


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
    cursor: DecodeState, rows: Sequence[int], games: Sequence[Game], randoms: Sequence[Generator],
    sampling: Sampling, resample_cap: int,
) -> list[Turn]:  # fmt: skip
    """A turn in each game.

    Attempts are independent, so all are drawn at once and the spare ones dropped. Under forgetting each has
    a belief of its own, nearer the truth than the last, so that a turn wakes before its move must be forced.
    """
    at_once = 1 if sampling.forget_rate_by_ply or sampling.lazy else resample_cap
    tried: list[list[Attempt]] = [[] for _ in games]
    failures = [0] * len(games)
    going = list(range(len(games)))
    drawn_before = 0
    while going:
        own = [randoms[game] for game in going]
        woken = sampling.with_forgetting_scaled(min(1, drawn_before / resample_cap))
        believed = as_believed(cursor, [rows[game] for game in going], woken, own)
        uniforms = np.stack([random.random((at_once, UNIFORMS)) for random in own])
        drawn = believed.cursor.sample(believed.rows, uniforms, sampling)
        for game, draws, board in zip(going, drawn, believed.boards, strict=True):
            for move, probability, written, failure in draws:
                if failure:  # A reply that failed is no attempt, so the turn draws another.
                    failures[game] += 1
                    if failures[game] == MOST_FAILURES:
                        raise keeps_failing(failure)
                    continue
                tried[game].append(Attempt(move, move in games[game].legal, probability, board, written))
                if tried[game][-1].legal:
                    break
        drawn_before += at_once
        going = [game for game in going if not _is_over(tried[game], resample_cap)]
    return list(map(_turn, games, tried, randoms))


def _is_over(attempts: list[Attempt], resample_cap: int) -> bool:
    return bool(attempts) and (attempts[-1].legal or len(attempts) >= resample_cap)


def _turn(game: Game, attempts: list[Attempt], random: Generator) -> Turn:
    forced = not attempts[-1].legal
    return Turn(len(game.moves), attempts, random_move(game, random) if forced else attempts[-1].move, forced)


def take_turn(dreamer: Dreamer, game: Game, sampling: Sampling, resample_cap: int, random: Generator) -> Turn:
    """The dreamer's turn in one game. The move is not played."""
    cursor = dreamer.decode_state(game.moves, sampling=sampling)
    return take_turns(cursor, [0], [game], [random], sampling, resample_cap)[0]
