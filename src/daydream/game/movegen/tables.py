"""Lays out a rule set and a position for the compiled move generator.

Both are NumPy records. Numba passes a record as one pointer, whereas it would count references to every array
of a tuple on every call. The comments in `TABLES` and `POSITION` say what each field holds.
"""

import re
from typing import Any

import numpy as np

from daydream.game.movegen.moves import pack_move
from daydream.game.movegen.piece_codes import code_of, kind_of_letter, symbols_by_code
from daydream.game.notation import FILE_LETTERS, MAX_FILES, MAX_RANKS, Move, read_placement
from daydream.game.pieces import MoveVector
from daydream.game.rules import BLACK, WHITE, Rules

Record = Any  # One element of a NumPy structured array. A kernel reads its fields as attributes.

# These are the most that any rule set can have.
SQUARES = MAX_FILES * MAX_RANKS
CODES = 54
DIRECTIONS = 48
MAX_MOVES = 2048

# A move vector is stored as three numbers, at these indices.
DIRECTION = 0
REACH = 1
MODE = 2
# Its mode has these two bits.
MOVES = 1
CAPTURES = 2

# A castling right is an index into this string, and a bit of a position's `rights`.
CASTLING_LETTERS = "KQkq"
_ALL_RIGHTS = 0b1111
# Each right has four squares in `castles`, at these indices.
KING_ORIGIN = 0
KING_TARGET = 1
ROOK_ORIGIN = 2
ROOK_TARGET = 3

NO_SQUARE = -1
_UNLIMITED = 255

