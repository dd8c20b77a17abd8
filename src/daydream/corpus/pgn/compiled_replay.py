"""The Numba kernels that play written moves on the move generator's board.

To list every legal move at every ply would take most of an import's time. So an ordinary move is *traced*:
the kernel looks back from the target square for a piece that fits the word. Only a word that may be castling,
a promotion or an en passant capture is matched against the moves that the generator lists.

`tables` and `position` are records from `game/movegen/tables.py`. `routes` and `attack_lines` are from
`origin_tables.py`. A kernel that resolves a word returns a packed move, or else a fault with a minus sign.
"""

import math

import numpy as np
from numba import int64

from daydream.game.movegen import generator
from daydream.game.movegen.jit import bare_kernel, kernel
from daydream.game.movegen.moves import CASTLES, origin_of, pack_move, promotion_of, target_of
from daydream.game.movegen.piece_codes import code_of, colour_of, kind_of
from daydream.game.movegen.tables import CAPTURES, MAX_MOVES, MOVES, ROOK_ORIGIN, Record

# The faults that keep a word from being played. The last two depend on the position.
MOVE = 0  # The word has no fault.
NULL_MOVE = 1  # The word passes the turn, as "--" does.
UNREADABLE = 2  # The word is no move of this board and these pieces.
ILLEGAL = 3  # No legal move fits the word.
AMBIGUOUS = 4  # Several legal moves fit the word.

# What a word says, whatever the position.
PARSED_WORD = np.dtype(
    [
        ("fault", "i4"),
        ("is_remark", "i4"),  # A remark, such as "!?" or "e.p.", is skipped.
        ("piece", "i4"),  # a kind of piece, or 0 if the word names none
        ("file", "i4"),  # the origin's file, or -1 if the word names none
        ("rank", "i4"),  # the origin's rank, or -1 if the word names none
        ("target", "i4"),
        ("promotion", "i4"),  # a kind of piece, or 0
        ("castling_side", "i4"),  # 1 for O-O, -1 for O-O-O, and 0 for any other word
    ]
)
# How far the replay of one game got.
REPLAY_STATUS = np.dtype(
    [
        ("move_end", "i4"),  # the number of moves in this game and all earlier ones
        ("fault", "i4"),
        ("bad_word", "i4"),  # the index of the word that has the fault
    ]
)

_NOT_TRACED = 0  # No packed move is 0.


@kernel
def replay_words(
    tables: Record,
    routes: np.ndarray,
    attack_lines: np.ndarray,
    start_position: np.ndarray,  # [1]
    vocabulary: np.ndarray,  # [distinct words] of PARSED_WORD
    word_ids: np.ndarray,  # [words] indices into `vocabulary`
    word_ends: np.ndarray,  # [games] where each game's words end in `word_ids`
    moves: np.ndarray,  # [words]
    statuses: np.ndarray,  # [games] of REPLAY_STATUS, all zero
    final_positions: np.ndarray,  # [games]
) -> None:
    """Play each game up to its first bad word, and fill `moves`, `statuses` and `final_positions`."""
    position_array = start_position.copy()
    legal_moves = np.empty(MAX_MOVES, np.int32)
    move_count = 0
    for game in range(len(word_ends)):
        position_array[0] = start_position[0]
        position = position_array[0]
        status = statuses[game]
        last_move = int64(_NOT_TRACED)
        first_word = word_ends[game - 1] if game else 0
        for word_index in range(first_word, word_ends[game]):
            word = vocabulary[word_ids[word_index]]
            if word.is_remark:
                continue
            if word.fault:
                move = -int64(word.fault)
            else:
                move = _trace_move(tables, position, word, routes, attack_lines, last_move)
            last_move = move
            if move == _NOT_TRACED:
                move = _match_legal_moves(tables, position, word, legal_moves)
            if move < 0:
                status.fault = -move
                status.bad_word = word_index
                break
            generator.play(tables, position, move)
            moves[move_count] = move
            move_count += 1
        status.move_end = move_count
        final_positions[game] = position


@bare_kernel
def _trace_move(
    tables: Record,
    position: Record,
    word: Record,
    routes: np.ndarray,
    attack_lines: np.ndarray,
    last_move: int,
) -> int:
    """Return the move that the word means, or minus its fault. Return _NOT_TRACED if it may be special.

    `last_move` is the opponent's last move if that was traced, and otherwise _NOT_TRACED.
    """
    side = int64(position.side)
    target = int64(word.target)
    # A word that names no piece, such as "g1f3", always names its origin.
    kind = int64(word.piece or kind_of(position.board[word.rank * tables.files + word.file]))
    if _may_be_special(tables, position, word, kind):
        return _NOT_TRACED

    captured = position.board[target]
    takes_own_piece = captured != 0 and colour_of(captured) == side
    if takes_own_piece and (not tables.self_capture or kind_of(captured) == tables.king):
        return -ILLEGAL

    code = code_of(kind, side)
    mode = CAPTURES if captured else MOVES
    found = -ILLEGAL
    for route_index in range(routes.shape[2]):
        route = routes[code, target, route_index]
        if not route.mode:
            break
        origin = int64(route.origin)
        if position.board[origin] != code or not route.mode & mode:
            continue
        square = origin + route.step
        while square != target and not position.board[square]:
            square += route.step
        is_blocked = square != target
        if is_blocked or not _origin_fits(tables, word, origin):
            continue
        move = pack_move(origin, target, 0)
        # Two routes of one piece may give the same move, which is no ambiguity.
        if move != found and _leaves_king_safe(tables, position, origin, target, attack_lines, last_move):
            found = move if found == -ILLEGAL else -AMBIGUOUS
    return found


