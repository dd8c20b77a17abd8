"""How a game ends, compiled for the searches. `e` is a rule set's record from `build_endings`."""

import numpy as np

from daydream.game.movegen.generator import in_check
from daydream.game.movegen.jit import bare_kernel, wide
from daydream.game.movegen.tables import CODES, SQUARES, Record, kind_of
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
        ("piece_keys", "i8", (CODES, SQUARES)),
        ("state_keys", "i8", (2, 16)),  # by side and castling rights
        ("en_passant_keys", "i8", SQUARES + 1),
        ("clock_limit", "i4"),  # in plies; 0 for none
        ("repeats", "i4"),  # the occurrence of a position that draws; 0 for none
        ("stalemate", "i4"),  # 1, 0 or -1, for the side that cannot move
        ("knight", "i4"),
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
        endings[name] = kind_of(rules, rules.letter(name))
    return endings


@bare_kernel
def position_key(t: Record, e: Record, p: Record) -> int:
    """Equal for positions that count as a repetition."""
    key = e.state_keys[p.side, p.rights] ^ e.en_passant_keys[p.en_passant + 1]
    for square in range(t.squares):
        key ^= e.piece_keys[p.board[square], square]
    return key


@bare_kernel
def nobody_can_win(t: Record, e: Record, p: Record) -> bool:
    knights = shades = 0
    for square in range(t.squares):
        kind = p.board[square] >> 1
        if kind == 0 or kind == t.king:
            continue
        if e.stalemate or (kind != e.knight and kind != e.bishop):
            return False
        if kind == e.knight:
            knights += 1
        else:
            shades |= 1 << (square // t.files + square % t.files) % 2
    return shades != 3 if knights == 0 else knights == 1 and shades == 0


@bare_kernel
def ending(t: Record, e: Record, p: Record, legal_moves: int, occurrences: int) -> tuple[int, int]:
    """Decide whether the game has ended. `occurrences` counts the current position too.

    Return the ending's code, and 1, 0 or −1 for a win, a draw or a loss of the side to move.
    """
    if legal_moves == 0:
        if in_check(t, p):
            return wide(CHECKMATE), wide(-1)
        return wide(STALEMATE), wide(e.stalemate)
    code = wide(GOES_ON)
    if nobody_can_win(t, e, p):
        code = INSUFFICIENT_MATERIAL
    elif 0 < e.repeats <= occurrences:
        code = REPETITION
    elif 0 < e.clock_limit <= p.clock:
        code = FIFTY_MOVES
    return code, wide(0)
