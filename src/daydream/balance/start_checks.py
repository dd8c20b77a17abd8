"""Games that are over almost before they begin: a forced win, and first moves that lose at once."""

from typing import NamedTuple

from daydream.game.engine.uci import MATE, Engine
from daydream.game.games import Game, Outcome, new_game
from daydream.game.rules import Backend, Rules
from daydream.game.search import alphabeta as search
from daydream.game.search.player import AlphaBetaPlayer
from daydream.util.seeds import stream

NODES = 300_000
LONGEST = 20  # plies of a win that counts as quick
_WINNERS = {"1-0": "White", "0-1": "Black"}
_SHOWN = 4


class Win(NamedTuple):
    moves: list[str]
    outcome: Outcome

    @property
    def winner(self) -> str:
        return _WINNERS[self.outcome.result]

    @property
    def forced_in_words(self) -> str:
        goal = "mate" if self.outcome.ending == "checkmate" else "a win"
        count = (len(self.moves) + 1) // 2
        return f"{self.winner} can force {goal} in {count} move{'s' * (count > 1)}: {' '.join(self.moves)}."


def _win(game: Game) -> Win | None:
    outcome = game.outcome()
    return Win(game.moves, outcome) if outcome and outcome.result in _WINNERS else None


def forced_win(rules: Rules, engine: Engine) -> Win | None:
    """A win for either side that a search proves, played out against the best defence that it finds."""
    player = None if rules.backend is not Backend.GENERATOR_ONLY else AlphaBetaPlayer(rules, NODES)
    random = stream(0, "forced win")
    game = new_game(rules, engine)
    engine.new_game()
    while not game.outcome() and len(game.moves) < LONGEST:
        if player:
            analysis = player.analyse(game, random)
            move = analysis.moves[0]
            plies_left = search.MATE - abs(analysis.scores[0])
        else:
            move, score = engine.search_nodes(*game.recent(), NODES, 1)[0][0]
            plies_left = MATE - abs(score)
        # A search does not look far behind an only move.
        if plies_left > LONGEST and len(game.legal) > 1:
            return None
        game.push(move)
    return _win(game)


def losing_first_moves(rules: Rules, engine: Engine) -> list[Win]:
    """Every first move that ends in Black's win, by itself or after one reply. All replies are tried."""
    start = new_game(rules, engine)
    found = []
    for move in start.legal:
        game = start.copy().extend([move])
        ends = [game] if game.outcome() else (game.copy().extend([reply]) for reply in game.legal)
        if loss := next((win for win in map(_win, ends) if win and win.winner == "Black"), None):
            found.append(loss)
    return found


def losses_in_words(losses: list[Win]) -> str:
    lines = [
        " ".join(loss.moves) + " is mate" * (loss.outcome.ending == "checkmate") for loss in losses[:_SHOWN]
    ]
    if len(losses) > _SHOWN:
        lines.append(f"and {len(losses) - _SHOWN} more")
    subject = "A first move loses" if len(losses) == 1 else f"{len(losses)} first moves lose"
    return f"{subject} at once: {'; '.join(lines)}."
