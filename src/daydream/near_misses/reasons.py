"""Finds the first rule that an illegal UCI move breaks.

Each `_..._fault` function tests one group of rules, and returns None if the move keeps them.
"""

import re

from daydream.game.games import Game
from daydream.game.notation import Move
from daydream.game.rules import WHITE, Backend
from daydream.near_misses.castling_reasons import castling_fault, castling_moves, targets_rook_at_home
from daydream.near_misses.engine_reasons import find_engine_fault
from daydream.near_misses.faults import Fault, describe_piece, king_in_check_fault, with_article
from daydream.near_misses.position import (
    EMPTY_SQUARE,
    WALL,
    Route,
    board_after,
    cached_region,
    colour_of_symbol,
    find_attacker,
    is_own_piece,
    is_pawn_move_to_en_passant_square,
    own_symbol,
    routes_by_target,
)

# The reasons that a UCI move can have, in the order in which they are tested.
REASONS = (
    "malformed",
    "empty_origin",
    "opponent_piece",
    "own_target",
    "wrong_shape",
    "blocked",
    "promotion",
    "castling",
    "king_in_check",
    "must_capture",
    "explosion",
    "gives_check",
    "other",
)

# One entry of the option promotionLimit: "q:1" forbids promoting to a queen while the side has one.
_PROMOTION_LIMIT = re.compile(r"([a-z]):(\d+)")


def find_fault(game: Game, attempt: str) -> Fault:
    """Return the first rule that an attempt in UCI breaks. It must be illegal in the current position."""
    if not attempt:
        return Fault("malformed", "the attempt is empty")
    grid = game.rules.grid
    move = grid.parse(attempt)
    if move is None or (move.promotion and move.promotion not in game.rules.pieces):
        return Fault("malformed", f'"{attempt}" is not a move on this board')
    if fault := _first_known_fault(game, move):
        return fault
    mover = describe_piece(game, move.origin)
    return Fault("other", f"the rules do not let {mover} go to {grid.name(move.target)} here")


def _first_known_fault(game: Game, move: Move) -> Fault | None:
    square_fault = _origin_or_target_fault(game, move)
    is_castling = castling_moves(game.rules).get((move.origin, move.target)) == game.board[move.origin]
    # Some variants write castling as the king taking its own rook, so that target is not a fault.
    if is_castling and (square_fault is None or targets_rook_at_home(game, move)):
        return _promotion_fault(game, move) or castling_fault(game, move)
    if square_fault:
        return square_fault
    if game.rules.backend is Backend.ENGINE:
        return find_engine_fault(game, move)
    return _route_fault(game, move) or _promotion_fault(game, move) or _check_fault(game, move)


def _origin_or_target_fault(game: Game, move: Move) -> Fault | None:
    """Test that the move starts on one of the mover's pieces, and ends on a square that it may occupy."""
    rules = game.rules
    piece = game.board[move.origin]
    if not piece.isalpha():
        return Fault("empty_origin", f"there is no piece on {rules.grid.name(move.origin)}")
    mover = describe_piece(game, move.origin)
    if piece.isupper() != game.white_to_move:
        owner = "White" if piece.isupper() else "Black"
        return Fault("opponent_piece", f"{mover} belongs to {owner}")
    if move.origin == move.target:
        return Fault("own_target", f"{mover} would not leave its square")

    occupant = game.board[move.target]
    if occupant == WALL:
        return Fault("blocked", f"{mover} would land on {describe_piece(game, move.target)}")
    may_self_capture = rules.flag("daydream.selfCapture") and occupant.lower() != rules.letter("king")
    if is_own_piece(game, move.target) and not may_self_capture:
        own_piece = describe_piece(game, move.target).replace("the", "its own", 1)
        return Fault("own_target", f"{mover} would land on {own_piece}")
    return None


def _route_fault(game: Game, move: Move) -> Fault | None:
    """Test that the piece moves in this way, and that at least one of its routes is clear."""
    mover = describe_piece(game, move.origin)
    target_name = game.rules.grid.name(move.target)
    routes = routes_by_target(game.rules, game.board[move.origin], move.origin).get(move.target)
    if not routes:
        return Fault("wrong_shape", f"{mover} has no move to {target_name}")
    if game.board[move.target] == EMPTY_SQUARE and not _is_en_passant(game, move):
        routes = [route for route in routes if route.can_move]
        if not routes:
            return Fault("wrong_shape", f"{mover} has nothing to capture on {target_name}")

    obstacles_by_route = [_obstacles(game.board, route, move.target) for route in routes]
    if not all(obstacles_by_route):
        return None
    blocker = obstacles_by_route[0][0]
    if game.board[blocker].isalpha():
        return Fault("blocked", f"{mover} is blocked by {describe_piece(game, blocker)}")
    return Fault("blocked", f"{mover} is blocked")


def _obstacles(board: str, route: Route, target: int) -> list[int]:
    """Return the occupied squares that block a route, the nearest first."""
    obstacles = [square for square in route.between if board[square] != EMPTY_SQUARE]
    if board[target] != EMPTY_SQUARE and not route.can_capture:
        obstacles.append(target)
    return obstacles


def _promotion_fault(game: Game, move: Move) -> Fault | None:
    """Test that the move promotes if it must, and only where and to what it may."""
    rules = game.rules
    piece = game.board[move.origin]
    mover = describe_piece(game, move.origin)
    if rules.pieces[piece.lower()].name != "pawn":
        return Fault("promotion", f"{mover} is not a pawn, so it cannot promote") if move.promotion else None

    colour = colour_of_symbol(piece)
    target_name = rules.grid.name(move.target)
    in_promotion_region = move.target in cached_region(rules, "promotionRegion", colour)
    if not move.promotion:
        last_rank = rules.grid.ranks - 1 if colour == WHITE else 0
        is_mandatory = in_promotion_region and rules.flag("mandatoryPawnPromotion")
        would_be_stuck = move.target // rules.grid.files == last_rank and rules.flag("immobilityIllegal")
        if is_mandatory or would_be_stuck:
            return Fault("promotion", f"{mover} must promote on {target_name}")
        return None

    new_piece = with_article(rules.pieces[move.promotion].name)
    if not in_promotion_region:
        return Fault("promotion", f"{mover} cannot promote on {target_name}")
    if move.promotion not in rules.promotions:
        return Fault("promotion", f"{mover} cannot become {new_piece}")
    limits = dict(_PROMOTION_LIMIT.findall(rules.options["promotionLimit"].lower()))
    limit = int(limits.get(move.promotion, 0))  # 0 means that there is no limit.
    on_board = game.board.count(move.promotion.upper() if colour == WHITE else move.promotion)
    if 0 < limit <= on_board:
        return Fault("promotion", f"{mover} cannot become {new_piece} while its side still has {on_board}")
    return None


def _check_fault(game: Game, move: Move) -> Fault | None:
    """Test that the move does not leave the mover's king attacked."""
    king = own_symbol(game, game.rules.letter("king"))
    board = board_after(game, move, _is_en_passant(game, move))
    if not king or king not in board:
        return None
    attacker = find_attacker(game.rules, board, board.index(king), colour_of_symbol(king))
    if attacker is None:
        return None
    return king_in_check_fault(game, move, game.board.index(king), attacker)


def _is_en_passant(game: Game, move: Move) -> bool:
    changes_file_and_rank = all(game.rules.grid.offset(move.origin, move.target))
    return changes_file_and_rank and is_pawn_move_to_en_passant_square(game, move)
