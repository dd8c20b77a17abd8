"""Alpha-beta with iterative deepening and quiescence, on a budget of nodes.

`s` is the search's memory, with an entry for each level of the line in hand. The search keeps its own stack
because Numba cannot reliably cache a function that calls itself.
"""

import numpy as np

from daydream.game.movegen.endings import nobody_can_win, position_key
from daydream.game.movegen.generator import attacked, generate, in_check, play
from daydream.game.movegen.jit import bare_kernel, wide
from daydream.game.movegen.moves import origin_of, pack_move, promotion_of, target_of
from daydream.game.movegen.tables import CAPTURES, CODES, MAX_MOVES, SQUARES, Record
from daydream.game.search.evaluation import material, mobility

MATE, INFINITE = 1_000_000, 2_000_000
LEVELS, PAST = 48, 200  # the longest line searched; the earlier positions checked for a repetition
_UNKNOWN = 3_000_000  # in place of a score
_QUIESCENCE = 8  # plies
_SWING = 90  # centipawns that mobility and placement are taken to change by, at most
_HINTS = 1 << 14

SEARCH = np.dtype(
    [
        *((name, "i8") for name in ("nodes", "limit", "past", "side", "mobility")),
        *((name, "i8", LEVELS) for name in ("alpha", "beta", "best", "depth", "first", "left", "move")),
        ("keys", "i8", PAST + LEVELS),
        ("root_moves", "i4", MAX_MOVES),
        ("root_scores", "i4", MAX_MOVES),
        # What orders the moves. It is kept from one search to the next.
        ("hints", "i4", _HINTS),  # the best move, by position key
        ("killers", "i4", LEVELS),
        ("history", "i4", (CODES, SQUARES)),
    ],
    align=True,
)


@bare_kernel
def _captures(t: Record, p: Record, out: np.ndarray, n: int) -> int:
    """List captures from `out[n]` on, and count them; −1 if a pawn is near promotion. Some may be illegal."""
    first = n
    for origin in range(t.squares):
        code = p.board[origin]
        if code == 0 or code & 1 != p.side:
            continue
        for slot in range(t.stride_count[code]):
            direction, target = t.strides[code, slot, 0], origin
            for _ in range(t.strides[code, slot, 1]):
                target = t.step[direction, target]
                if target < 0:
                    break
                if code >> 1 == t.pawn and t.promotes[p.side, target]:
                    return -1
                other = p.board[target]
                if other:
                    if (
                        other & 1 != p.side
                        and t.strides[code, slot, 2] & CAPTURES
                        and t.may_enter[code, target]
                    ):
                        out[n] = pack_move(origin, target, 0)
                        n += 1
                    break
    return n - first


@bare_kernel
def _rank(
    t: Record, w: Record, s: Record, p: Record, moves: np.ndarray, ranks: np.ndarray, level: int, count: int,
    need: int,
) -> int:  # fmt: skip
    """Rank a level's moves, and return how many are kept: with a `need`, the safe ones that gain so much."""
    first, kept, hint = s.first[level], 0, s.hints[s.keys[s.past + level] & _HINTS - 1]
    for index in range(first, first + count):
        move = moves[index]
        target, promotion = wide(target_of(move)), promotion_of(move)
        mover, victim = p.board[origin_of(move)], p.board[target]
        gain = w.worth[victim] if victim & 1 != p.side else -w.worth[victim]
        if promotion:
            gain += w.worth[2 * promotion] - w.worth[mover]
        if gain < need and need:
            continue
        loses = gain > 0 and w.worth[mover] > gain + _SWING and attacked(t, p, target, 1 - p.side)
        if loses and need:
            continue
        if move == hint:
            rank = 1 << 30
        elif gain > 0 and not loses:
            rank = (1 << 21) + 16 * gain - w.worth[mover] // 16
        elif move == s.killers[level]:
            rank = 1 << 20
        else:
            rank = gain if gain else s.history[mover, target]
        moves[first + kept], ranks[first + kept] = move, rank
        kept += 1
    return kept


@bare_kernel
def _open(
    t: Record, e: Record, w: Record, s: Record, p: Record, moves: np.ndarray, ranks: np.ndarray, level: int
) -> int:
    """Enter a position. Returns its score, or _UNKNOWN once its moves are listed for searching."""
    s.nodes += 1
    depth, at = s.depth[level], s.past + level
    if depth < 0 and attacked(t, p, wide(p.kings[1 - p.side]), wide(p.side)):
        return INFINITE  # the capture that led here was illegal
    s.keys[at] = position_key(t, e, p) if depth > 0 or p.clock >= 4 else 0
    # What can be repeated once can be repeated until it draws.
    for earlier in range(at - 4, max(at - p.clock, 0) - 1, -2):
        if e.repeats and s.keys[earlier] == s.keys[at]:
            return 0
    if p.clock == 0 and nobody_can_win(t, e, p):
        return 0
    if level == LEVELS - 1:
        return material(t, w, p)
    checked, expired = in_check(t, p), 0 < e.clock_limit <= p.clock
    best, need = wide(-INFINITE), wide(0)
    if depth <= 0 and not checked and not expired:
        # Mobility is the dear part. Far outside the window, the root's will do.
        score = material(t, w, p)
        best = score + (s.mobility if p.side == s.side else -s.mobility)
        if s.alpha[level] - _SWING < best < s.beta[level] + _SWING:
            best = score + mobility(t, w, p)
        if best >= s.beta[level] or depth <= -_QUIESCENCE:
            return best
        need = max(1, s.alpha[level] - best - _SWING)
        s.alpha[level] = max(s.alpha[level], best)
    s.first[level] = s.first[level - 1] + s.left[level - 1]
    count = _captures(t, p, moves, s.first[level]) if need else -1
    if count < 0:
        count = generate(t, p, moves[s.first[level] :])
        if count == 0:
            return (-1 if checked else e.stalemate) * (MATE - level)
    if expired:
        return 0
    s.best[level], s.left[level] = best, _rank(t, w, s, p, moves, ranks, level, count, need)
    return _UNKNOWN if s.left[level] else best


