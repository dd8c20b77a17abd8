"""The type that says why an attempt is illegal, and the phrases that its sentences share."""

from typing import NamedTuple

from daydream.game.games import Game
from daydream.game.notation import Move
from daydream.near_misses.position import WALL


class Fault(NamedTuple):
    """Why an attempt is illegal."""

    reason: str  # A code, such as "blocked". docs/dreams.md lists them all.
    sentence: str  # Such as "the bishop on c1 is blocked by the pawn on d2".


def describe_piece(game: Game, square: int) -> str:
    """Name what stands on a square, as in "the knight on f3" or "the wall on c3"."""
    symbol = game.board[square]
    name = "wall" if symbol == WALL else game.rules.pieces[symbol.lower()].name
    return f"the {name} on {game.rules.grid.name(square)}"


def with_article(noun: str) -> str:
    """Put "a" or "an" before a noun."""
    article = "an" if noun[0] in "aeiou" else "a"
    return f"{article} {noun}"


def king_in_check_fault(game: Game, move: Move, king_square: int, attacker_square: int | None) -> Fault:
    """Return the fault of a move that leaves the mover's king attacked.

    `king_square` is where the king stands before the move. `attacker_square` is None if it is not known.
    """
    attacker = "" if attacker_square is None else describe_piece(game, attacker_square)
    from_attacker = f", from {attacker}" if attacker else ""
    if move.origin == king_square:
        sentence = f"the king would be in check on {game.rules.grid.name(move.target)}{from_attacker}"
    elif game.in_check:
        sentence = f"{describe_piece(game, king_square)} would still be in check{from_attacker}"
    elif attacker:
        sentence = f"{describe_piece(game, move.origin)} is pinned to its king by {attacker}"
    else:
        sentence = f"{describe_piece(game, king_square)} would be left in check"
    return Fault("king_in_check", sentence)
