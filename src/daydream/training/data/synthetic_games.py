"""Synthetic games: games that compiled code plays afresh for every training batch.

Each opens like a corpus game, and goes on in one of four styles:

- In a *rollout*, both sides play uniformly random moves.
- In a *sparring* game, an attacker chases a careless player. That is what happens to a dreamer in the
  harness, where it is often in check. Corpus games hold few such positions, and the engine is too slow to
  supply them, so an attacker that looks one ply ahead stands in for the engine.
- In a *drill*, both sides steer towards the rarest rules. See `drills.py`.
- In a *chase*, both sides favour checks, pins, castling and promotions. See `chases.py`.

On the generator's boards, a square holds 0 if it is empty, and otherwise the code 2 × kind + colour.
"""

import numpy as np

from daydream.game.movegen.generator import attacked, generate, in_check, play
from daydream.game.movegen.jit import kernel, wide
from daydream.game.movegen.moves import CASTLES, origin_of, promotion_of, target_of
from daydream.game.movegen.tables import MAX_MOVES, POSITION, Record
from daydream.training.data.chases import chase_move, king_distance
from daydream.training.data.drills import drill_move

MAX_OPENING_PLIES = 16  # A synthetic game opens with up to this many plies of a training game.

# The styles of game. The two sparring styles are numbered so that WHITE_ATTACKS + colour is that colour's.
ROLLOUT = 0
WHITE_ATTACKS = 1
BLACK_ATTACKS = 2
DRILL = 3
CHASE = 4

ILLEGAL_OPENING = -1  # what `play_synthetic_game` returns in place of a length

# The terms of the attacker's score for a move, in pawns.
MAX_NOISE = 2.0
APPROACH_BONUS = 0.15  # for each square by which the piece nears the enemy king
KING_MOVE_PENALTY = 0.5
CHECK_BONUS = 1.0
FORCING_BONUS = 2.0  # for a check, divided by the number of replies to it
MATE_BONUS = 100.0

# How many times likelier the careless player is to make such a move than a quiet one.
RECAPTURE_WEIGHT = 25.0
CAPTURE_WEIGHT = 2.0

# For estimating what a piece is worth.
PAWNS_PER_ATTACKED_SQUARE = 0.5
EMPTY_SQUARE_CHANCE = 0.67


def estimate_piece_values(tables: Record) -> np.ndarray:
    """Return a rough value in pawns for each piece code, which serves invented pieces too.

    It is in proportion to the number of squares that the piece attacks, on average, on a board a third full.
    """
    capture_reach = tables["capture_reach"]  # [codes, directions]
    values = np.zeros(len(capture_reach))
    for code, direction in zip(*np.nonzero(capture_reach), strict=True):
        reached = np.arange(tables["squares"])  # It starts from every square at once.
        for squares_passed in range(capture_reach[code, direction]):
            reached = tables["step"][direction, reached]
            reached = reached[reached >= 0]  # The others have left the board.
            unblocked_chance = EMPTY_SQUARE_CHANCE**squares_passed
            values[code] += PAWNS_PER_ATTACKED_SQUARE * unblocked_chance * len(reached) / tables["squares"]
    return values


@kernel
def find_move(legal_moves: np.ndarray, move: int) -> int:
    """Return the index of a stored move among the generator's moves, or −1 if it is not among them.

    A stored move lacks the flag with which the generator marks a castling.
    """
    for index in range(len(legal_moves)):
        if legal_moves[index] & ~CASTLES == move:
            return index
    return -1


