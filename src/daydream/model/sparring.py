"""Compiled games to train on, with each position's legal moves and board written out as labels.

In the harness a careless dreamer is chased by an engine, and is often in check. Corpus games hold few such
positions, and the engine is too slow to supply them, so a one-ply hunter stands in for it.
"""

import numpy as np

from daydream.game.jit import kernel, wide
from daydream.game.movegen import attacked, generate, in_check, play
from daydream.game.tables import CASTLES, MAX_MOVES, POSITION, Record

CORPUS, ROLLOUT, WHITE_HUNTS, BLACK_HUNTS = range(4)


def piece_worths(t: Record) -> np.ndarray:
    """A rough worth for each piece code, in pawns: the squares that it attacks on a board a third full."""
    worth = np.zeros(len(t["stride_count"]))
    for code, direction in zip(*np.nonzero(t["capture_reach"]), strict=True):
        at = np.arange(t["squares"])
        for distance in range(t["capture_reach"][code, direction]):
            at = t["step"][direction, at]
            at = at[at >= 0]
            worth[code] += 0.5 * 0.67**distance * len(at) / t["squares"]
    return worth


@kernel
def _distance(t: Record, a: int, b: int) -> int:
    return max(abs(a % t.files - b % t.files), abs(a // t.files - b // t.files))


@kernel
def _hunt(
    t: Record,
    p: Record,
    after: np.ndarray,
    moves: np.ndarray,
    spare: np.ndarray,
    worth: np.ndarray,
    random: np.random.Generator,
) -> int:
    """Mate, take what hangs, give check, or close in on the king."""
    best, best_score, king = 0, -np.inf, wide(p.kings[1 - p.side])
    for index in range(len(moves)):
        move = wide(moves[index])
        origin, target = move & 255, move >> 8 & 255
        after[0] = p
        play(t, after[0], move)
        score = 2.0 * random.random() + 0.15 * (_distance(t, origin, king) - _distance(t, target, king))
        if p.board[target]:
            score += worth[p.board[target]] * (1 if p.board[target] & 1 != p.side else -1)
        if move >> 16 & 255:
            score += worth[after[0].board[target]]
        if p.board[origin] >> 1 == t.king:
            score -= 0.5
        elif attacked(t, after[0], target, 1 - p.side):
            score -= worth[p.board[origin]]
        if in_check(t, after[0]):
            replies = generate(t, after[0], spare)
            score += 1.0 + 2.0 / replies if replies else 100.0
        if score > best_score:
            best, best_score = index, score
    return best


@kernel
def _wander(t: Record, p: Record, moves: np.ndarray, last: int, random: np.random.Generator) -> int:
    """Like a dreamer: short moves mostly, and often a recapture."""
    total, chosen = 0.0, 0
    for index in range(len(moves)):
        origin, target = moves[index] & 255, moves[index] >> 8 & 255
        weight = 25.0 if target == last else 2.0 if p.board[target] else 1.0
        weight /= max(1, _distance(t, origin, target) - 1)
        total += weight
        if random.random() * total < weight:
            chosen = index
    return chosen


@kernel
def play_labelled(
    t: Record, start: Record, opening: np.ndarray, style: int, worth: np.ndarray, random: np.random.Generator,
    played: np.ndarray, legal: np.ndarray, boards: np.ndarray, checks: np.ndarray,
) -> int:  # fmt: skip
    """Play `opening`, then go on in `style`, until the game or the label arrays end. Return the plies played.

    `legal` gets a bit for each origin and target. An illegal move in `opening` returns −1.
    """
    positions = np.empty(2, POSITION)
    positions[0] = start
    p, after = positions[0], positions[1:]
    moves, spare = np.empty(MAX_MOVES, np.int32), np.empty(MAX_MOVES, np.int32)
    last = -1
    for ply in range(len(played)):
        count = generate(t, p, moves)
        if ply < len(opening):
            index = 0
            while index < count and moves[index] & ~CASTLES != opening[ply]:
                index += 1
            if index == count:
                return -1
        elif count == 0 or style == CORPUS:
            return ply
        elif style == ROLLOUT:
            index = int(random.random() * count)
        elif style == WHITE_HUNTS + p.side:
            index = _hunt(t, p, after, moves[:count], spare, worth, random)
        else:
            index = _wander(t, p, moves[:count], last, random)
        for move in moves[:count]:
            target = move >> 8 & 255
            legal[ply, move & 255, target >> 3] |= 1 << (target & 7)
        for square in range(t.squares):
            boards[ply, square] = max(wide(p.board[square]) - 1, 0)
        checks[ply], played[ply], last = in_check(t, p), moves[index], moves[index] >> 8 & 255
        play(t, p, wide(moves[index]))
    return len(played)
