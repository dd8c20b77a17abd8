"""Players, and the loop that plays a game out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from numpy.random import Generator

from daydream.game.engine.uci import Engine, Line
from daydream.game.games import PLY_CAP, Game, Outcome

_MIDDLEGAME_PAWN = 126
FULL_SKILL = 20


class Player(Protocol):
    def new_game(self) -> None:
        """Drop whatever earlier games left, so that the next choice does not depend on them."""

    def choose(self, game: Game, random: Generator) -> str: ...


def random_move(game: Game, random: Generator) -> str:
    return game.legal[random.integers(len(game.legal))]


@dataclass(frozen=True)
class EnginePlayer:
    """The engine at a fixed depth. Its own Skill Level is seeded from the clock, so we weaken it here."""

    engine: Engine
    depth: int
    skill: int = FULL_SKILL

    @property
    def name(self) -> str:
        return self.engine.version

    def new_game(self) -> None:
        self.engine.new_game()

    def choose(self, game: Game, random: Generator) -> str:
        if self.skill >= FULL_SKILL:
            return self.engine.search(*game.recent(), self.depth)[0].move
        # The engine makes its pick at this depth, however much deeper it goes on to search.
        depth = min(self.depth, self.skill + 1)
        return weakened(self.engine.search(*game.recent(), depth, lines=4), self.skill, random.integers)


def weakened(lines: list[Line], skill: int, draw: Callable[[int], int]) -> str:
    """The engine's Skill Level: give each line back most of its deficit, plus noise, and take the best."""
    best, weakness = lines[0].score, 120 - 2 * skill
    spread = min(best - lines[-1].score, _MIDDLEGAME_PAWN)
    pushed = [
        line.score + (weakness * (best - line.score) + spread * int(draw(weakness))) // 128 for line in lines
    ]
    return lines[max(range(len(lines)), key=lambda index: (pushed[index], index))].move


def stopped(game: Game, max_plies: int) -> Outcome | None:
    return game.outcome() or (PLY_CAP if len(game.moves) >= max_plies else None)


def play_out(game: Game, white: Player, black: Player, random: Generator, max_plies: int) -> Outcome:
    white.new_game()
    if black is not white:
        black.new_game()
    while not (outcome := stopped(game, max_plies)):
        game.push((white if game.white_to_move else black).choose(game, random))
    return outcome
