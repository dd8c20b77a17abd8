"""Vafa's test: two orders of moves that reach one position should allow the same moves there."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.random import Generator

from daydream.evaluation.exam.context import ALLOWED, NEEDS_PROBABILITIES, ExamContext, Part, figure
from daydream.game.games import Game, IllegalMove
from daydream.model.protocol import greedy
from daydream.model.sampling import PLAIN

FIRST, LAST = 10, 60  # the plies at which the routes may meet
APART = 8  # the plies over which they differ
SHUFFLES = 30
TRIES = 20  # games, for each pair that is wanted
LIKELY = 0.01  # ten times what counts as allowed, so that a move on the line is no disagreement


def transpositions(sitting: ExamContext) -> Part:
    pairs = list(islice(_pairs(sitting), sitting.games))
    routes = [game.moves for pair in pairs for game in pair]
    ends = [{len(moves)} for moves in routes]
    weighs = sitting.dreamer.has_probabilities
    choices: dict[int, str] = {}
    likely: dict[int, list[str]] = {}
    for stop in sitting.visit("transpositions", routes, ends):
        for route, draw in zip(stop.games, greedy(stop.cursor, stop.rows), strict=True):
            if not draw.failure:
                choices[route] = draw.move
        if weighs:
            for route, draws in zip(
                stop.games, stop.cursor.likeliest(stop.rows, round(1 / LIKELY)), strict=True
            ):
                likely[route] = [draw.move for draw in draws if (draw.probability or 0) >= LIKELY]
    answered = [pair for pair in range(len(pairs)) if {2 * pair, 2 * pair + 1} <= choices.keys()]
    same_choice = figure([(pair, choices[2 * pair] == choices[2 * pair + 1]) for pair in answered])
    if not weighs:
        return {"same_moves": NEEDS_PROBABILITIES, "same_choice": same_choice}

    allows: dict[int, bool] = {}  # what the other route finds likely
    for stop in sitting.visit("transpositions", routes, ends):
        scored = stop.cursor.score(stop.rows, [likely[route ^ 1] for route in stop.games], PLAIN)
        allows |= zip(stop.games, (bool(np.all(scores >= ALLOWED)) for scores in scored), strict=True)
    telling = [pair for pair in range(len(pairs)) if likely[2 * pair] or likely[2 * pair + 1]]
    same_moves = figure([(pair, allows[2 * pair] and allows[2 * pair + 1]) for pair in telling])
    return {"same_moves": same_moves, "same_choice": same_choice}


def _pairs(sitting: ExamContext) -> Iterator[tuple[Game, Game]]:
    for number in range(TRIES * sitting.games):
        random = sitting.random("transpositions", number)
        plies = int(random.integers(FIRST, LAST + 1))
        games = [game.copy() for game in sitting.random_game(random, plies + 1)]
        unseen = len(games) > plies and games[-1] not in sitting.seen
        if unseen and (other := other_route(games[-1 - APART], games[-1], random)):
            yield games[-1], other


def other_route(start: Game, end: Game, random: Generator) -> Game | None:
    """Each side's moves from `start` to `end`, in another order that gives the same position and rights."""
    for _ in range(SHUFFLES):
        moves = end.moves[len(start.moves) :]
        for side in (0, 1):
            moves[side::2] = [moves[side::2][index] for index in random.permutation(len(moves[side::2]))]
        try:
            other = start.copy().extend(moves)
        except IllegalMove:
            continue
        if other.identity == end.identity and other.moves != end.moves:
            return other
    return None
