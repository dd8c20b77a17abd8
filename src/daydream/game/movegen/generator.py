"""The compiled move generator. Its `tables` and `position` are records that `tables.py` describes.

A kernel makes no list. It writes moves into an array `out` after the first `count`, and returns the new
count.
"""

import numpy as np

from daydream.game.movegen.jit import bare_kernel, kernel, wide
from daydream.game.movegen.moves import CASTLES, origin_of, pack_move, promotion_of, target_of
from daydream.game.movegen.piece_codes import EMPTY, code_of, colour_of, in_other_colour, kind_of
from daydream.game.movegen.tables import (
    CAPTURES,
    DIRECTION,
    KING_ORIGIN,
    KING_TARGET,
    MAX_MOVES,
    MODE,
    MOVES,
    NO_SQUARE,
    POSITION,
    REACH,
    ROOK_ORIGIN,
    ROOK_TARGET,
    Record,
)

_SQUARES_PER_WORD = 60  # A set of up to 120 squares is held as the bits of two integers.
_MAX_MOVES_OF_ONE_PIECE = 256


@bare_kernel
def attacked(tables: Record, position: Record, square: int, by: int) -> bool:
    """Tell whether a piece of the colour `by` could capture on the square."""
    for direction in range(tables.directions):
        backwards = tables.opposite[direction]
        at = square
        for distance in range(1, tables.side_reach[by, direction] + 1):
            at = tables.step[backwards, at]
            if at < 0:
                break
            code = position.board[at]
            if code:
                reaches = colour_of(code) == by and tables.capture_reach[code, direction] >= distance
                if reaches and tables.may_enter[code, square]:
                    return True
                break
    return False


@bare_kernel
def in_check(tables: Record, position: Record) -> bool:
    king = wide(position.kings[position.side])
    return king >= 0 and attacked(tables, position, king, 1 - position.side)


@bare_kernel
def forward_step(tables: Record, position: Record) -> int:
    """Return what is added to a square to go one rank forward, for the side to move."""
    return -tables.files if position.side else tables.files


@bare_kernel
def _pinned_squares(tables: Record, position: Record) -> tuple[int, int]:
    """Return the squares whose piece alone stands between its king and an enemy rider, as two bit sets."""
    side = position.side
    low_word = 0
    high_word = 0
    for direction in range(tables.directions):
        backwards = tables.opposite[direction]
        at = wide(position.kings[side])
        blocker = wide(NO_SQUARE)
        for distance in range(1, tables.side_reach[1 - side, direction] + 1):
            at = tables.step[backwards, at]
            if at < 0:
                break
            code = position.board[at]
            if code and colour_of(code) == side and blocker < 0:
                blocker = at
            elif code:
                if (
                    blocker >= 0
                    and colour_of(code) != side
                    and tables.capture_reach[code, direction] >= distance
                ):
                    if blocker < _SQUARES_PER_WORD:
                        low_word |= 1 << int(blocker)
                    else:
                        high_word |= 1 << int(blocker - _SQUARES_PER_WORD)
                break
    return low_word, high_word


@bare_kernel
def _keeps_king_safe(tables: Record, position: Record, origin: int, target: int, victim_square: int) -> bool:
    """Try a move on the board, and take it back.

    `victim_square` differs from `target` only for en passant.
    """
    king = wide(position.kings[position.side])
    if king < 0:
        return True
    mover = position.board[origin]
    victim = position.board[victim_square]
    position.board[origin] = EMPTY
    position.board[victim_square] = EMPTY
    position.board[target] = mover
    is_safe = not attacked(tables, position, target if origin == king else king, 1 - position.side)
    position.board[target] = EMPTY
    position.board[origin] = mover
    position.board[victim_square] = victim
    return is_safe


@bare_kernel
def _add_pawn_move(tables: Record, position: Record, move: int, out: np.ndarray, count: int) -> int:
    """Add a pawn's move, with each promotion that it allows."""
    target = target_of(move)
    if tables.promotes[position.side, target]:
        for kind in range(1, tables.kinds + 1):
            if tables.promotion_limit[kind]:
                on_board = 0
                for square in range(tables.squares):
                    on_board += position.board[square] == code_of(kind, position.side)
                if on_board < tables.promotion_limit[kind]:
                    out[count] = pack_move(origin_of(move), target, kind)
                    count += 1
        if tables.must_promote:
            return count
    if tables.immobile_illegal and not 0 <= target + forward_step(tables, position) < tables.squares:
        return count
    out[count] = move
    return count + 1


@bare_kernel
def _add_castling(tables: Record, position: Record, out: np.ndarray, count: int) -> int:
    for right in range(2 * position.side, 2 * position.side + 2):
        if not (position.rights >> right) & 1:
            continue
        king = wide(tables.castles[right, KING_ORIGIN])
        king_target = wide(tables.castles[right, KING_TARGET])
        rook = wide(tables.castles[right, ROOK_ORIGIN])
        rook_target = wide(tables.castles[right, ROOK_TARGET])
        leftmost = min(king, king_target, rook, rook_target)
        rightmost = max(king, king_target, rook, rook_target)
        is_allowed = True
        for square in range(leftmost, rightmost + 1):
            is_allowed = is_allowed and (square in (king, rook) or position.board[square] == EMPTY)
        for square in range(min(king, king_target), max(king, king_target) + 1):
            is_allowed = is_allowed and not attacked(tables, position, square, 1 - position.side)
        if is_allowed:
            out[count] = pack_move(king, king_target, 0) | CASTLES
            count += 1
    return count


