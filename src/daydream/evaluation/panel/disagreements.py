"""Finds positions in which a rule set and chess disagree about the best move.

One game is played under both sets of rules at once, with only moves that both allow and write alike. So a
player who knows just one of the two can follow it. A position is kept if the engine's best move, at two
depths, is *disputed*. Either chess's best move is forbidden here, or the best move here is new: chess forbids
it, or does not count it as a win. In this module, "here" always means "under the rule set".
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from daydream.game import san
from daydream.game.games import Game, new_game
from daydream.game.opponents import open_opponent
from daydream.game.players import Player
from daydream.game.rules import Rules
from daydream.game.variants.verification import load_rules
from daydream.util.progress import Progress
from daydream.util.seeds import stream

Kind = Literal["forbidden", "new"]

POSITIONS_PER_KIND = 50
_SEARCH_DEPTHS = (2, 6)
_MAX_PLIES = 140
_MAX_GAMES = 1000
# These first games show which kinds of disagreement a rule set has, and how long a game must be to meet them.
_TRIAL_GAMES = 24
_USEFUL_SHARE_OF_PLIES = 0.9
_RANDOM_MOVE_SHARE = 0.1
_RANDOM_OPENING_PLIES = 3
_PLIES_BETWEEN_POSITIONS = 10  # A disputed move stays the best one for as long as the game passes it over.


class Disagreement(NamedTuple):
    """One position under both sets of rules, and the moves on which they disagree."""

    kind: Kind
    game_number: int
    here: Game
    in_chess: Game
    disputed: list[str]

    @property
    def chance(self) -> float:
        """The probability of a disputed move, for a random mover under the rules that have it."""
        legal = self.in_chess.legal if self.kind == "forbidden" else self.here.legal
        return len(self.disputed) / len(legal)


def is_on_chess_board(rules: Rules) -> bool:
    return (rules.grid.files, rules.grid.ranks) == (8, 8)


@lru_cache(maxsize=2)
def find_disagreements(rules: Rules) -> list[Disagreement]:
    """Return up to POSITIONS_PER_KIND positions of each kind. Only the rules and the engine decide them."""
    chess = load_rules("chess", rules.engine)
    found: dict[tuple[Kind, str], Disagreement] = {}
    counts: Counter[Kind] = Counter()
    kinds: list[Kind] = ["forbidden", "new"]
    max_plies = _MAX_PLIES
    trial_differences: list[tuple[Kind, int]] = []
    with ExitStack() as stack:
        players_here, players_of_chess = (
            [stack.enter_context(open_opponent(each, rules.engine, depth)) for depth in _SEARCH_DEPTHS]
            for each in (rules, chess)
        )
        progress = stack.enter_context(
            Progress("Finding disputed moves", 2 * POSITIONS_PER_KIND, "positions")
        )
        for number in range(_MAX_GAMES):
            if number == _TRIAL_GAMES:
                kinds = sorted({kind for kind, _ in trial_differences})
                plies = [ply for _, ply in trial_differences] or [0]
                max_plies = 1 + int(np.quantile(plies, _USEFUL_SHARE_OF_PLIES))
            wanted = [kind for kind in kinds if counts[kind] < POSITIONS_PER_KIND]
            if not wanted:
                break
            game = _TwinGame(number, rules, chess, players_here, players_of_chess)
            for position in game.play(wanted, max_plies):
                key = (position.kind, position.here.identity)
                if counts[position.kind] < POSITIONS_PER_KIND and key not in found:
                    found[key] = position
                    counts[position.kind] += 1
                    progress.update()
            trial_differences += game.differences
    return list(found.values())


class _TwinGame:
    """One game that is played under a rule set and under chess at once."""

    def __init__(
        self,
        number: int,
        rules: Rules,
        chess: Rules,
        players_here: Sequence[Player],
        players_of_chess: Sequence[Player],
    ) -> None:
        """Each list of players goes from the shallowest search to the deepest."""
        self._number = number
        self._random: Generator = stream(0, "changed rules", number)
        self._players_here = players_here
        self._players_of_chess = players_of_chess
        self._here = new_game(rules)
        self._in_chess = _start_of_chess(rules, chess)
        # The kind and the ply of each position that had a disputed move, whether that move was best or not.
        self.differences: list[tuple[Kind, int]] = []

    def play(self, kinds: Sequence[Kind], max_plies: int) -> Iterator[Disagreement]:
        """Play the game to its end, and yield its positions of these kinds."""
        for player in (*self._players_here, *self._players_of_chess):
            player.new_game()
        next_ply = dict.fromkeys(kinds, _RANDOM_OPENING_PLIES)
        for ply in range(max_plies):
            best_here = self._players_here[0].choose(self._here, self._random)
            for kind in kinds:
                disputed = self._forbidden_moves() if kind == "forbidden" else self._new_moves(best_here)
                if not disputed:
                    continue
                self.differences.append((kind, ply))
                if ply >= next_ply[kind] and self._is_best(kind, disputed, best_here):
                    next_ply[kind] = ply + _PLIES_BETWEEN_POSITIONS
                    yield Disagreement(kind, self._number, self._here, self._in_chess, disputed)
                    break
            if not self._play_shared_move(self._preferred_move(ply, best_here, kinds)):
                return

    def _preferred_move(self, ply: int, best_here: str, kinds: Sequence[Kind]) -> str | None:
        """Return the move to play if both games allow it, or None for a random one."""
        # In some games one side always moves at random, so that they reach bare endings.
        is_weak_side = "new" in kinds and self._number % 4 == 2 + ply % 2
        if ply < _RANDOM_OPENING_PLIES or is_weak_side or self._random.random() < _RANDOM_MOVE_SHARE:
            return None
        if "forbidden" in kinds:  # Only a player of chess prepares chess's own moves, such as castling.
            return self._players_of_chess[0].choose(self._in_chess, self._random)
        return best_here

    def _forbidden_moves(self) -> list[str]:
        return sorted(set(self._in_chess.legal) - set(self._here.legal))

    def _new_moves(self, best_here: str) -> list[str]:
        """Return the moves that win only under this rule set, or else those that only it allows."""
        if _wins(self._here, best_here) and not any(
            _wins(self._in_chess, move) for move in self._in_chess.legal
        ):
            return [move for move in self._here.legal if _wins(self._here, move)]
        return sorted(set(self._here.legal) - set(self._in_chess.legal))

    def _is_best(self, kind: Kind, disputed: list[str], best_here: str) -> bool:
        """Tell whether the engine plays a disputed move at every depth, under the rules that have it."""
        if kind == "forbidden":
            return self._all_choose(self._players_of_chess, self._in_chess, disputed)
        return best_here in disputed and self._all_choose(self._players_here[1:], self._here, disputed)

    def _all_choose(self, players: Sequence[Player], game: Game, moves: list[str]) -> bool:
        return all(player.choose(game, self._random) in moves for player in players)

    def _play_shared_move(self, preferred: str | None) -> bool:
        """Play a move after which both games go on alike. Return False if there is none."""
        shared = sorted(set(self._here.legal) & set(self._in_chess.legal))
        moves = [shared[index] for index in self._random.permutation(len(shared))]
        for move in sorted(moves, key=lambda move: move != preferred):
            here = self._here.copy()
            in_chess = self._in_chess.copy()
            san_here = san.push_with_san(here, move)
            san_in_chess = san.push_with_san(in_chess, move)
            is_alike = san_here == san_in_chess and _occupancy(here) == _occupancy(in_chess)
            if is_alike and not here.outcome() and not in_chess.outcome():
                self._here = here
                self._in_chess = in_chess
                return True
        return False


def _start_of_chess(rules: Rules, chess: Rules) -> Game:
    """Return the position from which someone who knows only chess would follow a game of `rules`.

    That is the usual start, unless the rule set starts from other squares, with chess's own pieces.
    """
    is_set_up = rules.start_board != chess.start_board and set(rules.start_board) <= set(chess.start_board)
    has_both_kings = rules.start_board.count("K") == rules.start_board.count("k") == 1
    if not is_set_up or not has_both_kings:
        return new_game(chess)
    return new_game(chess, fen=" ".join(rules.start_fen.split()[:3]) + " - 0 1")


def _occupancy(game: Game) -> list[tuple[bool, bool]]:
    """Tell for each square whether White has it and whether Black does, whatever the pieces are."""
    return [(symbol.isupper(), symbol.islower()) for symbol in game.board]


def _wins(game: Game, move: str) -> bool:
    outcome = game.after(move).outcome()
    return outcome is not None and outcome.result == ("1-0" if game.white_to_move else "0-1")
