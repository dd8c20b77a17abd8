"""Daydream's own player, for any rule set that the move generator plays."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from daydream.game.engine.uci import MATE as ENGINE_MATE
from daydream.game.engine.uci import ScoredMove, from_centipawns
from daydream.game.games import Game, GeneratorGame
from daydream.game.movegen.endings import build_endings
from daydream.game.movegen.jit import boxed
from daydream.game.movegen.tables import MAX_MOVES, POSITION
from daydream.game.players import FULL_SKILL, SKILL_CANDIDATES, pick_with_skill
from daydream.game.rules import Rules
from daydream.game.search.alphabeta import (
    INFINITE,
    MATE,
    MAX_LEVELS,
    MAX_PAST_POSITIONS,
    SEARCH_STATE,
    search,
)
from daydream.game.search.evaluation import build_weights


class SearchResult(NamedTuple):
    """What one search found."""

    moves: list[str]  # The best comes first.
    scores: list[int]  # They are in centipawns, for the side to move.
    depth: int
    nodes: int


class AlphaBetaPlayer:
    """A player that searches `nodes` positions for each move. Only one thread may use it at a time."""

    name = "Daydream alpha-beta"

    def __init__(self, rules: Rules, nodes: int, skill: int = FULL_SKILL) -> None:
        self._nodes = nodes
        self._skill = skill
        self._state = np.zeros(1, SEARCH_STATE)
        start = GeneratorGame(rules)
        # These are the first arguments of `search`, for compiled code that calls it directly.
        self.arrays = (
            boxed(start.tables),
            boxed(build_endings(rules)),
            boxed(build_weights(start.tables, start.position)),
            self._state,
            np.zeros(MAX_LEVELS, POSITION),  # stack
            np.zeros(MAX_LEVELS * MAX_MOVES, np.int32),  # moves
            np.zeros(MAX_LEVELS * MAX_MOVES, np.int32),  # priorities
        )

    def new_game(self) -> None:
        for name in ("best_moves", "killers", "history"):
            self._state[name] = 0

    def analyse(self, game: Game, random: Generator, lines: int = 1, margin: int = MATE) -> SearchResult:
        """Return up to `lines` best moves that are within `margin` of the best. `random` breaks ties."""
        assert isinstance(game, GeneratorGame)
        root_moves = np.fromiter(game.codes.values(), np.int32)
        random.shuffle(root_moves)
        scores = np.empty_like(root_moves)
        recent = game.recent_positions(MAX_PAST_POSITIONS)
        depth = search(*self.arrays, recent, root_moves, scores, self._nodes, lines, margin)
        top_scores = scores[:lines].tolist()
        kept_scores = [score for score in top_scores if score >= top_scores[0] - margin and score > -INFINITE]
        moves = [game.names[packed] for packed in root_moves[: len(kept_scores)].tolist()]
        return SearchResult(moves, kept_scores, depth, int(self._state["nodes"][0]))

    def choose(self, game: Game, random: Generator) -> str:
        if self._skill >= FULL_SKILL:
            return self.analyse(game, random).moves[0]
        found = self.analyse(game, random, lines=SKILL_CANDIDATES)
        scores = [max(-ENGINE_MATE, min(from_centipawns(score), ENGINE_MATE)) for score in found.scores]
        return pick_with_skill(list(map(ScoredMove, found.moves, scores)), self._skill, random)