@bare_kernel
def generate(tables: Record, position: Record, out: np.ndarray) -> int:
    """Write the legal moves to `out`, and return their number.

    They are grouped by origin, with castling last.
    """
    board = position.board
    side = position.side
    forward = forward_step(tables, position)
    is_in_check = in_check(tables, position)
    pinned_low, pinned_high = _pinned_squares(tables, position) if position.kings[side] >= 0 else (0, 0)
    count = wide(0)
    for origin in range(tables.squares):
        code = board[origin]
        if code == EMPTY or colour_of(code) != side or count > MAX_MOVES - _MAX_MOVES_OF_ONE_PIECE:
            continue
        is_pawn = kind_of(code) == tables.pawn
        first_of_piece = count
        if origin < _SQUARES_PER_WORD:
            is_pinned = (pinned_low >> origin) & 1 != 0
        else:
            is_pinned = (pinned_high >> (origin - _SQUARES_PER_WORD)) & 1 != 0
        # Any other piece's moves need not be tried on the board, which saves most of the time.
        may_expose_king = is_in_check or is_pinned or kind_of(code) == tables.king

        for vector in range(tables.vector_count[code]):
            direction = tables.vectors[code, vector, DIRECTION]
            mode = tables.vectors[code, vector, MODE]
            target = origin
            for _ in range(tables.vectors[code, vector, REACH]):
                target = tables.step[direction, target]
                if target < 0:
                    break
                occupant = board[target]
                victim_square = target
                if occupant:
                    is_enemy = colour_of(occupant) != side
                    can_be_taken = is_enemy or (tables.self_capture and kind_of(occupant) != tables.king)
                    is_legal = can_be_taken and mode & CAPTURES != 0
                elif is_pawn and target == position.en_passant and mode == CAPTURES:
                    is_legal = True
                    victim_square = target - forward
                else:
                    is_legal = mode & MOVES != 0
                is_legal = is_legal and tables.may_enter[code, target] != 0
                if is_legal and (may_expose_king or victim_square != target):
                    is_legal = _keeps_king_safe(tables, position, origin, wide(target), wide(victim_square))
                if is_legal and tables.overlaps[code]:  # Another vector may have listed this move already.
                    for earlier in range(first_of_piece, count):
                        is_legal = is_legal and target_of(out[earlier]) != target
                if is_legal and is_pawn:
                    count = _add_pawn_move(tables, position, pack_move(origin, target, 0), out, count)
                elif is_legal:
                    out[count] = pack_move(origin, target, 0)
                    count += 1
                if occupant:
                    break

        target = origin + 2 * forward
        if is_pawn and tables.double_step[side, origin] and 0 <= target < tables.squares:
            is_clear = board[origin + forward] == EMPTY and board[target] == EMPTY
            is_legal = is_clear and tables.may_enter[code, target] != 0
            if is_legal and (
                not may_expose_king or _keeps_king_safe(tables, position, origin, target, target)
            ):
                count = _add_pawn_move(tables, position, pack_move(origin, target, 0), out, count)

    if position.rights and not is_in_check and position.ply >= tables.castling_from_ply:
        count = _add_castling(tables, position, out, count)
    return count


@bare_kernel
def play(tables: Record, position: Record, move: int) -> None:
    """Change the position by a move that `generate` gave."""
    board = position.board
    origin = origin_of(move)
    target = target_of(move)
    promotion = promotion_of(move)
    code = board[origin]
    forward = forward_step(tables, position)
    passed_square = position.en_passant

    position.clock += 1
    position.en_passant = NO_SQUARE
    board[origin] = EMPTY
    if move & CASTLES:
        right = 2 * position.side + (target < origin)
        rook = board[tables.castles[right, ROOK_ORIGIN]]
        board[tables.castles[right, ROOK_ORIGIN]] = EMPTY
        board[tables.castles[right, ROOK_TARGET]] = rook
    elif board[target] or promotion:
        position.clock = 0

    if kind_of(code) == tables.pawn:
        if target == passed_square and abs(target - forward - origin) == 1:  # It captures en passant.
            board[target - forward] = EMPTY
            position.clock = 0
        if tables.pawn_resets_clock and origin // tables.files != target // tables.files:
            position.clock = 0
        if target == origin + 2 * forward and not promotion:
            # As in the engine, the passed square is noted only if an enemy pawn stands beside the target.
            file = target % tables.files
            enemy_pawn = in_other_colour(code)
            has_enemy_on_left = file > 0 and board[target - 1] == enemy_pawn
            has_enemy_on_right = file < tables.files - 1 and board[target + 1] == enemy_pawn
            if has_enemy_on_left or has_enemy_on_right:
                position.en_passant = origin + forward
    elif kind_of(code) == tables.king:
        position.kings[position.side] = target

    board[target] = code_of(promotion, position.side) if promotion else code
    position.rights &= tables.rights_kept[origin] & tables.rights_kept[target]
    position.side = 1 - position.side
    position.ply += 1


@kernel
def perft(tables: Record, position: Record, depth: int) -> int:
    """Count the move sequences of length `depth`. Published counts are the usual test of a move generator."""
    stack = np.empty(depth, POSITION)
    moves = np.empty((depth, MAX_MOVES), np.int32)
    moves_left = np.zeros(depth, np.int64)
    stack[0] = position
    moves_left[0] = generate(tables, stack[0], moves[0])
    level = 0
    total = 0
    while level >= 0:
        if level == depth - 1 or moves_left[level] == 0:
            total += moves_left[level]
            level -= 1
            continue
        moves_left[level] -= 1
        stack[level + 1] = stack[level]
        play(tables, stack[level + 1], wide(moves[level, moves_left[level]]))
        level += 1
        moves_left[level] = generate(tables, stack[level], moves[level])
    return total
