"""Where a rule bites: the moves that it alone forbids, and those that it makes a point of allowing."""

import numpy as np

from daydream.game.movegen.generator import attacked, generate
from daydream.game.movegen.jit import bare_kernel, wide
from daydream.game.movegen.moves import CASTLES, origin_of, pack_move, target_of
from daydream.game.movegen.tables import Record

RULES = (
    "pins", "checks", "double_checks", "castling_rights", "castling_through_check", "en_passant", "promotion",
)  # fmt: skip
PINS, CHECKS, DOUBLE_CHECKS, CASTLING_RIGHTS, CASTLING_THROUGH_CHECK, EN_PASSANT, PROMOTION = range(
    len(RULES)
)
FORBIDS, ALLOWS = 0, 1
TAG = 25  # a mark is a packed move | (2 · rule + FORBIDS or ALLOWS) << TAG


@bare_kernel
def _add(marks: np.ndarray, n: int, move: int, rule: int, verdict: int) -> int:
    marks[n] = move & ~CASTLES | (2 * rule + verdict) << TAG
    return min(n + 1, len(marks) - 1)


@bare_kernel
def _has(moves: np.ndarray, count: int, move: int) -> bool:
    for index in range(count):  # noqa: SIM110 (Numba compiles no generator)
        if moves[index] & ~CASTLES == move:
            return True
    return False


@bare_kernel
def checkers(t: Record, p: Record) -> int:
    king = wide(p.kings[p.side])
    found = 0
    for direction in range(t.directions if king >= 0 else 0):
        at = king
        for distance in range(1, t.army_reach[1 - p.side, direction] + 1):
            at = wide(t.step[t.opposite[direction], at])
            if at < 0:
                break
            code = p.board[at]
            if code:
                reaches = t.capture_reach[code, direction] >= distance and t.may_enter[code, king] != 0
                found += code & 1 != p.side and reaches
                break
    return found


@bare_kernel
def _king_safety(
    t: Record, p: Record, legal: np.ndarray, count: int, spare: np.ndarray, marks: np.ndarray
) -> int:
    """Allowed are a move along a pin, a block or a capture in check, and any way out of a double check."""
    checks = checkers(t, p)
    rule = PINS if checks == 0 else CHECKS if checks == 1 else DOUBLE_CHECKS
    king = wide(p.kings[p.side])
    rights = p.rights
    p.kings[p.side] = -1
    p.rights = 0
    heedless = generate(t, p, spare)
    p.kings[p.side] = king
    p.rights = rights

    n = at = 0
    for index in range(heedless):  # the legal moves come in the same order
        if at < count and legal[at] == spare[index]:
            at += 1
        elif checks or origin_of(spare[index]) != king:
            n = _add(marks, n, wide(spare[index]), rule, FORBIDS)
    forbidden = n
    for index in range(count):
        origin = origin_of(legal[index])
        telling = checks > 1 or (checks == 1 and origin != king)
        for other in range(0 if checks else forbidden):
            telling = telling or origin_of(marks[other]) == origin
        if telling:
            n = _add(marks, n, wide(legal[index]), rule, ALLOWS)
    return n


@bare_kernel
def _castling(
    t: Record, start: Record, p: Record, legal: np.ndarray, count: int, marks: np.ndarray, n: int
) -> int:
    """With the king and the rook at home and nothing between them. An attack on the rook is no bar."""
    for right in range(2 * p.side, 2 * p.side + 2):
        king, king_to = wide(t.castles[right, 0]), wide(t.castles[right, 1])
        rook, rook_to = wide(t.castles[right, 2]), wide(t.castles[right, 3])
        if not start.rights >> right & 1 or p.kings[p.side] != king or p.board[rook] != start.board[rook]:
            continue
        free = safe = calm = True
        for square in range(min(king, king_to, rook, rook_to), max(king, king_to, rook, rook_to) + 1):
            free = free and (square in (king, rook) or p.board[square] == 0)
            if free and attacked(t, p, square, 1 - p.side):
                calm = False
                safe = safe and not min(king, king_to) <= square <= max(king, king_to)
        if not free:
            continue
        move = pack_move(king, king_to, 0)
        held = p.rights >> right & 1 != 0
        if _has(legal, count, move):
            n = _add(marks, n, move, CASTLING_RIGHTS if calm else CASTLING_THROUGH_CHECK, ALLOWS)
        elif safe and not held:
            n = _add(marks, n, move, CASTLING_RIGHTS, FORBIDS)
        elif held and not safe:
            n = _add(marks, n, move, CASTLING_THROUGH_CHECK, FORBIDS)
    return n


@bare_kernel
def _en_passant(t: Record, p: Record, legal: np.ndarray, count: int, marks: np.ndarray, n: int) -> int:
    """Beside a pawn that stands where a double step would have put it."""
    forward = -t.files if p.side else t.files
    for origin in range(t.squares if t.pawn else 0):
        if p.board[origin] != 2 * t.pawn + p.side:
            continue
        for step in (-1, 1):
            beside = origin + step
            home = beside + 2 * forward
            if not (0 <= origin % t.files + step < t.files and 0 <= home < t.squares):
                continue
            target = beside + forward
            if (
                p.board[beside] != p.board[origin] ^ 1
                or p.board[target]
                or not t.double_step[1 - p.side, home]
            ):
                continue
            move = pack_move(origin, target, 0)
            if target == p.en_passant and _has(legal, count, move):
                n = _add(marks, n, move, EN_PASSANT, ALLOWS)
            elif target != p.en_passant and not _has(legal, count, move):
                n = _add(marks, n, move, EN_PASSANT, FORBIDS)
    return n


@bare_kernel
def _promotion(t: Record, p: Record, legal: np.ndarray, count: int, marks: np.ndarray, n: int) -> int:
    """Forbidden is to stay a pawn where that is barred, or to become a piece of which the side has enough."""
    for index in range(count):
        step = wide(legal[index] & 0xFFFF)
        if p.board[origin_of(step)] >> 1 != t.pawn or not t.promotes[p.side, target_of(step)]:
            continue
        if index and legal[index - 1] & 0xFFFF == step:
            continue
        for kind in range(t.kinds + 1):
            move = pack_move(origin_of(step), target_of(step), kind)
            if _has(legal, count, move):
                n = _add(marks, n, move, PROMOTION, ALLOWS) if kind else n
            elif kind == 0 or t.promotion_limit[kind]:
                n = _add(marks, n, move, PROMOTION, FORBIDS)
    return n


@bare_kernel
def mark(
    t: Record, start: Record, p: Record, legal: np.ndarray, count: int, spare: np.ndarray, marks: np.ndarray
) -> int:
    """Write the marks of a position that has `count` `legal` moves, and return their number."""
    n = _king_safety(t, p, legal, count, spare, marks)
    n = _castling(t, start, p, legal, count, marks, n)
    n = _en_passant(t, p, legal, count, marks, n)
    return _promotion(t, p, legal, count, marks, n)


@bare_kernel
def tags(marks: np.ndarray, count: int) -> int:
    """A bit for each kind of mark among them."""
    found = 0
    for index in range(count):
        found |= 1 << (marks[index] >> TAG)
    return found
