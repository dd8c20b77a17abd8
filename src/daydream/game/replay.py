"""Taking games as a caller of the Python interface gives them, and replaying them to find their boards.

A caller may give a game as a sequence of moves, or as one string with spaces between the moves.
"""

from collections.abc import Iterable, Sequence

from daydream.game.games import IllegalMove, new_game
from daydream.game.rules import Rules
from daydream.util.errors import DaydreamError
from daydream.util.limits import require_few_plies


def as_list(moves: Sequence[str]) -> list[str]:
    """Return the moves as a list. A string is split at its spaces."""
    return moves.split() if isinstance(moves, str) else list(moves)


def as_move_list(moves: Sequence[str]) -> list[str]:
    """Return a game's moves as a list, and refuse a game that is too long to be real."""
    game = as_list(moves)
    require_few_plies(len(game))
    return game


def as_move_lists(games: Iterable[Sequence[str]]) -> list[list[str]]:
    """Return each game's moves as a list, and refuse a single game that was given in place of many."""
    given = [games] if isinstance(games, str) else list(games)
    are_single_moves = given and all(isinstance(game, str) and len(game.split()) == 1 for game in given)
    if isinstance(games, str) or are_single_moves:
        raise DaydreamError('That is one game. Give a list of games, like [["e2e4", "e7e5"]].')
    return [as_move_list(moves) for moves in given]


def boards_of(rules: Rules, moves: Sequence[str]) -> list[str]:
    """Return the board before each move and after the last, each with one character for each square."""
    game = new_game(rules)
    boards = [game.board]
    for move in moves:
        game.push(move)
        boards.append(game.board)
    return boards


def placements(rules: Rules, games: Iterable[Sequence[str]]) -> list[list[str]]:
    """Return, for each game, the first field of the FEN before each move and after the last."""
    by_game = []
    for index, moves in enumerate(as_move_lists(games)):
        try:
            boards = boards_of(rules, moves)
        except IllegalMove as error:
            raise IllegalMove(f"games[{index}]: {error} Give moves in UCI, and their own rule set.") from None
        by_game.append([rules.grid.placement(board) for board in boards])
    return by_game
