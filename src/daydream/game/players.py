"""What a player is, the engine as a player, and the loop that plays a game to its end."""

from dataclasses import dataclass
from typing import Protocol

from numpy.random import Generator

from daydream.game.engine.uci import Engine, ScoredMove
from daydream.game.games import PLY_CAP, Game, GameOutcome

# The highest value of the engine's option "Skill Level", at which it always plays its best move.
FULL_SKILL = 20
# Below full skill, the engine chooses among this many of its best moves.
SKILL_CANDIDATES = 4
_MIDDLEGAME_PAWN_VALUE = 126  # in the engine's own units


class Player(Protocol):
    """Anything that chooses legal moves."""

    def new_game(self) -> None:
        """Drop whatever earlier games left behind, so that the next choice does not depend on them."""

    def choose(self, game: Game, random: Generator) -> str:
        """Return a legal move in UCI."""


def random_move(game: Game, random: Generator) -> str:
    """Return one of the legal moves, each with the same probability."""
    return game.legal[random.integers(len(game.legal))]


@dataclass(frozen=True)
class EnginePlayer:
    """The engine as a player, searching to a fixed depth.

    The engine seeds its own "Skill Level" from the clock. So that games can be repeated, that option is left
    alone, and its formula is applied here.
    """

    engine: Engine
    depth: int
    skill: int = FULL_SKILL

    @property
    def name(self) -> str:
        return self.engine.version

    def new_game(self) -> None:
        self.engine.new_game()

    def choose(self, game: Game, random: Generator) -> str:
        fen, moves = game.recent()
        depth = deciding_depth(self.depth, self.skill)
        if self.skill >= FULL_SKILL:
            return self.engine.search(fen, moves, depth)[0].move
        candidates = self.engine.search(fen, moves, depth, lines=SKILL_CANDIDATES)
        return pick_with_skill(candidates, self.skill, random)


def deciding_depth(depth: int, skill: int) -> int:
    """Return the depth at which the engine picks its move at a skill level, if it may search to `depth`."""
    return depth if skill >= FULL_SKILL else min(depth, skill + 1)


def pick_with_skill(candidates: list[ScoredMove], skill: int, random: Generator) -> str:
    """Pick among the best moves, given best first, by the formula of the engine's "Skill Level".

    Each move gets back most of what it lacks to the best score, plus some noise. The highest total wins, and
    the later move wins a tie. The constants are the engine's.
    """
    weakness = 120 - 2 * skill
    best_score = candidates[0].score
    spread = min(best_score - candidates[-1].score, _MIDDLEGAME_PAWN_VALUE)
    totals = []
    for candidate in candidates:
        refund = weakness * (best_score - candidate.score)
        noise = spread * int(random.integers(weakness))
        totals.append(candidate.score + (refund + noise) // 128)
    winner = max(range(len(candidates)), key=lambda index: (totals[index], index))
    return candidates[winner].move


def outcome_or_ply_cap(game: Game, max_plies: int) -> GameOutcome | None:
    """Return the game's outcome, or `PLY_CAP` if it has reached `max_plies`, or None if it goes on."""
    if outcome := game.outcome():
        return outcome
    return PLY_CAP if len(game.moves) >= max_plies else None


def play_out(game: Game, white: Player, black: Player, random: Generator, max_plies: int) -> GameOutcome:
    """Let the players play the game until it ends or reaches `max_plies`, and return its outcome."""
    white.new_game()
    if black is not white:
        black.new_game()
    while not (outcome := outcome_or_ply_cap(game, max_plies)):
        player = white if game.white_to_move else black
        game.push(player.choose(game, random))
    return outcome
