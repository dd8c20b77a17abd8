"""Scores a position for the alpha-beta player, in centipawns. A kernel's `weights` come from `build_weights`.

Nothing here is tuned to one rule set. A piece's value follows from how it moves.
"""

import numpy as np

from daydream.game.movegen.jit import bare_kernel, wide
from daydream.game.movegen.piece_codes import code_of, colour_of
from daydream.game.movegen.tables import CAPTURES, CODES, DIRECTION, MOVES, REACH, SQUARES, Record
from daydream.game.rules import BLACK, WHITE

PAWN = 100
_VALUE_PER_SQUARE = 58  # A piece is worth this much for each square that it can expect to reach.
_CHANCE_OF_EMPTY = 0.75  # This is the chance that a rider can pass a square.
_PAWN_BONUS_BY_DISTANCE = np.array([70, 70, 36, 20, 11, 5, 0])  # The distance is in ranks, to promotion.
_MATING_FORCE = 4 * PAWN

# A side's *force* is the value of its pieces, without pawns. Both sides' forces are summed in one integer,
# with White's in the low 32 bits and Black's in the high ones.
_FORCE_BITS = 32
_FORCE_MASK = 2**_FORCE_BITS - 1

WEIGHTS = np.dtype(
    [
        ("force", "i8", CODES),
        ("value", "i4", CODES),
        ("value_per_move", "i4", CODES),  # The bonus for each empty square that a piece reaches.
        ("piece_square", "i2", (CODES, SQUARES)),  # A piece's value plus a bonus for its square, for White.
        ("centrality", "i4", SQUARES),  # It is 0 in a corner.
        ("file", "i4", SQUARES),
        ("rank", "i4", SQUARES),
        ("files_plus_ranks", "i4"),
        ("start_force", "i4"),  # The greater force at the start.
    ],
    align=True,
)


def build_weights(tables: Record, start: Record) -> Record:
    """Return a record of `WEIGHTS` for a rule set's tables and its start position."""
    weights: Record = np.zeros(1, WEIGHTS)[0]
    files = int(tables["files"])
    squares = int(tables["squares"])
    ranks = squares // files
    rank, file = np.divmod(np.arange(squares), files)  # [squares] each
    files_from_edge = np.minimum(file, files - 1 - file)
    centrality = files_from_edge + np.minimum(rank, ranks - 1 - rank)
    weights["centrality"][:squares] = centrality
    weights["file"][:squares] = file
    weights["rank"][:squares] = rank
    weights["files_plus_ranks"] = files + ranks

    for kind in range(1, tables["kinds"] + 1):
        if kind == tables["king"]:
            continue
        for colour, sign in ((WHITE, 1), (BLACK, -1)):
            code = code_of(kind, colour)
            if kind == tables["pawn"]:
                value = PAWN
                promotion_ranks = rank[tables["promotes"][colour, :squares] > 0]
                distances = np.abs(rank[:, None] - promotion_ranks)
                distance = distances.min(axis=1, initial=len(_PAWN_BONUS_BY_DISTANCE) - 1)
                square_bonus = _PAWN_BONUS_BY_DISTANCE[distance] + centrality * files_from_edge // 2
            else:
                value = max(PAWN // 2, round(_VALUE_PER_SQUARE * _expected_reach(tables, code)))
                square_bonus = 2 * centrality
                weights["force"][code] = value << (_FORCE_BITS * colour)
                weights["value_per_move"][code] = np.clip(round(1400 / value), 1, 5)
            weights["value"][code] = value
            weights["piece_square"][code, :squares] = sign * (value + square_bonus)

    forces = int(weights["force"][start["board"]].sum())
    weights["start_force"] = max(forces & _FORCE_MASK, forces >> _FORCE_BITS, 1)
    return weights


def _expected_reach(tables: Record, code: int) -> float:
    """Return how many squares a piece reaches on average. A capture counts twice as much as a quiet move."""
    total = 0.0
    for direction, reach, mode in tables["vectors"][code, : tables["vector_count"][code]].tolist():
        usefulness = (bool(mode & MOVES) + 2 * bool(mode & CAPTURES)) / 3
        reached = np.arange(tables["squares"])  # The piece starts from every square at once.
        for squares_passed in range(reach):
            reached = tables["step"][direction, reached]
            reached = reached[reached >= 0]
            total += usefulness * _CHANCE_OF_EMPTY**squares_passed * len(reached)
    return total / int(tables["squares"])


@bare_kernel
def _king_score(weights: Record, king: int, enemy_king: int, force: int, enemy_force: int) -> int:
    """Score a king's square. It should keep from the centre until the enemy's pieces have thinned.

    With enough force to mate, it should come near the enemy king and drive that to the edge.
    """
    danger = 20 * min(enemy_force, weights.start_force) // weights.start_force
    score = weights.centrality[king] * (8 - danger)
    if enemy_force < _MATING_FORCE <= force - enemy_force + PAWN:
        files_apart = abs(weights.file[king] - weights.file[enemy_king])
        ranks_apart = abs(weights.rank[king] - weights.rank[enemy_king])
        closeness = weights.files_plus_ranks - files_apart - ranks_apart
        score += 10 * (closeness - weights.centrality[enemy_king]) - 6 * weights.centrality[king]
    return score


@bare_kernel
def material(tables: Record, weights: Record, position: Record) -> int:
    """Score the pieces and their squares, for the side to move."""
    score = 0
    forces = 0
    for square in range(tables.squares):
        score += weights.piece_square[position.board[square], square]
        forces += weights.force[position.board[square]]
    white_force = forces & _FORCE_MASK
    black_force = forces >> _FORCE_BITS
    white_king = wide(position.kings[WHITE])
    black_king = wide(position.kings[BLACK])
    score += _king_score(weights, white_king, black_king, white_force, black_force)
    score -= _king_score(weights, black_king, white_king, black_force, white_force)
    if position.side == BLACK:
        score = -score
    # The score fades as the fifty-move rule nears, so that the side that is ahead makes progress.
    return score * (512 - min(position.clock, 100)) // 512


@bare_kernel
def mobility(tables: Record, weights: Record, position: Record) -> int:
    """Score the empty squares that the pieces of the side to move reach, less the other side's."""
    score = 0
    for origin in range(tables.squares):
        code = position.board[origin]
        if weights.value_per_move[code] == 0:
            continue
        reached = 0
        for vector in range(tables.vector_count[code]):
            direction = tables.vectors[code, vector, DIRECTION]
            target = origin
            for _ in range(tables.vectors[code, vector, REACH]):
                target = tables.step[direction, target]
                if target < 0 or position.board[target]:
                    break
                reached += 1
        sign = 1 if colour_of(code) == position.side else -1
        score += sign * reached * weights.value_per_move[code]
    return score