@kernel
def _attacking_move(
    tables: Record,
    position: Record,
    position_buffer: np.ndarray,
    legal_moves: np.ndarray,
    move_buffer: np.ndarray,
    piece_values: np.ndarray,
    random: np.random.Generator,
) -> int:
    """Return the index of the attacker's move: it mates, takes what hangs, gives check or nears the king.

    The two buffers are scratch space, for one position and for one list of moves.
    """
    enemy = 1 - position.side
    enemy_king = wide(position.kings[enemy])
    after = position_buffer[0]
    best_index = 0
    best_score = -np.inf
    for index in range(len(legal_moves)):
        move = wide(legal_moves[index])
        origin = origin_of(move)
        target = target_of(move)
        piece = position.board[origin]
        captured = position.board[target]
        position_buffer[0] = position
        play(tables, after, move)

        approach = king_distance(tables, origin, enemy_king) - king_distance(tables, target, enemy_king)
        score = MAX_NOISE * random.random() + APPROACH_BONUS * approach
        if captured:
            is_enemy_piece = captured % 2 == enemy  # Some rule sets let a side capture its own pieces.
            score += piece_values[captured] * (1 if is_enemy_piece else -1)
        if promotion_of(move):
            score += piece_values[after.board[target]]
        if piece // 2 == tables.king:
            score -= KING_MOVE_PENALTY
        elif attacked(tables, after, target, enemy):
            score -= piece_values[piece]
        if in_check(tables, after):
            replies = generate(tables, after, move_buffer)
            score += (CHECK_BONUS + FORCING_BONUS / replies) if replies else MATE_BONUS

        if score > best_score:
            best_index = index
            best_score = score
    return best_index


@kernel
def _random_move(
    tables: Record, position: Record, legal_moves: np.ndarray, last_target: int, random: np.random.Generator
) -> int:
    """Return the index of the careless player's move. Like a dreamer, it favours short moves and recaptures.

    `last_target` is the square on which the previous move ended.
    """
    total_weight = 0.0
    chosen = 0
    for index in range(len(legal_moves)):
        origin = origin_of(legal_moves[index])
        target = target_of(legal_moves[index])
        if target == last_target:
            weight = RECAPTURE_WEIGHT
        elif position.board[target]:
            weight = CAPTURE_WEIGHT
        else:
            weight = 1.0
        weight /= max(1, king_distance(tables, origin, target) - 1)
        # This is reservoir sampling: in the end, each move is chosen in proportion to its weight.
        total_weight += weight
        if random.random() * total_weight < weight:
            chosen = index
    return chosen


@kernel
def play_synthetic_game(
    tables: Record,
    start: Record,
    opening: np.ndarray,
    style: int,
    piece_values: np.ndarray,
    random: np.random.Generator,
    out: np.ndarray,
) -> int:
    """Play `opening`, and go on in `style` until no move is legal or `out` is full of packed moves.

    Return the number of plies played, or ILLEGAL_OPENING if `opening` holds an illegal move.
    """
    positions = np.empty(2, POSITION)
    positions[0] = start
    position = positions[0]
    position_buffer = positions[1:]
    legal_buffer = np.empty(MAX_MOVES, np.int32)
    reply_buffer = np.empty(MAX_MOVES, np.int32)
    last_target = -1
    for ply in range(len(out)):
        legal_moves = legal_buffer[: generate(tables, position, legal_buffer)]
        if ply < len(opening):
            index = find_move(legal_moves, opening[ply])
            if index < 0:
                return ILLEGAL_OPENING
        elif len(legal_moves) == 0:
            return ply
        elif style == ROLLOUT:
            index = int(random.random() * len(legal_moves))
        elif style == DRILL:
            index = drill_move(tables, start, position, position_buffer, legal_moves, random)
        elif style == CHASE:
            index = chase_move(tables, position, position_buffer, legal_moves, reply_buffer, random)
        elif style == WHITE_ATTACKS + position.side:
            index = _attacking_move(
                tables, position, position_buffer, legal_moves, reply_buffer, piece_values, random
            )
        else:
            index = _random_move(tables, position, legal_moves, last_target, random)
        out[ply] = legal_moves[index] & ~CASTLES
        last_target = target_of(legal_moves[index])
        play(tables, position, wide(legal_moves[index]))
    return len(out)
