"""Drills: synthetic games whose random moves steer towards situations that other games seldom hold.

Those are double checks, en passant, and castling that is barred by a lost right or by an attack.
On the generator's boards, a square holds 0 if it is empty, and otherwise the code 2 × kind + colour.
"""

import numpy as np

from daydream.game.movegen.generator import attacked, play
from daydream.game.movegen.jit import kernel, wide
from daydream.game.movegen.moves import CASTLES, origin_of, target_of
from daydream.game.movegen.situations import count_checkers
from daydream.game.movegen.tables import Record
from daydream.training.data.chases import count_lone_blockers

# A move's weight starts at 1, and is multiplied by each of these factors that applies to it.
GIVES_DOUBLE_CHECK = 3000.0
LEAVES_DISCOVERED_CHECK_READY = 25.0  # for either side; a double check is nearly always a discovered one
TAKES_A_PIECE = 0.4
ADVANCES_PAWN_TO_EN_PASSANT_RANK = 4.0
OFFERS_EN_PASSANT = 60.0
CLEARS_CASTLING_PATH = 5.0
ATTACKS_ENEMY_CASTLING_PATH = 4.0
LEAVES_HOME = 0.5  # The king or a rook leaves the square that it castles from.
RETURNS_HOME = 15.0  # The king or a rook comes back, so that castling looks possible although it is not.
SPOILS_CASTLING = 0.15  # The move puts a piece between the king and a rook, or is itself a castling.

CASTLING_RIGHTS = 4  # K, Q, k and q, in that order


@kernel
def _castling_weight(
    tables: Record, start: Record, position: Record, after: Record, origin: int, target: int
) -> float:
    """Return the product of a move's factors that concern castling.

    The move turns `position` into `after`.
    """
    weight = 1.0
    for right in range(CASTLING_RIGHTS):
        is_held_at_start = start.rights & (1 << right)
        if not is_held_at_start:
            continue
        king_home = wide(tables.castles[right, 0])
        king_target = wide(tables.castles[right, 1])
        rook_home = wide(tables.castles[right, 2])
        low_end = min(king_home, rook_home)
        high_end = max(king_home, rook_home)
        are_both_at_home = (
            after.board[king_home] == start.board[king_home]
            and after.board[rook_home] == start.board[rook_home]
        )
        is_enemys_right = right // 2 != position.side
        if is_enemys_right:
            crossed = (king_home + king_target) // 2  # a square that the castling king passes over
            is_open = are_both_at_home and not after.board[crossed]
            if is_open and attacked(tables, after, crossed, wide(position.side)):
                weight *= ATTACKS_ENEMY_CASTLING_PATH
        elif target in (king_home, rook_home) and after.board[target] == start.board[target]:
            # The king's return is counted for both of its side's rights, so each takes the square root.
            weight *= RETURNS_HOME**0.5 if target == king_home else RETURNS_HOME
        elif origin in (king_home, rook_home):
            weight *= LEAVES_HOME
        elif low_end < target < high_end:
            weight *= SPOILS_CASTLING
        elif low_end < origin < high_end and are_both_at_home:
            weight *= CLEARS_CASTLING_PATH
    return weight


@kernel
def _advances_pawn_to_en_passant_rank(tables: Record, position: Record, origin: int, target: int) -> bool:
    """Tell whether a move takes a pawn to the rank on which the enemy's double steps end."""
    if position.board[origin] // 2 != tables.pawn:
        return False
    forward = -tables.files if position.side else tables.files
    two_ranks_ahead = target + 2 * forward
    is_on_board = 0 <= two_ranks_ahead < tables.squares
    return is_on_board and tables.double_step[1 - position.side, two_ranks_ahead] != 0


@kernel
def drill_move(
    tables: Record,
    start: Record,
    position: Record,
    position_buffer: np.ndarray,
    legal_moves: np.ndarray,
    random: np.random.Generator,
) -> int:
    """Return the index of a random move, weighted by the factors above.

    `start` is the rule set's start position, and `position_buffer` is scratch space for one position.
    """
    after = position_buffer[0]
    total_weight = 0.0
    chosen = 0
    for index in range(len(legal_moves)):
        move = wide(legal_moves[index])
        origin = origin_of(move)
        target = target_of(move)
        position_buffer[0] = position
        play(tables, after, move)

        weight = _castling_weight(tables, start, position, after, origin, target)
        if position.board[target]:
            weight *= TAKES_A_PIECE
        if _advances_pawn_to_en_passant_rank(tables, position, origin, target):
            weight *= ADVANCES_PAWN_TO_EN_PASSANT_RANK
        if count_lone_blockers(tables, after, 0, 0) or count_lone_blockers(tables, after, 1, 1):
            weight *= LEAVES_DISCOVERED_CHECK_READY
        if move & CASTLES:
            weight *= SPOILS_CASTLING
        if after.en_passant >= 0:
            weight *= OFFERS_EN_PASSANT
        if count_checkers(tables, after) > 1:
            weight *= GIVES_DOUBLE_CHECK

        # This is reservoir sampling: in the end, each move is chosen in proportion to its weight.
        total_weight += weight
        if random.random() * total_weight < weight:
            chosen = index
    return chosen
