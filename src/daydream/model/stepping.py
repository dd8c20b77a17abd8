"""The loop that takes a dreamer through many games at once, a ply at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from daydream.model.protocol import DecodeState

AnyGame = TypeVar("AnyGame")


def step_together(
    cursor: DecodeState, games: Iterable[AnyGame], move_played: Callable[[AnyGame, int], str | None]
) -> Iterator[tuple[int, list[AnyGame]]]:
    """Yield each ply, counted from 0, with the games that are still going.

    A game's index in that list is its row in `cursor`. The caller asks the cursor what it likes, and may play
    a move. Then `move_played(game, ply)` gives the move to feed to the cursor, or None to drop the game.
    """
    going = list(games)
    ply = 0
    while going:
        yield ply, going
        moves = {row: move for row, game in enumerate(going) if (move := move_played(game, ply)) is not None}
        going = [going[row] for row in moves]
        if going:
            cursor.advance(list(moves), list(moves.values()))
        ply += 1
