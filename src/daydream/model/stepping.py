"""The loop that takes a dreamer through many games at once, a ply at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from daydream.model.protocol import DecodeState

AnyGame = TypeVar("AnyGame")


def step_together(
    decode_state: DecodeState, games: Iterable[AnyGame], move_played: Callable[[AnyGame, int], str | None]
) -> Iterator[tuple[int, list[AnyGame]]]:
    """Yield each ply, counted from 0, with the list of the games that are still going.

    A game's index in that list is its row in `decode_state`. At each ply the caller may sample from the state
    and play moves. Then `move_played(game, ply)` gives the move that the dreamer reads next, or None to drop
    the game.
    """
    active = list(games)
    ply = 0
    while active:
        yield ply, active
        rows = []
        moves = []
        for row, game in enumerate(active):
            move = move_played(game, ply)
            if move is not None:
                rows.append(row)
                moves.append(move)
        active = [active[row] for row in rows]
        if active:
            decode_state.advance(rows, moves)
        ply += 1
