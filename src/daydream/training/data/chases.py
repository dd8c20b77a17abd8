"""Chases: synthetic games whose random moves favour checks, pins, castling and promotions.

A model that is taught only the next move learns a rule from the moves that are never played. In a chase the
kings are often in danger, so check and pins forbid many moves that would otherwise be played.
On the generator's boards, a square holds 0 if it is empty, and otherwise the code 2 × kind + colour.
"""

import numpy as np

from daydream.game.movegen.generator import generate, in_check, play
from daydream.game.movegen.jit import kernel, wide
from daydream.game.movegen.moves import CASTLES, origin_of, target_of
from daydream.game.movegen.tables import Record

# A move's weight starts at 1, and is multiplied by each of these factors that applies to it.
GIVES_CHECK = 12.0
GIVES_MATE = 0.01  # in place of GIVES_CHECK, so that the chase goes on
PINS_A_PIECE = 3.0  # for each enemy piece that is pinned after the move
TAKES_A_PIECE = 1.5
NEARS_THE_ENEMY_KING = 1.5  # for any piece but the king
CASTLING = 5.0
ADVANCES_A_FAR_PAWN = 4.0  # for a pawn's move that ends in the enemy's half of the board


@kernel
def king_distance(tables: Record, first: int, second: int) -> int:
    """Return the number of king's steps between two squares."""
    files_apart = abs(first % tables.files - second % tables.files)
    ranks_apart = abs(first // tables.files - second // tables.files)
    return max(files_apart, ranks_apart)


@kernel
def count_lone_blockers(tables: Record, position: Record, attacker: int, blocker: int) -> int:
    """Count the pieces of the side `blocker` that alone shield a king from a sliding piece of `attacker`.

    Those of the king's own side are pinned. Those of the attacker's side can move to discover a check.
    """
    king = wide(position.kings[1 - attacker])
    if king < 0:
        return 0
    count = 0
    for direction in range(tables.directions):
        # Walk outwards from the king, against the direction in which an attack would come.
        square = king
        has_passed_blocker = False
        for distance in range(1, tables.side_reach[attacker, direction] + 1):
            square = wide(tables.step[tables.opposite[direction], square])
            if square < 0:  # off the board
                break
            piece = position.board[square]
            if not piece:
                continue
            if has_passed_blocker:
                if piece % 2 == attacker and tables.capture_reach[piece, direction] >= distance:
                    count += 1
                break
            if piece % 2 != blocker:
                break
            has_passed_blocker = True
    return count


@kernel
def chase_move(
    tables: Record,
    position: Record,
    position_buffer: np.ndarray,
    legal_moves: np.ndarray,
    move_buffer: np.ndarray,
    random: np.random.Generator,
) -> int:
    """Return the index of a random move, weighted by the factors above.

    The two buffers are scratch space, for one position and for one list of moves.
    """
    side = wide(position.side)
    enemy_king = wide(position.kings[1 - side])
    after = position_buffer[0]
    total_weight = 0.0
    chosen = 0
    for index in range(len(legal_moves)):
        move = wide(legal_moves[index])
        origin = origin_of(move)
        target = target_of(move)
        kind = position.board[origin] // 2
        position_buffer[0] = position
        play(tables, after, move)

        weight = PINS_A_PIECE ** count_lone_blockers(tables, after, side, 1 - side)
        if in_check(tables, after):
            weight *= GIVES_CHECK if generate(tables, after, move_buffer) else GIVES_MATE
        if position.board[target]:
            weight *= TAKES_A_PIECE
        comes_nearer = king_distance(tables, target, enemy_king) < king_distance(tables, origin, enemy_king)
        if comes_nearer and kind != tables.king:
            weight *= NEARS_THE_ENEMY_KING
        if move & CASTLES:
            weight *= CASTLING
        is_in_blacks_half = 2 * target >= tables.squares
        if kind == tables.pawn and is_in_blacks_half == (side == 0):
            weight *= ADVANCES_A_FAR_PAWN

        # This is reservoir sampling: in the end, each move is chosen in proportion to its weight.
        total_weight += weight
        if random.random() * total_weight < weight:
            chosen = index
    return chosen
