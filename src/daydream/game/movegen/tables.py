"""A rule set laid out for the compiled move generator.

Tables and positions are NumPy records: Numba passes a record as one pointer, where it would count
references to every array of a tuple on every call.

A piece's code is 2·kind + colour. Kinds number the rule set's letters from 1, so 0 is an empty square.
"""

import re
from typing import Any

import numpy as np

from daydream.game.movegen.moves import pack_move
from daydream.game.notation import FILE_LETTERS, MAX_FILES, MAX_RANKS, Move, read_placement
from daydream.game.pieces import NAMED
from daydream.game.rules import BLACK, WHITE, Rules
from daydream.game.variants.definitions import BUILT_IN, OWN_OPTIONS, PIECE_NAMES

Record = Any
SQUARES, CODES, DIRECTIONS, MAX_MOVES = MAX_FILES * MAX_RANKS, 54, 48, 2048
MOVES, CAPTURES = 1, 2

TABLES = np.dtype(
    [
        *(
            (name, "i4")
            for name in ("files", "squares", "kinds", "pawn", "king", "directions", "castling_from_ply")
        ),
        *((name, "?") for name in ("must_promote", "immobile_illegal", "self_capture", "pawn_resets_clock")),
        ("step", "i1", (DIRECTIONS, SQUARES)),  # the next square, or -1
        ("opposite", "u1", DIRECTIONS),
        ("stride_count", "u1", CODES),
        ("strides", "u1", (CODES, 2 * DIRECTIONS, 3)),  # direction, reach, mode
        ("overlaps", "u1", CODES),  # two strides may reach one square
        ("capture_reach", "u1", (CODES, DIRECTIONS)),
        ("army_reach", "u1", (2, DIRECTIONS)),
        ("may_enter", "u1", (CODES, SQUARES)),
        ("double_step", "u1", (2, SQUARES)),
        ("promotes", "u1", (2, SQUARES)),
        ("promotion_limit", "u1", CODES // 2),  # 0 for no promotion to this kind
        ("castles", "i1", (4, 4)),  # for KQkq: king's origin and target, rook's origin and target
        ("rights_kept", "u1", SQUARES),
    ],
    align=True,
)
POSITION = np.dtype(
    [
        ("board", "u1", SQUARES),
        ("side", "u1"),
        ("rights", "u1"),
        ("en_passant", "i1"),
        ("kings", "i1", 2),
        ("clock", "i2"),
        ("ply", "i4"),
    ],
    align=True,
)

_UNDERSTOOD = {
    *BUILT_IN["chess"],
    *NAMED,
    *OWN_OPTIONS,
    PIECE_NAMES,
    "maxFile",
    "maxRank",
    "pieceToCharTable",
    "variantTemplate",
}
# These end a game, and never make a move legal or illegal while it lasts.
_ENDING = re.compile(
    r"flag\w+|(white|black)Flag|connect\w+|collinearN|checkCounting|castlingWins|adjudicateFullBoard"
    r"|extinction(Value|Claim|PieceTypes|PieceCount|OpponentPieceCount)|checkmateValue|stalematePieceCount"
    r"|shatarMateRule|materialCounting|countingRule|chasingRule|nFoldValue\w*|(perpetualCheck|moveRepetition)Illegal"
)


def ending_options(rules: Rules) -> list[str]:
    """Those that end a game in a way that only the engine knows."""
    return [option for option in rules.options if _ENDING.fullmatch(option)]


def obstacle(rules: Rules) -> str | None:
    """Why the generator cannot list this rule set's moves, or None if it can."""
    if rules.definition["base"] not in BUILT_IN:
        return f'it builds on the engine\'s "{rules.definition["base"]}"'
    for option in rules.options:
        if option not in {*_UNDERSTOOD, *ending_options(rules)} and not re.fullmatch(
            r"(customPiece|mobilityRegion|pieceValue)\w+", option
        ):
            return f'it uses the option "{option}"'
    for piece in rules.pieces.values():
        if piece.strides is None:
            return f"{piece.name} is no plain leaper or rider"
    king, board = rules.letter("king"), read_placement(rules.start_fen)[1]
    if "*" in board:
        return "it has walls"
    if not king or board.count(king) != 1 or board.count(king.upper()) != 1:
        return "a side has no king, or several"
    return None


def kind_of(rules: Rules, letter: str) -> int:
    return list(rules.pieces).index(letter.lower()) + 1 if letter else 0


def symbols(rules: Rules) -> str:
    """The board character of each piece code."""
    return ".." + "".join(letter.upper() + letter for letter in rules.pieces) + "**" * rules.walls


def pack(rules: Rules, move: Move) -> int:
    return pack_move(move.origin, move.target, kind_of(rules, move.promotion))


def build_tables(rules: Rules) -> Record:
    tables: Record = np.zeros(1, TABLES)[0]
    grid, options = rules.grid, rules.options
    tables["files"], tables["squares"], tables["kinds"] = grid.files, grid.squares, len(rules.pieces)
    tables["pawn"], tables["king"] = (kind_of(rules, rules.letter(name)) for name in ("pawn", "king"))
    tables["castling_from_ply"] = 2 * int(options.get("daydream.castlingAfterMove", 0))
    tables["must_promote"] = rules.flag("mandatoryPawnPromotion")
    tables["immobile_illegal"] = rules.flag("immobilityIllegal")
    tables["self_capture"] = rules.flag("daydream.selfCapture")
    tables["pawn_resets_clock"] = rules.letter("pawn") in options["nMoveRuleTypes"]
    limits = dict(re.findall(r"([a-z]):(\d+)", options["promotionLimit"].lower()))
    for letter in rules.promotions:
        tables["promotion_limit"][kind_of(rules, letter)] = min(int(limits.get(letter, 0)) or 255, 255)
    for colour in (WHITE, BLACK):
        tables["promotes"][colour, list(rules.region("promotionRegion", colour))] = True
        tables["double_step"][colour, list(rules.region("doubleStepRegion", colour))] = rules.flag(
            "doubleStep"
        )
    _lay_out_strides(rules, tables)
    _lay_out_castling(rules, tables)
    return tables


def _lay_out_strides(rules: Rules, tables: Record) -> None:
    grid = rules.grid
    leaps = {(s.right, s.up) for piece in rules.pieces.values() for s in piece.strides or []}
    directions = sorted(leaps | {(-right, -up) for right, up in leaps})
    tables["directions"] = len(directions)
    rank, file = np.divmod(np.arange(grid.squares), grid.files)
    for index, (right, up) in enumerate(directions):
        x, y = file + right, rank + up
        inside = (x >= 0) & (x < grid.files) & (y >= 0) & (y < grid.ranks)
        tables["step"][index, : grid.squares] = np.where(inside, y * grid.files + x, -1)
        tables["opposite"][index] = directions.index((-right, -up))
    for kind, piece in enumerate(rules.pieces.values(), 1):
        reached = [(s.right * n, s.up * n) for s in piece.strides or [] for n in range(1, s.reach + 1)]
        tables["overlaps"][2 * kind : 2 * kind + 2] = len(set(reached)) < len(reached)
        for colour, sign in ((WHITE, 1), (BLACK, -1)):
            code = 2 * kind + colour
            tables["may_enter"][code, list(rules.region("mobilityRegion", colour, piece.option))] = True
            tables["stride_count"][code] = len(piece.strides or [])
            for slot, stride in enumerate(piece.strides or []):
                index = directions.index((sign * stride.right, sign * stride.up))
                mode = MOVES * stride.moves + CAPTURES * stride.captures
                tables["strides"][code, slot] = index, stride.reach, mode
                reach = max(tables["capture_reach"][code, index], stride.reach * stride.captures)
                tables["capture_reach"][code, index] = reach
                tables["army_reach"][colour, index] = max(tables["army_reach"][colour, index], reach)


def _lay_out_castling(rules: Rules, tables: Record) -> None:
    tables["castles"], tables["rights_kept"] = -1, 15
    if not rules.flag("castling"):
        return
    board, files = read_placement(rules.start_fen)[1], rules.grid.files
    for right, letter in enumerate("KQkq"):
        case = str.upper if letter.isupper() else str.lower
        king = board.find(case(rules.letter("king")))
        first, sign = king - king % files, -1 if right % 2 else 1
        wing = range(first, king) if right % 2 else range(first + files - 1, king, -1)
        rook = next((square for square in wing if board[square] == case(rules.letter("rook"))), None)
        if rook is not None:
            file = rules.options["castlingQueensideFile" if right % 2 else "castlingKingsideFile"]
            target = first + (int(file) - 1 if file.isdigit() else FILE_LETTERS.index(file))
            tables["castles"][right] = king, target, rook, target - sign
            tables["rights_kept"][[king, rook]] &= 15 ^ 1 << right


def build_position(rules: Rules, tables: Record, fen: str) -> np.ndarray:
    """An array of one position. A side may lack its king, as on a board that a model believes in."""
    board, codes = read_placement(fen)[1], symbols(rules)
    given = [field for field in fen.split()[1:] if "+" not in field][:5]  # less a count of checks
    side, rights, passed, clock, number = given + ["w", "-", "-", "0", "1"][len(given) :]
    array = np.zeros(1, POSITION)
    position: Record = array[0]
    position["board"][: len(board)] = [codes.index(symbol) for symbol in board]
    position["side"], position["clock"] = side == "b", int(clock)
    position["ply"] = 2 * (int(number) - 1) + (side == "b")
    position["kings"] = [board.find(codes[2 * tables["king"] + colour]) for colour in (WHITE, BLACK)]
    for right, letter in enumerate("KQkq"):
        king, _, rook, _ = tables["castles"][right]
        if letter in rights and king >= 0 and king == position["kings"][right // 2]:
            own_rook = codes[2 * kind_of(rules, rules.letter("rook")) + right // 2]
            position["rights"] |= (board[rook] == own_rook) << right
    named = re.match(r"([a-l])(\d+)", passed)
    square = rules.grid.square(named[1], named[2]) if named else None
    position["en_passant"] = -1 if square is None else square
    return array
