"""Finds the moves whose legality one particular rule decides, such as the moves of a pinned piece.

Each such move gets a *tag*, which names the rule and says whether the rule forbids the move or allows it. The
exam tests a dreamer rule by rule with these, and training gives the rare ones more weight.
"""

import numpy as np
from numba.extending import register_jitable

from daydream.game.movegen.generator import attacked, forward_step, generate
from daydream.game.movegen.jit import bare_kernel, wide
from daydream.game.movegen.moves import CASTLES, origin_of, pack_move, target_of
from daydream.game.movegen.piece_codes import EMPTY, code_of, colour_of, in_other_colour, kind_of
from daydream.game.movegen.tables import KING_ORIGIN, KING_TARGET, NO_SQUARE, ROOK_ORIGIN, ROOK_TARGET, Record

RULES = (
    "pins",
    "checks",
    "double_checks",
    "castling_rights",
    "castling_through_check",
    "en_passant",
    "promotion",
)
PINS = RULES.index("pins")
CHECKS = RULES.index("checks")
DOUBLE_CHECKS = RULES.index("double_checks")
CASTLING_RIGHTS = RULES.index("castling_rights")
CASTLING_THROUGH_CHECK = RULES.index("castling_through_check")
EN_PASSANT = RULES.index("en_passant")
PROMOTION = RULES.index("promotion")

FORBIDS = 0
ALLOWS = 1
TAG_SHIFT = 25  # A tagged move is a packed move, with its tag in the bits from this one up.


@register_jitable
def tag_of(rule: int, verdict: int) -> int:
    """Return the tag for an index into `RULES`, and FORBIDS or ALLOWS."""
    return 2 * rule + verdict


@bare_kernel
def tag_moves(
    tables: Record,
    start: Record,
    position: Record,
    legal: np.ndarray,
    legal_count: int,
    scratch: np.ndarray,
    out: np.ndarray,
) -> int:
    """Write a position's tagged moves to `out`, and return their number.

    `start` is the start position. `legal` holds the position's moves as `generate` listed them.
    """
    legal = legal[:legal_count]
    count = _tag_king_safety(tables, position, legal, scratch, out)
    count = _tag_castling(tables, start, position, legal, out, count)
    count = _tag_en_passant(tables, position, legal, out, count)
    return _tag_promotions(tables, position, legal, out, count)


@bare_kernel
def tag_bits(tagged_moves: np.ndarray, count: int) -> int:
    """Return an integer that has a bit set for each tag among the moves."""
    bits = 0
    for index in range(count):
        bits |= 1 << (tagged_moves[index] >> TAG_SHIFT)
    return bits


@bare_kernel
def count_checkers(tables: Record, position: Record) -> int:
    """Count the pieces that give check to the side to move."""
    king = wide(position.kings[position.side])
    checkers = 0
    for direction in range(tables.directions if king >= 0 else 0):
        at = king
        for distance in range(1, tables.side_reach[1 - position.side, direction] + 1):
            at = wide(tables.step[tables.opposite[direction], at])
            if at < 0:
                break
            code = position.board[at]
            if code:
                reaches = (
                    tables.capture_reach[code, direction] >= distance and tables.may_enter[code, king] != 0
                )
                if reaches and colour_of(code) != position.side:
                    checkers += 1
                break
    return checkers


@bare_kernel
def _add(out: np.ndarray, count: int, move: int, rule: int, verdict: int) -> int:
    out[count] = (move & ~CASTLES) | (tag_of(rule, verdict) << TAG_SHIFT)
    return min(count + 1, len(out) - 1)


@bare_kernel
def _contains(moves: np.ndarray, move: int) -> bool:
    for index in range(len(moves)):  # noqa: SIM110 (Numba cannot compile a generator.)
        if moves[index] & ~CASTLES == move:
            return True
    return False


