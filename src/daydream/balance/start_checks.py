"""Finding games that are over almost before they begin: a forced win, and first moves that lose at once."""

from collections.abc import Iterable
from typing import NamedTuple

from daydream.game.engine.uci import MATE, Engine
from daydream.game.games import Game, GameOutcome, new_game
from daydream.game.rules import Backend, Rules
from daydream.game.search import alphabeta
from daydream.game.search.player import AlphaBetaPlayer
from daydream.util.seeds import stream

SEARCH_NODES = 300_000  # the budget for each move, in the search for a forced win
MAX_FORCED_WIN_PLIES = 20
_WINNER_BY_RESULT = {"1-0": "White", "0-1": "Black"}


class WinningLine(NamedTuple):
    """A whole game, from the start position to a win for one side."""

    moves: list[str]
    outcome: GameOutcome

    @property
    def winner(self) -> str:
        """The side that won: "White" or "Black"."""
        return _WINNER_BY_RESULT[self.outcome.result]

    @property
    def is_mate(self) -> bool:
        return self.outcome.ending == "checkmate"

    def describe_as_forced(self) -> str:
        """Return a sentence such as "White can force mate in 1 move: d1h5."."""
        goal = "mate" if self.is_mate else "a win"
        full_moves = (len(self.moves) + 1) // 2
        noun = "moves" if full_moves > 1 else "move"
        return f"{self.winner} can force {goal} in {full_moves} {noun}: {' '.join(self.moves)}."


def find_forced_win(rules: Rules, engine: Engine) -> WinningLine | None:
    """Search for a quick forced win for either side, and play it out against the best defence found.

    The engine searches if it knows the rules. Otherwise the alpha-beta player does.
    """
    player = AlphaBetaPlayer(rules, SEARCH_NODES) if rules.backend is Backend.GENERATOR_ONLY else None
    random = stream(0, "forced win")
    game = new_game(rules, engine)
    engine.new_game()
    while not game.outcome() and len(game.moves) < MAX_FORCED_WIN_PLIES:
        # Both searches score a win as their mate score less the plies that it takes.
        if player:
            analysis = player.analyse(game, random)
            move = analysis.moves[0]
            plies_to_win = alphabeta.MATE - abs(analysis.scores[0])
        else:
            lines, _ = engine.search_nodes(*game.recent(), SEARCH_NODES, 1)
            move = lines[0].move
            plies_to_win = MATE - abs(lines[0].score)
        # A search stops early when there is only one legal move, so its score then rules nothing out.
        if plies_to_win > MAX_FORCED_WIN_PLIES and len(game.legal) > 1:
            return None
        game.push(move)
    return _as_winning_line(game)


def find_losing_first_moves(rules: Rules, engine: Engine) -> list[WinningLine]:
    """Return a line for each first move that lets Black win, either by itself or after one reply."""
    start = new_game(rules, engine)
    losses = []
    for first_move in start.legal:
        if loss := _find_immediate_black_win(start.copy().extend([first_move])):
            losses.append(loss)
    return losses


def _find_immediate_black_win(game: Game) -> WinningLine | None:
    """Tell how Black has won, or else try every move for one that wins for Black."""
    candidates: Iterable[Game] = [game]
    if not game.outcome():
        candidates = (game.copy().extend([reply]) for reply in game.legal)
    for candidate in candidates:
        line = _as_winning_line(candidate)
        if line and line.winner == "Black":
            return line
    return None


def _as_winning_line(game: Game) -> WinningLine | None:
    """Return None if the game is drawn, or goes on."""
    outcome = game.outcome()
    if outcome and outcome.result in _WINNER_BY_RESULT:
        return WinningLine(game.moves, outcome)
    return None
