"""One game of a player against itself, for the engine and for the alpha-beta player.

Random opening moves would settle many games by a blunder. So in the opening, each player picks at random from
a *shortlist* of the moves that it scores nearly as well as its best. The engine takes its shortlists from the
opening book. The alpha-beta player has no book, and makes them as it plays.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from daydream.balance.shards import OPENING_PLIES
from daydream.game.engine.uci import Engine
from daydream.game.games import DRAW, PLY_CAP, GameOutcome, GeneratorGame, new_game
from daydream.game.movegen.endings import ENDING_NAMES, GOES_ON, ending, position_key
from daydream.game.movegen.generator import generate, play
from daydream.game.movegen.jit import boxed, kernel, wide
from daydream.game.movegen.tables import MAX_MOVES, POSITION
from daydream.game.players import outcome_or_ply_cap
from daydream.game.rules import Rules
from daydream.game.search.alphabeta import MAX_PAST_POSITIONS, search
from daydream.game.search.player import AlphaBetaPlayer
from daydream.results.balance import OpeningBook
from daydream.settings import BalanceSettings

_RESULT_BY_VALUE_FOR_WHITE = {1: "1-0", 0: DRAW, -1: "0-1"}
# What the compiled game loop notes down about each ply.
_PLY_LOG = np.dtype([("move", "i8"), ("shortlist_size", "i8"), ("depth", "i8")])


class SelfPlayedGame(NamedTuple):
    """A finished game, and how its moves were chosen."""

    outcome: GameOutcome
    moves: list[str]
    shortlist_sizes: list[int]  # for each move that was picked from a shortlist
    depths: list[int]  # for each move that was searched


class EngineSelfPlay:
    """Plays the engine against itself. A game follows the opening book for as long as the book has moves."""

    def __init__(self, rules: Rules, settings: BalanceSettings, engine: Engine, book: OpeningBook) -> None:
        self.name = engine.version
        self._rules = rules
        self._settings = settings
        self._engine = engine
        self._book = book

    def play_game(self, nodes: int, random: Generator) -> SelfPlayedGame:
        """Play a game at an average of `nodes` nodes a move."""
        self._engine.new_game()
        game = new_game(self._rules, self._engine)
        shortlist_sizes = []
        depths = []
        while not (outcome := outcome_or_ply_cap(game, self._settings.max_plies)):
            shortlist = self._book.shortlists.get(" ".join(game.moves[:OPENING_PLIES]))
            if shortlist:
                game.push(shortlist[random.integers(len(shortlist))])
                shortlist_sizes.append(len(shortlist))
            else:
                # On a fixed budget, games that left the book by one line would stay the same to their end.
                budget = max(1, round(nodes * random.uniform(0.5, 1.5)))
                lines, depth = self._engine.search_nodes(*game.recent(), budget, 1)
                game.push(lines[0].move)
                depths.append(depth)
        return SelfPlayedGame(outcome, game.moves, shortlist_sizes, depths)


class AlphaBetaSelfPlay:
    """Plays Daydream's alpha-beta player against itself.

    The whole game runs in compiled code. At a few hundred nodes a move, a game loop in Python would cost more
    than the search.
    """

    name = AlphaBetaPlayer.name

    def __init__(self, rules: Rules, settings: BalanceSettings) -> None:
        self._settings = settings
        self._start = GeneratorGame(rules)
        self._player = AlphaBetaPlayer(rules, settings.nodes)

    def play_game(self, nodes: int, random: Generator) -> SelfPlayedGame:
        """Play a game at `nodes` nodes a move."""
        self._player.new_game()
        ply_log = np.empty(self._settings.max_plies, _PLY_LOG)
        plies, ending_code, value_for_mover = _play_compiled_game(
            *self._player.arrays,
            boxed(self._start.position),
            nodes,
            OPENING_PLIES,
            self._settings.opening_margin,
            random,
            ply_log,
        )
        if ending_code == GOES_ON:
            outcome = PLY_CAP
        else:
            value_for_white = value_for_mover if plies % 2 == 0 else -value_for_mover
            outcome = GameOutcome(ENDING_NAMES[ending_code], _RESULT_BY_VALUE_FOR_WHITE[value_for_white])
        played = ply_log[:plies]
        moves = [self._start.names[move] for move in played["move"].tolist()]
        return SelfPlayedGame(outcome, moves, played["shortlist_size"].tolist(), played["depth"].tolist())


@kernel
def _play_compiled_game(
    boxed_tables: np.ndarray,
    boxed_endings: np.ndarray,
    weights: np.ndarray,
    search_memory: np.ndarray,
    position_stack: np.ndarray,
    move_stack: np.ndarray,
    move_ranks: np.ndarray,
    boxed_start: np.ndarray,
    nodes: int,
    opening_plies: int,
    opening_margin: int,
    random: Generator,
    ply_log: np.ndarray,
) -> tuple[int, int, int]:
    """Play a game of at most `len(ply_log)` plies, and fill in an entry of `ply_log` for each.

    The first seven arguments are the alpha-beta player's arrays, which its search takes. A *boxed* record is
    one that is passed in an array of length one.

    Return the number of plies played, the ending's code, and 1, 0 or −1 for a win, a draw or a loss of the
    side that is then to move. The code is `GOES_ON` if the game was stopped unfinished.
    """
    tables = boxed_tables[0]
    endings = boxed_endings[0]
    max_plies = len(ply_log)
    positions = np.empty(max_plies + 1, POSITION)
    keys = np.empty(max_plies + 1, np.int64)
    moves = np.empty(MAX_MOVES, np.int32)
    scores = np.empty(MAX_MOVES, np.int32)
    positions[0] = boxed_start[0]
    for ply in range(max_plies + 1):
        position = positions[ply]
        move_count = generate(tables, position, moves)
        keys[ply] = position_key(tables, endings, position)
        occurrences = 0
        for earlier_ply in range(ply + 1):
            occurrences += keys[earlier_ply] == keys[ply]
        ending_code, value = ending(tables, endings, position, wide(move_count), wide(occurrences))
        if ending_code != GOES_ON:
            return ply, ending_code, value
        if ply == max_plies:
            break

        _shuffle_in_place(moves[:move_count], random)  # This settles ties between equally good moves.
        max_shortlist_size = move_count if ply < opening_plies else 1
        # Only the positions since the last irreversible move can recur, and the search has limited room.
        first_recent_ply = max(ply - position.clock, ply + 1 - MAX_PAST_POSITIONS, 0)
        # The search sorts `moves` and fills in `scores`, best first.
        depth = search(
            boxed_tables,
            boxed_endings,
            weights,
            search_memory,
            position_stack,
            move_stack,
            move_ranks,
            positions[first_recent_ply : ply + 1],
            moves[:move_count],
            scores,
            nodes,
            max_shortlist_size,
            opening_margin,
        )
        shortlist_size = 1
        while shortlist_size < max_shortlist_size and scores[shortlist_size] >= scores[0] - opening_margin:
            shortlist_size += 1

        entry = ply_log[ply]
        entry.move = moves[int(random.random() * shortlist_size)]
        entry.shortlist_size = shortlist_size
        entry.depth = depth
        positions[ply + 1] = position
        play(tables, positions[ply + 1], entry.move)
    return max_plies, GOES_ON, 0


@kernel
def _shuffle_in_place(moves: np.ndarray, random: Generator) -> None:
    for index in range(1, len(moves)):
        other = int(random.random() * (index + 1))
        moves[index], moves[other] = moves[other], moves[index]
