"""The compiled move generator. `t` is a rule set's tables and `p` a position, both from `tables.py`."""

import numpy as np

from daydream.game.movegen.jit import bare_kernel, kernel, wide
from daydream.game.movegen.moves import CASTLES, origin_of, pack_move, promotion_of, target_of
from daydream.game.movegen.tables import CAPTURES, MAX_MOVES, MOVES, POSITION, Record


@bare_kernel
def attacked(t: Record, p: Record, square: int, by: int) -> bool:
    for direction in range(t.directions):
        back, at = t.opposite[direction], square
        for distance in range(1, t.army_reach[by, direction] + 1):
            at = t.step[back, at]
            if at < 0:
                break
            code = p.board[at]
            if code:
                if (
                    code & 1 == by
                    and t.capture_reach[code, direction] >= distance
                    and t.may_enter[code, square]
                ):
                    return True
                break
    return False


@bare_kernel
def in_check(t: Record, p: Record) -> bool:
    return p.kings[p.side] >= 0 and attacked(t, p, wide(p.kings[p.side]), 1 - p.side)


@bare_kernel
def _shields(t: Record, p: Record) -> tuple[int, int]:
    """The squares whose piece alone stands between its king and an enemy rider, as two 60-bit sets."""
    low = high = 0
    for direction in range(t.directions):
        back, at, shield = t.opposite[direction], wide(p.kings[p.side]), wide(-1)
        for distance in range(1, t.army_reach[1 - p.side, direction] + 1):
            at = t.step[back, at]
            if at < 0:
                break
            code = p.board[at]
            if code and code & 1 == p.side and shield < 0:
                shield = at
            elif code:
                if shield >= 0 and code & 1 != p.side and t.capture_reach[code, direction] >= distance:
                    if shield < 60:
                        low |= 1 << int(shield)
                    else:
                        high |= 1 << int(shield - 60)
                break
    return low, high


@bare_kernel
def _keeps_king_safe(t: Record, p: Record, origin: int, target: int, victim: int) -> bool:
    king = wide(p.kings[p.side])
    if king < 0:
        return True
    mover, taken = p.board[origin], p.board[victim]
    p.board[origin] = p.board[victim] = 0
    p.board[target] = mover
    safe = not attacked(t, p, target if origin == king else king, 1 - p.side)
    p.board[target] = 0
    p.board[origin], p.board[victim] = mover, taken
    return safe


@bare_kernel
def _forward(t: Record, p: Record) -> int:
    return -t.files if p.side else t.files


@bare_kernel
def _add_pawn_move(t: Record, p: Record, move: int, out: np.ndarray, n: int) -> int:
    target = target_of(move)
    if t.promotes[p.side, target]:
        for kind in range(1, t.kinds + 1):
            if t.promotion_limit[kind]:
                held = 0
                for square in range(t.squares):
                    held += p.board[square] == 2 * kind + p.side
                if held < t.promotion_limit[kind]:
                    out[n] = pack_move(origin_of(move), target_of(move), kind)
                    n += 1
        if t.must_promote:
            return n
    if t.immobile_illegal and not 0 <= target + _forward(t, p) < t.squares:
        return n
    out[n] = move
    return n + 1


@bare_kernel
def _add_castling(t: Record, p: Record, out: np.ndarray, n: int) -> int:
    for right in range(2 * p.side, 2 * p.side + 2):
        if not p.rights >> right & 1:
            continue
        king, king_to = wide(t.castles[right, 0]), wide(t.castles[right, 1])
        rook, rook_to = wide(t.castles[right, 2]), wide(t.castles[right, 3])
        free = True
        for square in range(min(king, king_to, rook, rook_to), max(king, king_to, rook, rook_to) + 1):
            free = free and (square in (king, rook) or p.board[square] == 0)
        for square in range(min(king, king_to), max(king, king_to) + 1):
            free = free and not attacked(t, p, square, 1 - p.side)
        if free:
            out[n] = pack_move(king, king_to, 0) | CASTLES
            n += 1
    return n


