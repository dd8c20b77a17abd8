"""Questions about a position that come up while looking for the rule that a move breaks.

A *board* is a string with one symbol for each square, as in `Game.board`. A piece's *letter* is always in
lower case, and its *symbol* is that letter in upper case for White and in lower case for Black.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from daydream.game.games import Game
from daydream.game.notation import Move
from daydream.game.rules import BLACK, WHITE, Rules

EMPTY_SQUARE = "."
WALL = "*"

# The name of a square on a board of up to 12 files: "e4", "l10".
_SQUARE_NAME = re.compile(r"[a-l]\d+")

cached_region = lru_cache(maxsize=1024)(Rules.region)


class Route(NamedTuple):
    """One way for a piece to reach a square on an otherwise empty board."""

    between: tuple[int, ...]  # The squares that the piece passes, which must be empty.
    can_move: bool  # Whether the route may end on an empty square.
    can_capture: bool


def colour_of_symbol(symbol: str) -> int:
    return WHITE if symbol.isupper() else BLACK


def own_symbol(game: Game, letter: str) -> str:
    """Return the symbol that a piece has when it belongs to the side to move."""
    return letter.upper() if game.white_to_move else letter


def is_own_piece(game: Game, square: int) -> bool:
    """Return whether a square holds a piece of the side to move."""
    symbol = game.board[square]
    return symbol.isalpha() and symbol.isupper() == game.white_to_move


def is_pawn_move_to_en_passant_square(game: Game, move: Move) -> bool:
    """Return whether a pawn moves to an en passant square. A variant's FEN may list several."""
    if game.board[move.origin].lower() != game.rules.letter("pawn"):
        return False
    en_passant_field = game.fen.split()[3]
    return game.rules.grid.name(move.target) in _SQUARE_NAME.findall(en_passant_field)


def board_after(game: Game, move: Move, is_en_passant: bool) -> str:
    """Return the board after the side to move makes a move, legal or not. A promotion is ignored."""
    board = list(game.board)
    if is_en_passant:
        forward = game.rules.grid.files if game.white_to_move else -game.rules.grid.files
        board[move.target - forward] = EMPTY_SQUARE
    piece = board[move.origin]
    board[move.origin] = EMPTY_SQUARE
    board[move.target] = piece
    return "".join(board)


@lru_cache(maxsize=16_384)
def routes_by_target(rules: Rules, symbol: str, origin: int) -> dict[int, list[Route]]:
    """Return the routes of a piece that stands on `origin`, for each square that it can reach."""
    grid = rules.grid
    piece = rules.pieces[symbol.lower()]
    colour = colour_of_symbol(symbol)
    direction = 1 if colour == WHITE else -1  # A piece's vectors are given as White sees them.

    routes: dict[int, list[Route]] = {}
    for vector in piece.vectors or []:
        rank, file = divmod(origin, grid.files)
        passed: list[int] = []
        for _ in range(vector.reach):
            rank += direction * vector.up
            file += direction * vector.right
            if not (0 <= rank < grid.ranks and 0 <= file < grid.files):
                break
            square = rank * grid.files + file
            routes.setdefault(square, []).append(Route(tuple(passed), vector.moves, vector.captures))
            passed.append(square)

    in_double_step_region = origin in cached_region(rules, "doubleStepRegion", colour)
    if piece.name == "pawn" and rules.flag("doubleStep") and in_double_step_region:
        forward = direction * grid.files
        double_step = Route((origin + forward,), can_move=True, can_capture=False)
        routes.setdefault(origin + 2 * forward, []).append(double_step)

    allowed_squares = cached_region(rules, "mobilityRegion", colour, piece.option)
    return {target: routes[target] for target in routes if target in allowed_squares}


def find_attacker(rules: Rules, board: str, square: int, defender: int) -> int | None:
    """Return the square of the first piece that attacks `square` and is not of the colour `defender`."""
    for origin, symbol in enumerate(board):
        if symbol.isalpha() and colour_of_symbol(symbol) != defender:
            for route in routes_by_target(rules, symbol, origin).get(square, ()):
                if route.can_capture and all(board[passed] == EMPTY_SQUARE for passed in route.between):
                    return origin
    return None
