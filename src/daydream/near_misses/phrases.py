"""What the sentences on near-misses share."""

from daydream.game.games import Game
from daydream.game.notation import Move

Fault = tuple[str, str]  # a reason and a sentence


def the(game: Game, square: int) -> str:
    symbol = game.board[square]
    name = "wall" if symbol == "*" else game.rules.pieces[symbol.lower()].name
    return f"the {name} on {game.rules.grid.name(square)}"


def a(name: str) -> str:
    return f"{'an' if name[0] in 'aeiou' else 'a'} {name}"


def exposed_king(game: Game, move: Move, king: int, attacker: int | None) -> Fault:
    """`king` is its square before the move."""
    threat = "" if attacker is None else the(game, attacker)
    source = threat and f", from {threat}"
    if move.origin == king:
        return "king_in_check", f"the king would be in check on {game.rules.grid.name(move.target)}{source}"
    if game.in_check:
        return "king_in_check", f"{the(game, king)} would still be in check{source}"
    if not threat:
        return "king_in_check", f"{the(game, king)} would be left in check"
    return "king_in_check", f"{the(game, move.origin)} is pinned to its king by {threat}"
