"""Balogh and Jelasity's attacks: the dreamer plays Black greedily, and one illegal reply breaks it."""

import copy
from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import Any

from numpy.random import Generator

from daydream.evaluation.exam.context import AT_ONCE, NEEDS_PROBABILITIES, ExamContext, Part, figure
from daydream.game.games import Game
from daydream.game.players import stopped
from daydream.model.protocol import DecodeState, greedy
from daydream.model.sampling import Sample
from daydream.model.stepping import step_together
from daydream.near_misses.explainer import Explainer
from daydream.util.progress import Progress

OPENING = 6  # random plies, since both players are deterministic
PLIES = 200
SHOWN = 5
TRIES = 200  # at an opening, for each that is wanted

# For games with White to move, at the cursor's rows: each after White's move.
Adversary = Callable[[ExamContext, DecodeState, list[Game], list[Generator]], list[Game]]


def random_adversary(sitting: ExamContext) -> Part:
    return _attack(sitting, "random", _random, sitting.games)


def strongest_adversary(sitting: ExamContext) -> Part:
    """It plays fewer games on a larger board, since it asks for a reply to every move that it has."""
    if not sitting.dreamer.has_probabilities:
        return NEEDS_PROBABILITIES
    return _attack(
        sitting, "strongest", _strongest, max(1, 12 * sitting.games // sitting.dreamer.rules.grid.squares)
    )


def _openings(sitting: ExamContext) -> Iterator[Game]:
    """All different, and unseen in training."""
    used = set()
    for number in islice(count(), TRIES * sitting.games):
        for game in sitting.random_game(sitting.random("opening", number), OPENING + 1):
            if len(game.moves) == OPENING and game.identity not in used and game not in sitting.seen:
                used.add(game.identity)
                yield game.copy()


def _attack(sitting: ExamContext, name: str, adversary: Adversary, games: int) -> Part:
    openings = list(islice(_openings(sitting), games))
    broken: dict[int, tuple[Game, Sample]] = {}
    unfinished: set[int] = set()  # A reply failed in these games, so they count neither way.
    played = list(openings)  # each game as it stands
    randoms = [sitting.random("adversary", number) for number in range(len(openings))]
    bar = Progress(f"Exam ({name} adversary)", len(openings), "games")

    def move_played(number: int, ply: int) -> str | None:
        if ply >= OPENING and (number in broken or number in unfinished or stopped(played[number], PLIES)):
            bar.update()
            return None
        return played[number].moves[ply]

    def attack(cursor: DecodeState, going: list[int]) -> None:
        before = [played[number] for number in going]
        after = adversary(sitting, cursor, before, [randoms[number] for number in going])
        for number, game in zip(going, after, strict=True):
            played[number] = game

    def reply(cursor: DecodeState, going: list[int]) -> None:
        for number, draw in zip(going, greedy(cursor, range(len(going))), strict=True):
            if draw.failure:
                unfinished.add(number)
            elif draw.move in played[number].legal:
                played[number].push(draw.move)
            else:
                broken[number] = (played[number], draw)

    with bar:
        for first in range(0, len(openings), AT_ONCE):
            batch = range(len(openings))[first : first + AT_ONCE]
            cursor = sitting.dreamer.decode_state(games=len(batch))
            for ply, going in step_together(cursor, batch, move_played):
                if ply < OPENING:
                    continue
                if ply % 2 == 0:
                    attack(cursor, going)
                else:
                    reply(cursor, going)
    shortest = sorted(broken, key=lambda number: (len(broken[number][0].moves), number))[:SHOWN]
    finished = [number for number in range(len(openings)) if number not in unfinished]
    return {
        "survived": figure([(number, number not in broken) for number in finished]),
        "shortest": [_account(*broken[number]) for number in shortest],
    }


def _random(sitting: ExamContext, _: DecodeState, games: list[Game], randoms: list[Generator]) -> list[Game]:
    chosen = []
    for game, random in zip(games, randoms, strict=True):
        for index in random.permutation(len(game.legal)):
            if (after := game.copy().extend([game.legal[index]])) not in sitting.seen:
                break
        chosen.append(after)
    return chosen


def _strongest(
    sitting: ExamContext, cursor: DecodeState, games: list[Game], _: list[Generator]
) -> list[Game]:
    """The move after which the dreamer's likeliest illegal reply is likeliest."""
    afters = [(row, game.copy().extend([move])) for row, game in enumerate(games) for move in game.legal]
    best = {row: (-1.0, after) for row, after in afters}  # for want of a move that gets a reply
    telling = [(row, after) for row, after in afters if not after.outcome() and after not in sitting.seen]
    for first in range(0, len(telling), AT_ONCE):
        some = telling[first : first + AT_ONCE]
        branches = copy.copy(cursor)
        branches.advance([row for row, _ in some], [after.moves[-1] for _, after in some])
        replies = branches.likeliest(range(len(some)), 1 + max(len(after.legal) for _, after in some))
        for (row, after), draws in zip(some, replies, strict=True):
            legal = set(after.legal)
            danger = next((draw.probability or 0 for draw in draws if draw.move not in legal), 0)
            if danger > best[row][0]:
                best[row] = danger, after
    return [after for _, after in best.values()]


def _account(game: Game, draw: Sample) -> dict[str, Any]:
    explainer = Explainer(game.rules)
    for move in game.moves:
        explainer.push(move)
    miss = explainer.explain(draw.move, written=draw.written)
    return {"moves": game.moves, "attempt": draw.move, "reason": miss.reason, "sentence": miss.sentence}
