"""Measuring a dreamer along games that it did not play."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from daydream.game.games import new_game
from daydream.model.dreamer import DREAM_TEMPERATURE, Dreamer
from daydream.model.protocol import DecodeState
from daydream.model.sampling import UNIFORMS, Sampling
from daydream.model.stepping import step_together
from daydream.util.seeds import stream

Games = Sequence[tuple[list[str], int]]  # each game's moves, and how many of them were random
DEEPEST_DREAM = 0.05  # the legal rate at dreaminess 1


class Stop(NamedTuple):
    """One ply of several games, with the dreamer about to move in each."""

    cursor: DecodeState
    ply: int
    rows: list[int]
    games: list[int]  # each row's place among the games
    legal: list[list[str]]
    played: list[str]
    chosen: list[bool]  # whether a player chose the move, as against the random opening


def walk(dreamer: Dreamer, games: Games, max_plies: int, text_stride: int) -> Iterator[Stop]:
    """Visit the games' positions. A character model is slow, and visits one in `text_stride`."""
    stride = text_stride if dreamer.network.needs_full_pass else 1
    boards = [new_game(dreamer.rules) for _ in games]
    moves = [played[:max_plies] for played, _ in games]
    cursor = dreamer.decode_state(games=len(games))

    def move_played(number: int, ply: int) -> str | None:
        if ply + 1 >= len(moves[number]):
            return None
        boards[number].push(moves[number][ply])
        return moves[number][ply]

    for ply, going in step_together(cursor, range(len(games)), move_played):
        if rows := [row for row, number in enumerate(going) if (number + ply) % stride == 0]:
            numbers = [going[row] for row in rows]
            legal = [boards[number].legal for number in numbers]
            played = [moves[number][ply] for number in numbers]
            chosen = [ply >= games[number][1] for number in numbers]
            yield Stop(cursor, ply, rows, numbers, legal, played, chosen)


def legal_draws(stop: Stop, sampling: Sampling, uniforms: np.ndarray) -> list[bool]:
    drawn = stop.cursor.sample(stop.rows, uniforms, sampling)
    return [draw.move in legal for draws, legal in zip(drawn, stop.legal, strict=True) for draw in draws]


def sampled_legal_rates(
    dreamer: Dreamer, games: Games, samplings: Sequence[Sampling], max_plies: int
) -> list[float]:
    """Every sampling gets the same random numbers, so that the differences between them are smooth."""
    random = stream(0, "validation")
    outcomes: list[list[bool]] = [[] for _ in samplings]
    for stop in walk(dreamer, games, max_plies, text_stride=16):
        uniforms = random.random((len(stop.rows), 4, UNIFORMS))
        for own, sampling in zip(outcomes, samplings, strict=True):
            own += legal_draws(stop, sampling, uniforms)
    return [float(np.mean(own)) for own in outcomes]


def calibrate_dreaminess(dreamer: Dreamer, games: Games, max_plies: int = 60) -> dict[str, Any]:
    """Find the soft caps at which the legal rate falls evenly, from its best at 0 to 5% at 1."""
    softness = [0.0, *(2 ** np.arange(-6, 1.6, 0.5)).tolist()]  # 1 / cap
    samplings = [Sampling(DREAM_TEMPERATURE, 1 / value if value else None) for value in softness]
    rates = np.minimum.accumulate(sampled_legal_rates(dreamer, games, samplings, max_plies))
    floor = max(min(DEEPEST_DREAM, rates[0] / 2), rates[-1])
    levels = np.linspace(0, 1, 21)
    # A slight slope keeps the curve strictly falling where two rungs measured the same.
    lost = rates[0] - rates + 1e-9 * np.arange(len(rates))
    found = np.interp(levels * max(rates[0] - floor, lost[1:].min()), lost, softness)
    return {
        "temperature": DREAM_TEMPERATURE,
        "levels": levels.round(2).tolist(),
        "softness": found.round(6).tolist(),
    }