@bare_kernel
def generate(t: Record, p: Record, out: np.ndarray) -> int:
    """Write the legal moves to `out`, grouped by origin except for castling, and return their number."""
    n, checked = wide(0), in_check(t, p)
    low, high = _shields(t, p) if p.kings[p.side] >= 0 else (0, 0)
    forward = _forward(t, p)
    for origin in range(t.squares):
        code = p.board[origin]
        if code == 0 or code & 1 != p.side or n > MAX_MOVES - 256:
            continue
        pawn, first = code >> 1 == t.pawn, n
        shielding = (low >> origin if origin < 60 else high >> (origin - 60)) & 1
        risky = checked or code >> 1 == t.king or shielding != 0
        for slot in range(t.stride_count[code]):
            direction, mode, target = t.strides[code, slot, 0], t.strides[code, slot, 2], origin
            for _ in range(t.strides[code, slot, 1]):
                target = t.step[direction, target]
                if target < 0:
                    break
                other, victim = p.board[target], target
                if other:
                    fair_game = other & 1 != p.side or (t.self_capture and other >> 1 != t.king)
                    allowed = fair_game and mode & CAPTURES != 0
                elif pawn and target == p.en_passant and mode == CAPTURES:
                    allowed, victim = True, target - forward
                else:
                    allowed = mode & MOVES != 0
                allowed = allowed and t.may_enter[code, target] != 0
                if allowed and (risky or victim != target):
                    allowed = _keeps_king_safe(t, p, origin, wide(target), wide(victim))
                if allowed and t.overlaps[code]:
                    for earlier in range(first, n):
                        allowed = allowed and target_of(out[earlier]) != target
                if allowed and pawn:
                    n = _add_pawn_move(t, p, pack_move(origin, target, 0), out, n)
                elif allowed:
                    out[n] = pack_move(origin, target, 0)
                    n += 1
                if other:
                    break
        target = origin + 2 * forward
        if pawn and t.double_step[p.side, origin] and 0 <= target < t.squares:
            clear = p.board[origin + forward] == 0 and p.board[target] == 0 and t.may_enter[code, target] != 0
            if clear and (not risky or _keeps_king_safe(t, p, origin, target, target)):
                n = _add_pawn_move(t, p, pack_move(origin, target, 0), out, n)
    if p.rights and not checked and p.ply >= t.castling_from_ply:
        n = _add_castling(t, p, out, n)
    return n


@bare_kernel
def play(t: Record, p: Record, move: int) -> None:
    """Make a move that `generate` gave."""
    origin, target, promotion = origin_of(move), target_of(move), promotion_of(move)
    code, forward, passed = p.board[origin], _forward(t, p), p.en_passant
    p.clock, p.en_passant = p.clock + 1, -1
    p.board[origin] = 0
    if move & CASTLES:
        right = 2 * p.side + (target < origin)
        rook = p.board[t.castles[right, 2]]
        p.board[t.castles[right, 2]] = 0
        p.board[t.castles[right, 3]] = rook
    elif p.board[target] or promotion:
        p.clock = 0
    if code >> 1 == t.pawn:
        if target == passed and abs(target - forward - origin) == 1:
            p.board[target - forward] = p.clock = 0
        if t.pawn_resets_clock and origin // t.files != target // t.files:
            p.clock = 0
        if target == origin + 2 * forward and not promotion:
            file, enemy = target % t.files, code ^ 1
            if (file > 0 and p.board[target - 1] == enemy) or (
                file < t.files - 1 and p.board[target + 1] == enemy
            ):
                p.en_passant = origin + forward
    elif code >> 1 == t.king:
        p.kings[p.side] = target
    p.board[target] = 2 * promotion + p.side if promotion else code
    p.rights &= t.rights_kept[origin] & t.rights_kept[target]
    p.side, p.ply = 1 - p.side, p.ply + 1


@kernel
def perft(t: Record, p: Record, depth: int) -> int:
    """The number of move sequences of length `depth`."""
    stack, moves = np.empty(depth, POSITION), np.empty((depth, MAX_MOVES), np.int32)
    left = np.zeros(depth, np.int64)
    stack[0], level, total = p, 0, 0
    left[0] = generate(t, stack[0], moves[0])
    while level >= 0:
        if level == depth - 1 or left[level] == 0:
            total += left[level]
            level -= 1
            continue
        left[level] -= 1
        stack[level + 1] = stack[level]
        play(t, stack[level + 1], wide(moves[level, left[level]]))
        level += 1
        left[level] = generate(t, stack[level], moves[level])
    return total
