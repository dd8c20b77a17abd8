"""Vafa's test: when two move orders lead to one position, the dreamer should treat it alike after both.

Each move order is called a *route*. The routes are listed in pairs: pair n is routes 2n and 2n + 1.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.random import Generator

from daydream.evaluation.exam.context import (
    ALLOWED_PROBABILITY,
    NEEDS_PROBABILITIES,
    ExamContext,
    ExamPositions,
    probability_in_words,
)
from daydream.game.games import Game, IllegalMove
from daydream.model.protocol import greedy_attempts
from daydream.model.sampling import PLAIN
from daydream.results.base import Proportion
from daydream.results.exam import TranspositionScores
from daydream.results.statistics import share_right

# Two routes share their start, differ over their last REORDERED_PLIES, and meet at a ply within these bounds.
MIN_ROUTE_PLIES = 10
MAX_ROUTE_PLIES = 60
REORDERED_PLIES = 8
MAX_SHUFFLES_PER_GAME = 30
MAX_GAMES_PER_PAIR = 20
# A move that is this likely after one route must be allowed after the other. It is ten times the probability
# that counts as allowed, so that a move near that threshold is not taken for a disagreement.
LIKELY_PROBABILITY = 0.01


def score_transpositions(exam: ExamContext) -> TranspositionScores:
    """Measure how often the two routes of a pair get the same greedy move, and allow the same moves."""
    pairs = islice(_transposed_pairs(exam), exam.games)
    routes = [game.moves for pair in pairs for game in pair]
    has_probabilities = exam.dreamer.has_probabilities
    greedy_moves: dict[int, str] = {}
    likely_moves: dict[int, list[str]] = {}
    for positions in _visit_route_ends(exam, routes):
        samples = greedy_attempts(positions.state, positions.rows)
        for route, sample in zip(positions.game_numbers, samples, strict=True):
            if not sample.failure:
                greedy_moves[route] = sample.move
        if has_probabilities:
            likely_moves.update(zip(positions.game_numbers, _likely_moves(positions), strict=True))

    same_choice = [
        (pair, greedy_moves[first] == greedy_moves[second])
        for pair, first, second in _pairs_of(routes)
        if first in greedy_moves and second in greedy_moves
    ]
    for pair, is_same in same_choice:
        if not is_same:
            first = 2 * pair
            second = _partner(first)
            note = (
                f"It plays this move here, but {greedy_moves[second] or 'none'} after the other move order."
            )
            key = "transpositions.same_choice"
            exam.keep_failure(key, routes[first], greedy_moves[first], note, routes[second])
    return TranspositionScores(
        same_moves=_score_same_moves(exam, routes, likely_moves)
        if has_probabilities
        else NEEDS_PROBABILITIES,
        same_choice=share_right(same_choice),
    )


def _score_same_moves(
    exam: ExamContext, routes: list[list[str]], likely_moves: dict[int, list[str]]
) -> Proportion | None:
    """Return the share of pairs in which each route allows every move that is likely after the other.

    A pair is left out if neither of its routes has a likely move.
    """
    agrees: dict[int, bool] = {}
    for positions in _visit_route_ends(exam, routes):
        candidates = [likely_moves[_partner(route)] for route in positions.game_numbers]
        scores = positions.state.score(positions.rows, candidates, PLAIN)
        for route, probabilities in zip(positions.game_numbers, scores, strict=True):
            agrees[route] = bool(np.all(probabilities >= ALLOWED_PROBABILITY))
            if not agrees[route]:
                move = likely_moves[_partner(route)][int(probabilities.argmin())]
                note = (
                    f"It gives this move a probability of {probability_in_words(probabilities.min())} here, "
                    f"but {LIKELY_PROBABILITY:.0%} or more after the other move order."
                )
                exam.keep_failure(
                    "transpositions.same_moves", routes[route], move, note, routes[_partner(route)]
                )
    if exam.dreamer.has_stopped:
        return None
    outcomes = [
        (pair, agrees[first] and agrees[second])
        for pair, first, second in _pairs_of(routes)
        if likely_moves[first] or likely_moves[second]
    ]
    return share_right(outcomes)


def _visit_route_ends(exam: ExamContext, routes: list[list[str]]) -> Iterator[ExamPositions]:
    return exam.visit("transpositions", routes, [{len(moves)} for moves in routes])


def _likely_moves(positions: ExamPositions) -> Iterator[list[str]]:
    """Yield, for each position, the moves to which the dreamer gives at least LIKELY_PROBABILITY."""
    max_likely_moves = round(1 / LIKELY_PROBABILITY)
    for samples in positions.state.likeliest(positions.rows, max_likely_moves):
        yield [sample.move for sample in samples if (sample.probability or 0) >= LIKELY_PROBABILITY]


def _pairs_of(routes: list[list[str]]) -> Iterator[tuple[int, int, int]]:
    """Yield the number of each pair, and the numbers of its two routes."""
    for pair in range(len(routes) // 2):
        yield pair, 2 * pair, 2 * pair + 1


def _partner(route: int) -> int:
    """Return the number of the other route of the same pair."""
    return route + 1 if route % 2 == 0 else route - 1


def _transposed_pairs(exam: ExamContext) -> Iterator[tuple[Game, Game]]:
    """Yield pairs of games that reach one position by different routes. Training did not have it."""
    for number in range(MAX_GAMES_PER_PAIR * exam.games):
        random = exam.random("transpositions", number)
        plies = int(random.integers(MIN_ROUTE_PLIES, MAX_ROUTE_PLIES + 1))
        positions = [game.copy() for game in exam.random_game(random, plies + 1)]
        ended_early = len(positions) <= plies
        if ended_early or positions[plies] in exam.training_positions:
            continue
        if other := _find_other_route(positions[plies - REORDERED_PLIES], positions[plies], random):
            yield positions[plies], other


def _find_other_route(start: Game, end: Game, random: Generator) -> Game | None:
    """Shuffle each side's moves from `start` to `end`, until they reach the same position in another order.

    The castling and en passant rights must be the same too. Return None if no shuffle succeeds.
    """
    for _ in range(MAX_SHUFFLES_PER_GAME):
        moves = end.moves[len(start.moves) :]
        for side in (0, 1):
            own_moves = moves[side::2]
            moves[side::2] = [own_moves[index] for index in random.permutation(len(own_moves))]
        try:
            other = start.copy().extend(moves)
        except IllegalMove:
            continue
        if other.identity == end.identity and other.moves != end.moves:
            return other
    return None
