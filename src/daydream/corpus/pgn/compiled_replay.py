"""Compiled replay of written moves.

Listing every legal move at every ply would be most of an import's time. So an ordinary move is traced back
from its target, and only castling, promotion and en passant ask the move generator. `sources` and `lines` are
from `tracing.py`.
"""

import math

import numpy as np
from numba import int64

from daydream.game.movegen import generator as movegen
from daydream.game.movegen.jit import bare_kernel, kernel
from daydream.game.movegen.moves import CASTLES, origin_of, pack_move, promotion_of, target_of
from daydream.game.movegen.tables import CAPTURES, MAX_MOVES, MOVES, Record

# A word's role, or what is wrong with it. The last two depend on the position.
MOVE, REMARK, NULL, UNREADABLE, ILLEGAL, AMBIGUOUS = range(6)
# A role, then the fields of `san.Pattern`, with kinds for letters.
WORD = np.dtype([(name, "i4") for name in ("role", "piece", "file", "rank", "target", "promotion", "wing")])


@bare_kernel
def _starts_there(t: Record, word: Record, origin: int) -> bool:
    return (word.file < 0 or word.file == origin % t.files) and (
        word.rank < 0 or word.rank == origin // t.files
    )


@bare_kernel
def _castlings(t: Record, p: Record, legal: np.ndarray) -> int:
    return movegen._add_castling(t, p, legal, 0) if p.ply >= t.castling_from_ply else 0


@bare_kernel
def _among_all(t: Record, p: Record, word: Record, legal: np.ndarray) -> int:
    found = onto_rook = -ILLEGAL
    has_origin = word.file >= 0 and word.rank >= 0
    for index in range(_castlings(t, p, legal) if word.wing else movegen.generate(t, p, legal)):
        move = int64(legal[index])
        origin, target, castles = origin_of(move), target_of(move), move & CASTLES != 0
        if word.wing:
            fits = (target >= origin) == (word.wing > 0)
        else:
            fits = (
                promotion_of(move) == word.promotion
                and (word.piece == 0 or word.piece == p.board[origin] >> 1)
                and _starts_there(t, word, origin)
                and (has_origin or not castles)
            )
            if fits and castles and word.target == t.castles[2 * p.side + (target < origin), 2]:
                onto_rook = move
            fits = fits and target == word.target
        if fits:
            found = move if found == -ILLEGAL else -AMBIGUOUS
    return onto_rook if found == -ILLEGAL else found


@bare_kernel
def _sees_enemy(t: Record, p: Record, king: int, directions: int) -> bool:
    while directions:
        lowest = directions & -directions
        directions ^= lowest
        direction = int64(math.log2(lowest))
        back = t.opposite[direction]
        at = int64(t.step[back, king])
        while at >= 0 and not p.board[at]:
            at = int64(t.step[back, at])
        if at >= 0 and p.board[at] & 1 != p.side and t.capture_reach[p.board[at], direction]:
            return True
    return False


@bare_kernel
def _is_safe(t: Record, p: Record, origin: int, target: int, lines: np.ndarray, last: int) -> bool:
    """The king was safe before the `last` move, so only a line that has changed since can threaten it."""
    mover, taken, king = p.board[origin], p.board[target], int64(p.kings[p.side])
    p.board[origin], p.board[target] = 0, mover
    changed = lines[king, origin] | lines[king, origin_of(last)] | lines[king, target_of(last)]
    doubtful = origin == king or last == 0 or _sees_enemy(t, p, king, changed)
    attacked = doubtful and movegen.attacked(t, p, target if origin == king else king, 1 - p.side)
    p.board[origin], p.board[target] = mover, taken
    return not attacked


@bare_kernel
def _traced(t: Record, p: Record, word: Record, sources: np.ndarray, lines: np.ndarray, last: int) -> int:
    """The packed move that `word` means, or minus what is wrong with it. 0 if it may be a special move."""
    side, target, has_origin = int64(p.side), int64(word.target), word.file >= 0 and word.rank >= 0
    kind = int64(word.piece or p.board[word.rank * t.files + word.file] >> 1)
    code, forward, pawn = 2 * kind + side, -t.files if side else t.files, kind == t.pawn
    if word.wing or word.promotion or (kind == t.king and has_origin and p.rights):
        return 0
    if pawn and (target == p.en_passant or t.promotes[side, target] or not 0 <= target + forward < t.squares):
        return 0
    other, found = p.board[target], -ILLEGAL
    if other and other & 1 == side and (not t.self_capture or other >> 1 == t.king):
        return found
    for slot in range(sources.shape[2]):
        source = sources[code, target, slot]
        if not source.mode:
            break
        origin = int64(source.origin)
        if p.board[origin] != code or not source.mode & (CAPTURES if other else MOVES):
            continue
        at = origin + source.step
        while at != target and not p.board[at]:
            at += source.step
        if at != target or not _starts_there(t, word, origin):
            continue
        move = pack_move(origin, target, 0)
        if move != found and _is_safe(t, p, origin, target, lines, last):
            found = move if found == -ILLEGAL else -AMBIGUOUS
    return found


@kernel
def replay(
    t: Record,
    sources: np.ndarray,
    lines: np.ndarray,
    start: np.ndarray,
    vocabulary: np.ndarray,
    words: np.ndarray,
    word_ends: np.ndarray,
    moves: np.ndarray,
    games: np.ndarray,
    reached: np.ndarray,
) -> None:
    """Fill the last three. `games` gets where the moves end, what stopped them or MOVE, and at which word."""
    position, legal = start.copy(), np.empty(MAX_MOVES, np.int32)
    n = 0
    for game in range(len(word_ends)):
        position[0] = start[0]
        p = position[0]
        last = int64(0)  # the last move, if it changed only its own two squares
        for at in range(word_ends[game - 1] if game else 0, word_ends[game]):
            word = vocabulary[words[at]]
            if word.role == REMARK:
                continue
            move = _traced(t, p, word, sources, lines, last) if word.role == MOVE else -int64(word.role)
            last = move
            if move == 0:
                move = _among_all(t, p, word, legal)
            if move < 0:
                games[game, 1], games[game, 2] = -move, at
                break
            movegen.play(t, p, move)
            moves[n] = move
            n += 1
        games[game, 0] = n
        reached[game] = p
