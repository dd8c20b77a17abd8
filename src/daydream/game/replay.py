"""Games as a caller gives them, and the boards that they pass through."""

from collections.abc import Iterable, Sequence

from daydream.game.games import IllegalMove, new_game
from daydream.game.rules import Rules
from daydream.util.errors import DaydreamError
from daydream.util.limits import require_few_plies


def listed(moves: Sequence[str]) -> list[str]:
    return moves.split() if isinstance(moves, str) else list(moves)


def listed_game(moves: Sequence[str]) -> list[str]:
    game = listed(moves)
    require_few_plies(len(game))
    return game


def listed_games(games: Iterable[Sequence[str]]) -> list[list[str]]:
    given = [games] if isinstance(games, str) else list(games)
    single_moves = given and all(isinstance(game, str) and len(game.split()) == 1 for game in given)
    if isinstance(games, str) or single_moves:
        raise DaydreamError('That is one game. Give a list of games, like [["e2e4", "e7e5"]].')
    return [listed_game(moves) for moves in given]


def boards_of(rules: Rules, moves: Sequence[str]) -> list[str]:
    """Before each ply and after the last, as in `Game.board`."""
    game = new_game(rules)
    return [game.board, *(game.extend([move]).board for move in moves)]


def placements(rules: Rules, games: Iterable[Sequence[str]]) -> list[list[str]]:
    found: list[list[str]] = []
    for moves in listed_games(games):
        try:
            found.append([rules.grid.placement(board) for board in boards_of(rules, moves)])
        except IllegalMove as error:
            raise IllegalMove(
                f"games[{len(found)}]: {error} Give moves in UCI, and their own rule set."
            ) from None
    return found
