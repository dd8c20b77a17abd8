"""Replays games to find their boards."""

from collections.abc import Sequence

from daydream.game.games import IllegalMove
from daydream.game.given_games import GivenGame, in_game_number
from daydream.game.rules import Rules


def boards_of(rules: Rules, moves: Sequence[str]) -> list[str]:
    """Return the board before each move and after the last, each with one character for each square."""
    return [game.board for game in GivenGame(list(moves)).replay(rules)]


def placements(rules: Rules, games: Sequence[GivenGame]) -> list[list[str]]:
    """Return, for each game, the first field of the FEN before each move and after the last."""
    by_game = []
    for index, given in enumerate(games):
        try:
            by_game.append([rules.grid.placement(game.board) for game in given.replay(rules)])
        except IllegalMove as error:
            raise in_game_number(index, error) from None
    return by_game