@bare_kernel
def _may_be_special(tables: Record, position: Record, word: Record, kind: int) -> bool:
    """Return whether the word may be castling, a promotion, en passant, or a pawn's move to its last rank."""
    if word.castling_side or word.promotion:
        return True
    names_origin = word.file >= 0 and word.rank >= 0
    if kind == tables.king and names_origin and position.rights:
        return True  # UCI writes castling as a move of the king.
    if kind != tables.pawn:
        return False
    target = int64(word.target)
    forward = -tables.files if position.side else tables.files
    is_last_rank = not 0 <= target + forward < tables.squares
    return target == position.en_passant or tables.promotes[position.side, target] != 0 or is_last_rank


@bare_kernel
def _origin_fits(tables: Record, word: Record, origin: int) -> bool:
    """Return whether a square is on the file and the rank, if any, that the word gives for its origin."""
    if word.file >= 0 and word.file != origin % tables.files:
        return False
    return word.rank < 0 or word.rank == origin // tables.files


@bare_kernel
def _leaves_king_safe(
    tables: Record, position: Record, origin: int, target: int, attack_lines: np.ndarray, last_move: int
) -> bool:
    """Return whether the mover's king is out of check after a move from `origin` to `target`.

    The king was safe before the opponent's `last_move`. A traced move changes only its own two squares, so a
    new attack must come along a line through one of those, or through `origin`. The full test for check is
    slow, and runs only if such a line holds an enemy, if the king moves, or if the last move was not traced.
    """
    mover = position.board[origin]
    captured = position.board[target]
    king = int64(position.kings[position.side])
    position.board[origin] = 0
    position.board[target] = mover

    changed_lines = (
        attack_lines[king, origin]
        | attack_lines[king, origin_of(last_move)]
        | attack_lines[king, target_of(last_move)]
    )
    is_safe = True
    if origin == king or last_move == _NOT_TRACED or _enemy_on_lines(tables, position, king, changed_lines):
        king_after = target if origin == king else king
        is_safe = not generator.attacked(tables, position, king_after, 1 - position.side)

    position.board[origin] = mover
    position.board[target] = captured
    return is_safe


@bare_kernel
def _enemy_on_lines(tables: Record, position: Record, king: int, directions: int) -> bool:
    """Return whether the piece nearest to the king on one of some lines is an enemy that captures along it.

    `directions` has a bit for each direction of attack to look at. The enemy may be too far away to attack.
    """
    while directions:
        lowest_bit = directions & -directions
        directions ^= lowest_bit
        direction = int64(math.log2(lowest_bit))
        outward = tables.opposite[direction]
        square = int64(tables.step[outward, king])
        while square >= 0 and not position.board[square]:
            square = int64(tables.step[outward, square])
        if square >= 0:
            code = position.board[square]
            if colour_of(code) != position.side and tables.capture_reach[code, direction]:
                return True
    return False


@bare_kernel
def _match_legal_moves(tables: Record, position: Record, word: Record, legal_moves: np.ndarray) -> int:
    """Return the one legal move that fits the word, or minus its fault. `legal_moves` is scratch space."""
    if word.castling_side:
        return _match_castling(tables, position, word.castling_side, legal_moves)
    names_origin = word.file >= 0 and word.rank >= 0
    found = -ILLEGAL
    castling_onto_rook = -ILLEGAL  # Some programs write castling as "e1h1". That reading is the last resort.
    for index in range(generator.generate(tables, position, legal_moves)):
        move = int64(legal_moves[index])
        origin = origin_of(move)
        target = target_of(move)
        is_castling = move & CASTLES != 0
        fits_but_for_target = (
            promotion_of(move) == word.promotion
            and (word.piece == 0 or word.piece == kind_of(position.board[origin]))
            and _origin_fits(tables, word, origin)
            and (names_origin or not is_castling)  # "e1g1" castles, but "Kg1" does not.
        )
        if not fits_but_for_target:
            continue
        if is_castling:
            castling_right = 2 * position.side + (1 if target < origin else 0)  # an index into "KQkq"
            if word.target == tables.castles[castling_right, ROOK_ORIGIN]:
                castling_onto_rook = move
        if target == word.target:
            found = move if found == -ILLEGAL else -AMBIGUOUS
    return castling_onto_rook if found == -ILLEGAL else found


@bare_kernel
def _match_castling(tables: Record, position: Record, castling_side: int, legal_moves: np.ndarray) -> int:
    """Return the legal castling towards the last file (1) or the first file (-1), or minus its fault."""
    found = -ILLEGAL
    if position.ply < tables.castling_from_ply:
        return found
    for index in range(generator._add_castling(tables, position, legal_moves, 0)):
        move = int64(legal_moves[index])
        is_kingside = target_of(move) >= origin_of(move)
        if is_kingside == (castling_side > 0):
            found = move if found == -ILLEGAL else -AMBIGUOUS
    return found