TABLES = np.dtype(
    [
        ("files", "i4"),
        ("squares", "i4"),
        ("kinds", "i4"),  # How many kinds of piece there are.
        ("pawn", "i4"),  # The pawn's kind, or 0 if there is no pawn.
        ("king", "i4"),
        ("directions", "i4"),  # How many directions there are. A direction is one leap, such as (1, 2).
        ("castling_from_ply", "i4"),
        ("must_promote", "?"),
        ("immobile_illegal", "?"),  # A pawn may not stay a pawn on the last rank.
        ("self_capture", "?"),
        ("pawn_resets_clock", "?"),
        ("step", "i1", (DIRECTIONS, SQUARES)),  # The next square in a direction, or NO_SQUARE.
        ("opposite", "u1", DIRECTIONS),
        ("vector_count", "u1", CODES),
        ("vectors", "u1", (CODES, 2 * DIRECTIONS, 3)),  # Each piece's move vectors.
        ("overlaps", "u1", CODES),  # Whether two of a piece's vectors can reach the same square.
        ("capture_reach", "u1", (CODES, DIRECTIONS)),  # From how many steps away a piece captures.
        ("side_reach", "u1", (2, DIRECTIONS)),  # The longest `capture_reach` among a side's pieces.
        ("may_enter", "u1", (CODES, SQUARES)),
        ("double_step", "u1", (2, SQUARES)),  # The squares from which a side's pawns may step twice.
        ("promotes", "u1", (2, SQUARES)),  # The squares on which a side's pawns promote.
        ("promotion_limit", "u1", CODES // 2),  # A pawn may become a kind while its side has fewer of it.
        ("castles", "i1", (4, 4)),
        ("rights_kept", "u1", SQUARES),  # The castling rights that survive a move from or to a square.
    ],
    align=True,
)
POSITION = np.dtype(
    [
        ("board", "u1", SQUARES),  # A piece code for each square.
        ("side", "u1"),  # The colour to move.
        ("rights", "u1"),
        ("en_passant", "i1"),  # The square that a pawn has just passed, or NO_SQUARE.
        ("kings", "i1", 2),  # Each side's king's square, or NO_SQUARE.
        ("clock", "i2"),  # The plies since the last capture or pawn move.
        ("ply", "i4"),
    ],
    align=True,
)


def pack(rules: Rules, move: Move) -> int:
    """Return a move as the one integer that compiled code takes."""
    return pack_move(move.origin, move.target, kind_of_letter(rules, move.promotion))


def build_tables(rules: Rules) -> Record:
    """Return the rule set as a record of `TABLES`."""
    tables: Record = np.zeros(1, TABLES)[0]
    tables["files"] = rules.grid.files
    tables["squares"] = rules.grid.squares
    tables["kinds"] = len(rules.pieces)
    tables["pawn"] = kind_of_letter(rules, rules.letter("pawn"))
    tables["king"] = kind_of_letter(rules, rules.letter("king"))
    tables["self_capture"] = rules.flag("daydream.selfCapture")
    _lay_out_pawn_rules(rules, tables)
    directions = _lay_out_directions(rules, tables)
    _lay_out_vectors(rules, tables, directions)
    _lay_out_castling(rules, tables)
    return tables


def _lay_out_pawn_rules(rules: Rules, tables: Record) -> None:
    tables["must_promote"] = rules.flag("mandatoryPawnPromotion")
    tables["immobile_illegal"] = rules.flag("immobilityIllegal")
    tables["pawn_resets_clock"] = rules.letter("pawn") in rules.options["nMoveRuleTypes"]
    limits = dict(re.findall(r"([a-z]):(\d+)", rules.options["promotionLimit"].lower()))
    for letter in rules.promotions:
        limit = int(limits.get(letter, 0)) or _UNLIMITED
        tables["promotion_limit"][kind_of_letter(rules, letter)] = min(limit, _UNLIMITED)
    for colour in (WHITE, BLACK):
        tables["promotes"][colour, list(rules.region("promotionRegion", colour))] = True
        if rules.flag("doubleStep"):
            tables["double_step"][colour, list(rules.region("doubleStepRegion", colour))] = True


def _lay_out_directions(rules: Rules, tables: Record) -> list[tuple[int, int]]:
    """Number every leap that a piece of either colour makes. Return each as files right and ranks up."""
    grid = rules.grid
    leaps = {(vector.right, vector.up) for piece in rules.pieces.values() for vector in piece.vectors or []}
    directions = sorted(leaps | {(-right, -up) for right, up in leaps})
    tables["directions"] = len(directions)
    ranks, files = np.divmod(np.arange(grid.squares), grid.files)
    for direction, (right, up) in enumerate(directions):
        next_files = files + right
        next_ranks = ranks + up
        on_board = (
            (next_files >= 0) & (next_files < grid.files) & (next_ranks >= 0) & (next_ranks < grid.ranks)
        )
        next_squares = next_ranks * grid.files + next_files
        tables["step"][direction, : grid.squares] = np.where(on_board, next_squares, NO_SQUARE)
        tables["opposite"][direction] = directions.index((-right, -up))
    return directions


def _lay_out_vectors(rules: Rules, tables: Record, directions: list[tuple[int, int]]) -> None:
    for kind, piece in enumerate(rules.pieces.values(), 1):
        vectors = piece.vectors or []
        for colour, sign in ((WHITE, 1), (BLACK, -1)):
            code = code_of(kind, colour)
            tables["overlaps"][code] = _overlap(vectors)
            tables["may_enter"][code, list(rules.region("mobilityRegion", colour, piece.option))] = True
            tables["vector_count"][code] = len(vectors)
            for index, vector in enumerate(vectors):
                direction = directions.index((sign * vector.right, sign * vector.up))
                mode = (MOVES if vector.moves else 0) | (CAPTURES if vector.captures else 0)
                tables["vectors"][code, index] = (direction, vector.reach, mode)
                if vector.captures:
                    reach = max(tables["capture_reach"][code, direction], vector.reach)
                    tables["capture_reach"][code, direction] = reach
                    tables["side_reach"][colour, direction] = max(
                        tables["side_reach"][colour, direction], reach
                    )


def _overlap(vectors: list[MoveVector]) -> bool:
    offsets = [
        (vector.right * steps, vector.up * steps)
        for vector in vectors
        for steps in range(1, vector.reach + 1)
    ]
    return len(set(offsets)) < len(offsets)


def _lay_out_castling(rules: Rules, tables: Record) -> None:
    tables["castling_from_ply"] = 2 * int(rules.options.get("daydream.castlingAfterMove", 0))
    tables["castles"] = NO_SQUARE
    tables["rights_kept"] = _ALL_RIGHTS
    if not rules.flag("castling"):
        return
    for right, letter in enumerate(CASTLING_LETTERS):
        if squares := _castling_squares(rules, letter):
            tables["castles"][right] = squares
            tables["rights_kept"][[squares[KING_ORIGIN], squares[ROOK_ORIGIN]]] &= _ALL_RIGHTS ^ (1 << right)


def _castling_squares(rules: Rules, right_letter: str) -> tuple[int, int, int, int] | None:
    """Return the origin and target of the king, and then of the rook.

    Return None if there is no such rook.
    """
    board = rules.start_board
    files = rules.grid.files
    in_own_case = str.upper if right_letter.isupper() else str.lower
    king = board.find(in_own_case(rules.letter("king")))
    rank_start = king - king % files
    if right_letter in "Qq":
        from_the_edge = range(rank_start, king)
        target_file = rules.options["castlingQueensideFile"]
        rook_offset = 1
    else:
        from_the_edge = range(rank_start + files - 1, king, -1)
        target_file = rules.options["castlingKingsideFile"]
        rook_offset = -1
    rook = next(
        (square for square in from_the_edge if board[square] == in_own_case(rules.letter("rook"))), None
    )
    if rook is None:
        return None
    target = rank_start + (int(target_file) - 1 if target_file.isdigit() else FILE_LETTERS.index(target_file))
    return king, target, rook, target + rook_offset


def build_position(rules: Rules, tables: Record, fen: str) -> np.ndarray:
    """Return an array that holds one position.

    A side may lack its king, as on a board that a model believes in.
    """
    _, board = read_placement(fen)
    symbols = symbols_by_code(rules)
    given = [field for field in fen.split()[1:] if "+" not in field][:5]  # A field like "3+3" counts checks.
    side, rights, en_passant, clock, move_number = given + ["w", "-", "-", "0", "1"][len(given) :]

    array = np.zeros(1, POSITION)
    position: Record = array[0]
    position["board"][: len(board)] = [symbols.index(symbol) for symbol in board]
    position["side"] = BLACK if side == "b" else WHITE
    position["clock"] = int(clock)
    position["ply"] = 2 * (int(move_number) - 1) + int(position["side"])
    position["kings"] = [board.find(symbols[code_of(tables["king"], colour)]) for colour in (WHITE, BLACK)]

    # A right in the FEN counts only if its king and its rook are at home.
    for right, letter in enumerate(CASTLING_LETTERS):
        colour = WHITE if letter.isupper() else BLACK
        king, _, rook, _ = tables["castles"][right]
        if letter in rights and king >= 0 and king == position["kings"][colour]:
            own_rook = symbols[code_of(kind_of_letter(rules, rules.letter("rook")), colour)]
            if board[rook] == own_rook:
                position["rights"] |= 1 << right

    named = re.match(r"([a-l])(\d+)", en_passant)
    square = rules.grid.square(named[1], named[2]) if named else None
    position["en_passant"] = NO_SQUARE if square is None else square
    return array
