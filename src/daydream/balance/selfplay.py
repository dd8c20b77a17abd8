"""A whole game of the alpha-beta player against itself, compiled.

At a few hundred nodes a move, a game loop in Python would cost more than the search.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from daydream.balance.book import Book
from daydream.balance.shards import OPENING_PLIES
from daydream.game.engine.uci import Engine
from daydream.game.games import DRAW, PLY_CAP, GeneratorGame, Outcome, new_game
from daydream.game.movegen.endings import ENDING_NAMES, GOES_ON, ending, position_key
from daydream.game.movegen.generator import generate, play
from daydream.game.movegen.jit import boxed, kernel, wide
from daydream.game.movegen.tables import MAX_MOVES, POSITION
from daydream.game.players import stopped
from daydream.game.rules import Rules
from daydream.game.search.alphabeta import PAST, search
from daydream.game.search.player import AlphaBetaPlayer
from daydream.settings import BalanceSettings

ENDINGS = ENDING_NAMES | {GOES_ON: "ply_cap"}


@kernel
def duel(
    tables: np.ndarray, endings: np.ndarray, weights: np.ndarray, memory: np.ndarray, stack: np.ndarray,
    moves: np.ndarray, ranks: np.ndarray, start: np.ndarray, nodes: int, opening_plies: int, margin: int,
    random: np.random.Generator, record: np.ndarray,
) -> tuple[int, int, int]:  # fmt: skip
    """Returns the plies played, the ending's code, and 1, 0 or −1 for the side then to move.

    `record` gets a row for each ply, up to the cap: the move, the size of its shortlist and the depth.
    """
    t, e = tables[0], endings[0]
    line, keys = np.empty(len(record) + 1, POSITION), np.empty(len(record) + 1, np.int64)
    root, scores = np.empty(MAX_MOVES, np.int32), np.empty(MAX_MOVES, np.int32)
    line[0] = start[0]
    for ply in range(len(record) + 1):
        p = line[ply]
        count, first, seen = generate(t, p, root), max(ply - p.clock, ply + 1 - PAST, 0), 0
        keys[ply] = position_key(t, e, p)
        for earlier in range(ply + 1):
            seen += keys[earlier] == keys[ply]
        code, score = ending(t, e, p, wide(count), wide(seen))
        if code != GOES_ON:
            return ply, code, score
        if ply == len(record):
            break
        for index in range(1, count):  # the shuffle settles ties
            other = int(random.random() * (index + 1))
            root[index], root[other] = root[other], root[index]
        lines, listed = count if ply < opening_plies else 1, 1
        record[ply, 2] = search(
            tables, endings, weights, memory, stack, moves, ranks,
            line[first : ply + 1], root[:count], scores, nodes, lines, margin,
        )  # fmt: skip
        while listed < lines and scores[listed] >= scores[0] - margin:
            listed += 1
        record[ply, 0], record[ply, 1] = root[int(random.random() * listed)], listed
        line[ply + 1] = p
        play(t, line[ply + 1], record[ply, 0])
    return len(record), GOES_ON, 0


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
        self._engine.new_game()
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
        self._player.new_game()
        record = np.empty((self._settings.max_plies, 3), np.int64)
        start = boxed(self._start.position)
        plies, ending, for_mover = duel(
            *self._player.arrays, start, nodes, OPENING_PLIES, self._settings.opening_margin, random, record
        )
        result = {1: "1-0", 0: DRAW, -1: "0-1"}[for_mover * (-1) ** plies]
        codes, shortlists, depths = record[:plies].T.tolist()
        outcome = Outcome(ENDINGS[ending], result) if ending else PLY_CAP
        return Played(outcome, [self._start.names[code] for code in codes], shortlists, depths)
