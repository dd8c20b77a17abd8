"""Daydream's own player, for any rule set that the move generator serves."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from daydream.game.engine.uci import MATE, Line, from_centipawns
from daydream.game.games import Game, GeneratorGame
from daydream.game.movegen.endings import build_endings
from daydream.game.movegen.jit import boxed
from daydream.game.movegen.tables import MAX_MOVES, POSITION
from daydream.game.players import FULL_SKILL, weakened
from daydream.game.rules import Rules
from daydream.game.search import alphabeta as search
from daydream.game.search.evaluation import build_weights


class Analysis(NamedTuple):
    moves: list[str]  # best first
    scores: list[int]  # centipawns, for the side to move
    depth: int
    nodes: int


class AlphaBetaPlayer:
    """It serves one thread at a time. Equal moves are settled by the game's own random stream."""

    name = "Daydream alpha-beta"

    def __init__(self, rules: Rules, nodes: int, skill: int = FULL_SKILL) -> None:
        self._nodes, self._skill = nodes, skill
        start = GeneratorGame(rules)
        records = start.tables, build_endings(rules), build_weights(start.tables, start.position)
        self._memory, stack = np.zeros(1, search.SEARCH), np.zeros(search.LEVELS, POSITION)
        moves, ranks = np.zeros((2, search.LEVELS * MAX_MOVES), np.int32)
        tables, endings, weights = map(boxed, records)
        self.arrays = tables, endings, weights, self._memory, stack, moves, ranks  # as `search` takes them

    def new_game(self) -> None:
        for name in ("hints", "killers", "history"):
            self._memory[name] = 0

    def analyse(self, game: Game, random: Generator, lines: int = 1, margin: int = search.MATE) -> Analysis:
        """Up to `lines` best moves, of those within `margin` centipawns of the best."""
        assert isinstance(game, GeneratorGame)
        root = np.fromiter(game.codes.values(), np.int32)
        random.shuffle(root)
        scores = np.empty_like(root)
        depth = search.search(
            *self.arrays, game.recent_positions(search.PAST), root, scores, self._nodes, lines, margin
        )
        best = scores[:lines].tolist()
        kept = [score for score in best if score >= best[0] - margin and score > -search.INFINITE]
        moves = [game.names[code] for code in root[: len(kept)].tolist()]
        return Analysis(moves, kept, depth, int(self._memory["nodes"][0]))

    def choose(self, game: Game, random: Generator) -> str:
        if self._skill >= FULL_SKILL:
            return self.analyse(game, random).moves[0]
        found = self.analyse(game, random, lines=4)
        scores = [max(-MATE, min(from_centipawns(score), MATE)) for score in found.scores]
        return weakened(list(map(Line, found.moves, scores)), self._skill, random.integers)
