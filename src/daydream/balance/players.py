"""One game of the engine, or of the alpha-beta player, against itself.

Random opening moves would decide many games by a blunder, and reward whoever moves first after them. So the
games differ by a random choice from a shortlist: the moves that the player itself finds nearly best.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from daydream.balance.book import Book
from daydream.balance.duel import ENDINGS, duel
from daydream.balance.shards import OPENING_PLIES
from daydream.game.alphabeta import AlphaBetaPlayer
from daydream.game.engine import Engine
from daydream.game.games import DRAW, PLY_CAP, GeneratorGame, Outcome, new_game
from daydream.game.jit import boxed
from daydream.game.players import stopped
from daydream.game.rules import Rules
from daydream.settings import BalanceSettings


class Played(NamedTuple):
    outcome: Outcome
    moves: list[str]
    shortlists: list[int]  # their sizes
    depths: list[int]


class EngineSelfPlay:
    def __init__(self, rules: Rules, settings: BalanceSettings, engine: Engine, book: Book) -> None:
        self.name = engine.version
        self._rules = rules
        self._settings = settings
        self._engine = engine
        self._book = book

    def play(self, nodes: int, random: Generator) -> Played:
        self._engine.forget()
        game = new_game(self._rules, self._engine)
        shortlists = []
        depths = []
        while not (outcome := stopped(game, self._settings.max_plies)):
            if shortlist := self._book.get(" ".join(game.moves[:OPENING_PLIES])):
                game.push(shortlist[random.integers(len(shortlist))])
                shortlists.append(len(shortlist))
                continue
            # On a fixed budget, games that left the book by one line would stay the same to their end.
            budget = max(1, round(nodes * random.uniform(0.5, 1.5)))
            lines, depth = self._engine.search_nodes(*game.recent(), budget, 1)
            game.push(lines[0].move)
            depths.append(depth)
        return Played(outcome, game.moves, shortlists, depths)


class AlphaBetaSelfPlay:
    name = AlphaBetaPlayer.name

    def __init__(self, rules: Rules, settings: BalanceSettings) -> None:
        self._settings = settings
        self._start = GeneratorGame(rules)
        self._player = AlphaBetaPlayer(rules, settings.nodes)

    def play(self, nodes: int, random: Generator) -> Played:
        self._player.forget()
        record = np.empty((self._settings.max_plies, 3), np.int64)
        start = boxed(self._start.position)
        plies, ending, for_mover = duel(
            *self._player.arrays, start, nodes, OPENING_PLIES, self._settings.opening_margin, random, record
        )
        result = {1: "1-0", 0: DRAW, -1: "0-1"}[for_mover * (-1) ** plies]
        codes, shortlists, depths = record[:plies].T.tolist()
        outcome = Outcome(ENDINGS[ending], result) if ending else PLY_CAP
        return Played(outcome, [self._start.names[code] for code in codes], shortlists, depths)
