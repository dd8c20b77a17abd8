"""A FEN from a user or another program, checked against a rule set and made safe for the engine."""

import re
from typing import NamedTuple

from daydream.game.games import new_game
from daydream.game.notation import read_placement
from daydream.game.rules import Backend, Rules
from daydream.util.errors import DaydreamError

# After the side to move: castling, en passant, the checks that are left, the clock and the move's number.
_FIELDS = re.compile(
    r"(?: (?P<rights>-|[KQA-Lkqa-l]+)(?: (?P<passed>-|(?:[a-l]?\d{1,3})+)"
    r"(?P<counts>(?: \d\+\d)?(?: \d{1,4}){0,2}))?)?(?= |$)",
    re.ASCII,
)


class BadFen(DaydreamError):
    """The message is a clause that says what is wrong, for the caller to put in its own sentence."""


class SetUp(NamedTuple):
    fen: str | None  # None for the rule set's own start.
    # The pawn's double step that an en passant square tells of. `fen` is then the position before it.
    moves: list[str]
    unread: list[str]  # The words after the FEN's last field.


def read_fen(rules: Rules, fields: list[str]) -> SetUp:
    if len(fields) < 2 or fields[1] not in ("w", "b"):
        raise BadFen("it needs a placement, and w or b to move")
    placement, side, *rest = fields
    if fault := _fault(rules, placement, side):
        raise BadFen(fault)
    found = _FIELDS.match(" ".join(["", *rest]))
    assert found

    rights = _rights(rules, placement, found["rights"] or "-")
    passed = found["passed"] or "-"
    counts = found["counts"] or " 0 1"
    moves = []
    if before := _before_double_step(rules, placement, side, passed):
        placement, side, step = before
        moves.append(step)
        if side == "b" and len(counts.split()) > 1:  # The move's number rose with that step.
            counts = re.sub(r"\d+$", lambda number: str(max(1, int(number[0]) - 1)), counts)
    # The engine checks this field for itself, and has other uses for it.
    if before or rules.backend is not Backend.ENGINE:
        passed = "-"
    fen = f"{placement} {side} {rights} {passed}{counts}"
    # The clocks do not make a start position another one.
    is_start = fen.split()[:3] == new_game(rules).fen.split()[:3]
    return SetUp(None if is_start else fen, moves, rest[len(found[0].split()) :])


def _fault(rules: Rules, placement: str, side: str) -> str | None:
    try:
        grid, board = read_placement(placement)
    except ValueError as error:
        return str(error)
    if grid != rules.grid:
        return f"its board is {grid.files}x{grid.ranks}"
    if strangers := set(board.lower()) - {*rules.pieces, ".", *"*" * rules.walls}:
        return f'there is no piece "{min(strangers)}"'
    king = rules.letter("king")
    # Under other rule sets, such as antichess, a king may be a piece like any other.
    if rules.backend is not Backend.ENGINE and not board.count(king) == board.count(king.upper()) == 1:
        return "a king is missing, or there is one too many"
    if new_game(rules, fen=f"{placement} {_other(side)} - - 0 1").in_check:
        return "the side that has just moved is in check"
    return None


def _rights(rules: Rules, placement: str, rights: str) -> str:
    """Editors leave rights in a FEN whose king or rook has gone, and those can crash the engine."""
    home = read_placement(rules.start_fen)[1]
    board = read_placement(placement)[1]
    files = rules.grid.files
    kept = ""
    for right in new_game(rules).fen.split()[2].strip("-"):
        case = str.upper if right.isupper() else str.lower
        king = home.find(case(rules.letter("king") or "k"))
        first = king - king % files
        wing = range(first + files - 1, king, -1) if right in "Kk" else range(first, king)
        rook = next((square for square in wing if home[square] == case(rules.letter("rook") or "r")), king)
        # Some clients name a right by its rook's file.
        named = right in rights or case(rules.grid.name(rook)[0]) in set(rights) - set("KQkq")
        if named and all(board[square] == home[square] for square in (king, rook)):
            kept += right
    return kept or "-"


def _before_double_step(rules: Rules, placement: str, side: str, passed: str) -> tuple[str, str, str] | None:
    """The placement and the side before the move that an en passant square tells of, and that move.

    A dreamer knows of such a capture only by reading the move. None if no such move can have been made.
    """
    grid = rules.grid
    square = grid.named(passed)
    if square is None or not grid.files <= square < grid.squares - grid.files:
        return None
    forward = -grid.files if side == "w" else grid.files
    origin = square - forward
    target = square + forward
    board = list(read_placement(placement)[1])
    if board[origin] != "." or board[target].lower() != rules.letter("pawn"):
        return None
    board[origin] = board[target]
    board[target] = "."
    before = grid.placement("".join(board))
    move = grid.name(origin) + grid.name(target)
    is_legal = move in new_game(rules, fen=f"{before} {_other(side)} - - 0 1").legal
    return (before, _other(side), move) if is_legal else None


def _other(side: str) -> str:
    return "b" if side == "w" else "w"