@bare_kernel
def _tag_king_safety(
    tables: Record, position: Record, legal: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> int:
    """Tag the moves that a pin or a check decides.

    The allowed ones are a move along a pin, a block or a capture in check, and any way out of a double check.
    """
    checkers = count_checkers(tables, position)
    if checkers == 0:
        rule = wide(PINS)
    elif checkers == 1:
        rule = wide(CHECKS)
    else:
        rule = wide(DOUBLE_CHECKS)

    # If it is told of no king, the generator lists the pseudo-legal moves, which ignore the king's safety.
    king = wide(position.kings[position.side])
    rights = position.rights
    position.kings[position.side] = NO_SQUARE
    position.rights = 0
    pseudo_legal_count = generate(tables, position, scratch)
    position.kings[position.side] = king
    position.rights = rights

    count = wide(0)
    next_legal = 0
    for index in range(pseudo_legal_count):  # The legal moves come in the same order.
        if next_legal < len(legal) and legal[next_legal] == scratch[index]:
            next_legal += 1
        elif checkers or origin_of(scratch[index]) != king:
            count = _add(out, count, wide(scratch[index]), rule, FORBIDS)

    forbidden_count = count
    for index in range(len(legal)):
        origin = origin_of(legal[index])
        is_tagged = checkers > 1 or (checkers == 1 and origin != king)
        if checkers == 0:  # A piece is pinned if some move of its own is forbidden.
            for forbidden in range(forbidden_count):
                is_tagged = is_tagged or origin_of(out[forbidden]) == origin
        if is_tagged:
            count = _add(out, count, wide(legal[index]), rule, ALLOWS)
    return count


@bare_kernel
def _tag_castling(
    tables: Record, start: Record, position: Record, legal: np.ndarray, out: np.ndarray, count: int
) -> int:
    """Tag a castling whose king and rook are at home, with nothing between them.

    A legal one tests the rule on castling through check if only the rook's way is attacked, which is allowed.
    """
    for right in range(2 * position.side, 2 * position.side + 2):
        king = wide(tables.castles[right, KING_ORIGIN])
        king_target = wide(tables.castles[right, KING_TARGET])
        rook = wide(tables.castles[right, ROOK_ORIGIN])
        rook_target = wide(tables.castles[right, ROOK_TARGET])
        if not (start.rights >> right) & 1:
            continue
        if position.kings[position.side] != king or position.board[rook] != start.board[rook]:
            continue
        is_clear = True
        any_is_attacked = False
        kings_way_is_attacked = False
        leftmost = min(king, king_target, rook, rook_target)
        rightmost = max(king, king_target, rook, rook_target)
        for square in range(leftmost, rightmost + 1):
            is_clear = is_clear and (square in (king, rook) or position.board[square] == EMPTY)
            if is_clear and attacked(tables, position, square, 1 - position.side):
                any_is_attacked = True
                if min(king, king_target) <= square <= max(king, king_target):
                    kings_way_is_attacked = True
        if not is_clear:
            continue
        move = pack_move(king, king_target, 0)
        has_right = (position.rights >> right) & 1 != 0
        if _contains(legal, move):
            count = _add(
                out, count, move, CASTLING_THROUGH_CHECK if any_is_attacked else CASTLING_RIGHTS, ALLOWS
            )
        elif not has_right and not kings_way_is_attacked:
            count = _add(out, count, move, CASTLING_RIGHTS, FORBIDS)
        elif has_right and kings_way_is_attacked:
            count = _add(out, count, move, CASTLING_THROUGH_CHECK, FORBIDS)
    return count


@bare_kernel
def _tag_en_passant(tables: Record, position: Record, legal: np.ndarray, out: np.ndarray, count: int) -> int:
    """Tag the capture of a pawn that stands beside one of ours, where a double step would have put it."""
    forward = forward_step(tables, position)
    for origin in range(tables.squares if tables.pawn else 0):
        if position.board[origin] != code_of(tables.pawn, position.side):
            continue
        for sideways in (-1, 1):
            beside = origin + sideways
            target = beside + forward
            enemy_home = beside + 2 * forward
            if not (
                0 <= origin % tables.files + sideways < tables.files and 0 <= enemy_home < tables.squares
            ):
                continue
            if position.board[beside] != in_other_colour(position.board[origin]):
                continue
            if position.board[target] or not tables.double_step[1 - position.side, enemy_home]:
                continue
            move = pack_move(origin, target, 0)
            if target == position.en_passant and _contains(legal, move):
                count = _add(out, count, move, EN_PASSANT, ALLOWS)
            elif target != position.en_passant and not _contains(legal, move):
                count = _add(out, count, move, EN_PASSANT, FORBIDS)
    return count


@bare_kernel
def _tag_promotions(tables: Record, position: Record, legal: np.ndarray, out: np.ndarray, count: int) -> int:
    """Tag each promotion. It may be forbidden to stay a pawn, or to become a piece that is at its limit."""
    for index in range(len(legal)):
        origin = wide(origin_of(legal[index]))
        target = wide(target_of(legal[index]))
        if kind_of(position.board[origin]) != tables.pawn or not tables.promotes[position.side, target]:
            continue
        if index and origin_of(legal[index - 1]) == origin and target_of(legal[index - 1]) == target:
            continue  # This is the same step, with another promotion.
        for kind in range(tables.kinds + 1):
            move = pack_move(origin, target, kind)
            if _contains(legal, move):
                if kind:
                    count = _add(out, count, move, PROMOTION, ALLOWS)
            elif kind == 0 or tables.promotion_limit[kind]:
                count = _add(out, count, move, PROMOTION, FORBIDS)
    return count