@bare_kernel
def _take(s: Record, moves: np.ndarray, ranks: np.ndarray, level: int) -> int:
    """Remove a level's highest-ranked move from its list."""
    s.left[level] -= 1
    top, last = s.first[level], s.first[level] + s.left[level]
    for index in range(top + 1, last + 1):
        if ranks[index] > ranks[top]:
            top = index
    s.move[level] = moves[top]
    moves[top], ranks[top] = moves[last], ranks[last]
    return s.move[level]


@bare_kernel
def _remember(s: Record, p: Record, level: int) -> None:
    move, depth = s.move[level], s.depth[level]
    mover, target = p.board[origin_of(move)], target_of(move)
    s.hints[s.keys[s.past + level] & _HINTS - 1] = move
    if s.alpha[level] >= s.beta[level] and p.board[target] == 0:
        s.killers[level] = move
        s.history[mover, target] = min(s.history[mover, target] + depth * depth, 1 << 19)


@bare_kernel
def _score(
    t: Record, e: Record, w: Record, s: Record, stack: np.ndarray, moves: np.ndarray, ranks: np.ndarray,
    move: int,
) -> int:  # fmt: skip
    """A root move's score within level 0's window and depth, or _UNKNOWN if the nodes run out."""
    level = wide(0)
    while s.nodes < s.limit:
        stack[level + 1] = stack[level]
        play(t, stack[level + 1], move)
        s.alpha[level + 1], s.beta[level + 1] = -s.beta[level], -s.alpha[level]
        s.depth[level + 1] = s.depth[level] - 1
        level += 1
        score = _open(t, e, w, s, stack[level], moves, ranks, level)
        while score != _UNKNOWN:
            level, score = level - 1, -score
            if level == 0:
                return score
            s.best[level] = max(s.best[level], score)
            if score > s.alpha[level]:
                s.alpha[level] = score
                if s.depth[level] > 0:
                    _remember(s, stack[level], level)
            score = s.best[level] if s.alpha[level] >= s.beta[level] or s.left[level] == 0 else _UNKNOWN
        move = _take(s, moves, ranks, level)
    return _UNKNOWN


@bare_kernel
def search(
    tables: np.ndarray, endings: np.ndarray, weights: np.ndarray, memory: np.ndarray, stack: np.ndarray,
    moves: np.ndarray, ranks: np.ndarray, recent: np.ndarray, root: np.ndarray, scores: np.ndarray,
    nodes: int, lines: int, margin: int,
) -> int:  # fmt: skip
    """Sort `root`, the legal moves of the last of `recent`, best first. Returns the depth that decided.

    The first `lines` scores are exact where they are within `margin` of the best. The first ply is
    always searched in full, whatever it costs.
    """
    t, e, w, s = tables[0], endings[0], weights[0], memory[0]
    for index in range(len(recent)):
        s.keys[index] = position_key(t, e, recent[index])
    stack[0] = recent[len(recent) - 1]
    s.nodes, s.past, s.side, s.mobility = 0, len(recent) - 1, stack[0].side, mobility(t, w, stack[0])
    for depth in range(1, LEVELS // 2):
        s.limit, s.depth[0], s.beta[0] = nodes if depth > 1 else 1 << 62, depth, INFINITE
        done = 0
        while done < len(root):
            floor = s.root_scores[0] - margin - 1 if done else -INFINITE
            s.alpha[0] = max(floor, s.root_scores[lines - 1]) if done >= lines else floor
            score = _score(t, e, w, s, stack, moves, ranks, wide(root[done]))
            if score == _UNKNOWN:
                break
            score, place = score if score > s.alpha[0] else -INFINITE, done
            while place and s.root_scores[place - 1] < score:
                s.root_moves[place], s.root_scores[place] = s.root_moves[place - 1], s.root_scores[place - 1]
                place -= 1
            s.root_moves[place], s.root_scores[place] = root[done], score
            done += 1
        # An unfinished pass began with the best move so far: it can name a better one, but not rank the rest.
        if done == 0 or (done < len(root) and lines > 1):
            return depth - 1
        for index in range(done):
            root[index], scores[index] = s.root_moves[index], s.root_scores[index]
        if done < len(root) or len(root) == 1 or MATE - abs(scores[0]) <= depth:
            break
    return s.depth[0]
