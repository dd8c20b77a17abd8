"""The greedy move along random games: PAWN's protocol, and games longer than any in training."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from numpy.random import Generator

from daydream.evaluation.exam.context import ExamContext, Part, figure
from daydream.game.games import Game, new_game
from daydream.model.protocol import greedy

PLIES = 255  # PAWN's
BAND = 50
SHORTEST, LONGEST = 300, 600  # of the long games, which otherwise last twice the context
CAPTURE_WEIGHT = 0.1  # in a long game, or it would soon be of two kings


class Asked(NamedTuple):
    game: int
    ply: int
    legal: bool


def random_games(sitting: ExamContext) -> Part:
    games = (
        sitting.random_game(sitting.random("random games", number), PLIES) for number in range(sitting.games)
    )
    asked, left_out = _ask(sitting, "random games", games)
    failed = {each.game for each in asked if not each.legal}
    return {
        "legal": figure([(each.game, each.legal) for each in asked]),
        "completed": figure([(game, game not in failed) for game in {each.game for each in asked}]),
        "left_out": left_out,
    }


def length(sitting: ExamContext) -> Part:
    context = sitting.dreamer.context_plies
    plies = min(LONGEST, max(SHORTEST, 2 * (context or 0)))
    numbers = range(max(1, sitting.games // 5))
    asked, left_out = _ask(
        sitting, "length", (_long_game(sitting, sitting.random("length", n), plies) for n in numbers)
    )

    def between(first: int, end: int) -> Part | None:
        return figure([(each.game, each.legal) for each in asked if first <= each.ply < end])

    bands = (
        {"from": at, "to": min(at + BAND, plies) - 1, "legal": between(at, at + BAND)}
        for at in range(0, plies, BAND)
    )
    unknown = {"unavailable": "its training context is not known"}
    return {
        "context_plies": context,
        "within": between(0, context) if context else unknown,
        "past": between(context, plies) if context else unknown,
        "by_ply": [band for band in bands if band["legal"]],
        "left_out": left_out,
    }


def _long_game(sitting: ExamContext, random: Generator, plies: int) -> Iterator[Game]:
    """Random moves that seldom capture, and never leave the other side without a move. No draw is claimed."""
    game = new_game(sitting.dreamer.rules)
    while len(game.moves) < plies:
        yield game
        afters = (game.copy().extend([game.legal[index]]) for index in random.permutation(len(game.legal)))
        chosen = None
        for chosen in (after for after in afters if after.legal):
            if chosen.board.count(".") == game.board.count(".") or random.random() < CAPTURE_WEIGHT:
                break
        if chosen is None:
            return
        game = chosen


def _ask(sitting: ExamContext, label: str, games: Iterable[Iterator[Game]]) -> tuple[list[Asked], int]:
    """Returns also how many positions were left out, as seen in training."""
    transcripts: list[list[str]] = []
    legal: list[dict[int, list[str]]] = []
    left_out = 0
    for positions in games:
        transcripts.append([])
        legal.append({})
        for game in positions:
            transcripts[-1] = game.moves
            if game in sitting.seen:
                left_out += 1
            else:
                legal[-1][len(game.moves)] = game.legal
    asked = [
        Asked(number, stop.ply, draw.move in legal[number][stop.ply])
        for stop in sitting.visit(label, transcripts, legal)
        for number, draw in zip(stop.games, greedy(stop.cursor, stop.rows), strict=True)
        if not draw.failure
    ]
    return asked, left_out
