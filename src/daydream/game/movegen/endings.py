"""Decides whether a game has ended, in compiled code.

A kernel's `endings` is a record from `build_endings`.
"""

import numpy as np

from daydream.game.movegen.generator import in_check
from daydream.game.movegen.jit import bare_kernel, wide
from daydream.game.movegen.piece_codes import kind_of, kind_of_letter
from daydream.game.movegen.tables import CODES, SQUARES, Record
from daydream.game.rules import Rules
from daydream.util.seeds import stream

# The codes that `ending` returns, and their names in the results.
GOES_ON = 0
CHECKMATE = 1
STALEMATE = 2
INSUFFICIENT_MATERIAL = 3
REPETITION = 4
FIFTY_MOVES = 5
ENDING_NAMES = {
    CHECKMATE: "checkmate",
    STALEMATE: "stalemate",
    INSUFFICIENT_MATERIAL: "insufficient_material",
    REPETITION: "repetition",
    FIFTY_MOVES: "fifty_moves",
}

ENDINGS = np.dtype(
    [
        # The first three are random numbers for Zobrist hashing.
        ("piece_keys", "i8", (CODES, SQUARES)),
        ("state_keys", "i8", (2, 16)),  # by side and castling rights
        ("en_passant_keys", "i8", SQUARES + 1),
        ("clock_limit", "i4"),  # in plies; 0 for none
        ("repeats", "i4"),  # the occurrence of a position that draws; 0 for none
        ("stalemate", "i4"),  # 1, 0 or -1, for the side that cannot move
        ("knight", "i4"),  # the knight's kind, or 0 if there is none
        ("bishop", "i4"),
    ],
    align=True,
)


def build_endings(rules: Rules) -> Record:
    endings: Record = np.zeros(1, ENDINGS)[0]
    for name in ("piece_keys", "state_keys", "en_passant_keys"):
        endings[name] = stream(0, name).integers(1, 2**63, endings[name].shape)
    endings["clock_limit"] = 2 * int(rules.options["nMoveRule"])
    endings["repeats"] = int(rules.options["nFoldRule"])
    endings["stalemate"] = {"win": 1, "loss": -1}.get(rules.options["stalemateValue"], 0)
    for name in ("knight", "bishop"):
        endings[name] = kind_of_letter(rules, rules.letter(name))
    return endings


@bare_kernel
def position_key(tables: Record, endings: Record, position: Record) -> int:
    """Return a hash that is equal for positions that count as a repetition."""
    key = (
        endings.state_keys[position.side, position.rights] ^ endings.en_passant_keys[position.en_passant + 1]
    )
    for square in range(tables.squares):
        key ^= endings.piece_keys[position.board[square], square]
    return key


@bare_kernel
def nobody_can_win(tables: Record, endings: Record, position: Record) -> bool:
    """Tell whether the kings have nothing beside them but one knight, or bishops on one colour of square."""
    knights = 0
    has_dark_bishop = False
    has_light_bishop = False
    for square in range(tables.squares):
        kind = kind_of(position.board[square])
        if kind == 0 or kind == tables.king:
            continue
        # Where stalemate is decisive, any piece may be enough to force it.
        if endings.stalemate or (kind != endings.knight and kind != endings.bishop):
            return False
        if kind == endings.knight:
            knights += 1
        elif (square // tables.files + square % tables.files) % 2:
            has_light_bishop = True
        else:
            has_dark_bishop = True
    if knights == 0:
        return not (has_dark_bishop and has_light_bishop)
    return knights == 1 and not (has_dark_bishop or has_light_bishop)


@bare_kernel
def ending(
    tables: Record, endings: Record, position: Record, legal_moves: int, occurrences: int
) -> tuple[int, int]:
    """Decide whether the game has ended. `occurrences` counts the current position too.

    Return the ending's code, and 1, 0 or −1 for a win, a draw or a loss of the side to move.
    """
    if legal_moves == 0:
        if in_check(tables, position):
            return wide(CHECKMATE), wide(-1)
        return wide(STALEMATE), wide(endings.stalemate)
    code = wide(GOES_ON)
    if nobody_can_win(tables, endings, position):
        code = INSUFFICIENT_MATERIAL
    elif 0 < endings.repeats <= occurrences:
        code = REPETITION
    elif 0 < endings.clock_limit <= position.clock:
        code = FIFTY_MOVES
    return code, wide(0)
