"""Fresh games to train on, played by compiled code.

In the harness a careless dreamer is chased by an engine, and is often in check. Corpus games hold few such
positions, and the engine is too slow to supply them, so a one-ply hunter stands in for it.
"""

import numpy as np

from daydream.game.movegen.generator import attacked, generate, in_check, play
from daydream.game.movegen.jit import kernel, wide
from daydream.game.movegen.moves import CASTLES, origin_of, promotion_of, target_of
from daydream.game.movegen.tables import MAX_MOVES, POSITION, Record
from daydream.training.data.drills import drill

ROLLOUT, WHITE_HUNTS, BLACK_HUNTS, DRILL = range(4)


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
        origin, target = origin_of(move), target_of(move)
        after[0] = p
        play(t, after[0], move)
        score = 2.0 * random.random() + 0.15 * (_distance(t, origin, king) - _distance(t, target, king))
        if p.board[target]:
            score += worth[p.board[target]] * (1 if p.board[target] & 1 != p.side else -1)
        if promotion_of(move):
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
        origin, target = origin_of(moves[index]), target_of(moves[index])
        weight = 25.0 if target == last else 2.0 if p.board[target] else 1.0
        weight /= max(1, _distance(t, origin, target) - 1)
        total += weight
        if random.random() * total < weight:
            chosen = index
    return chosen


@kernel
def find_move(moves: np.ndarray, move: int) -> int:
    """The index in `moves` of a move as a corpus packs it, or −1."""
    for index in range(len(moves)):
        if moves[index] & ~CASTLES == move:
            return index
    return -1


@kernel
def play_fresh(
    t: Record,
    start: Record,
    opening: np.ndarray,
    style: int,
    worth: np.ndarray,
    random: np.random.Generator,
    played: np.ndarray,
) -> int:
    """Play `opening`, then go on in `style` until the game ends or `played` is full.

    Returns the plies played, or −1 if `opening` has an illegal move.
    """
    positions = np.empty(2, POSITION)
    positions[0] = start
    p = positions[0]
    moves = np.empty(MAX_MOVES, np.int32)
    spare = np.empty(MAX_MOVES, np.int32)
    last = -1
    for ply in range(len(played)):
        legal = moves[: generate(t, p, moves)]
        if ply < len(opening):
            index = find_move(legal, opening[ply])
            if index < 0:
                return -1
        elif len(legal) == 0:
            return ply
        elif style == ROLLOUT:
            index = int(random.random() * len(legal))
        elif style == DRILL:
            index = drill(t, start, p, positions[1:], legal, random)
        elif style == WHITE_HUNTS + p.side:
            index = _hunt(t, p, positions[1:], legal, spare, worth, random)
        else:
            index = _wander(t, p, legal, last, random)
        played[ply] = legal[index] & ~CASTLES
        last = target_of(legal[index])
        play(t, p, wide(legal[index]))
    return len(played)
