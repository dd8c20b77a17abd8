"""Reading a FEN from a user or another program.

It is checked against a rule set and made safe for the engine.
"""

import re
from typing import NamedTuple

from daydream.game.games import Game, new_game
from daydream.game.notation import read_placement
from daydream.game.rules import Backend, Rules
from daydream.util.errors import DaydreamError

# The fields after the side to move, each with a space before it. A FEN may end after any of them.
_LATER_FIELDS = re.compile(
    r"""
    (?:
        [ ](?P<castling>-|[KQA-Lkqa-l]+)
        (?:
            [ ](?P<en_passant>-|(?:[a-l]?\d{1,3})+)
            (?P<counters>
                (?:[ ]\d\+\d)?          # the checks that remain, as in three-check
                (?:[ ]\d{1,4}){0,2}     # the halfmove clock and the move number
            )
        )?
    )?
    (?=[ ]|$)
    """,
    re.ASCII | re.VERBOSE,
)


class BadFen(DaydreamError):
    """A FEN cannot be used. The message is a clause that says why, for the caller to put in a sentence."""


class SetUpPosition(NamedTuple):
    """A position that was given as a FEN. A game reaches it by starting at `fen` and playing `moves`."""

    fen: str | None  # None for the rule set's own start position
    moves: list[str]  # the double step that an en passant square implies, or else nothing
    unread: list[str]  # the words that followed the FEN's last field


class _DoubleStep(NamedTuple):
    """A pawn's double step, and the position in which it was made."""

    placement: str
    side: str
    move: str


def read_fen(rules: Rules, fields: list[str]) -> SetUpPosition:
    """Read a FEN that has been split into words. BadFen is raised if the rule set has no such position.

    A dreamer learns that it may capture en passant only by reading the double step. So a FEN with an en
    passant square is returned as the position before that step, followed by the step.
    """
    if len(fields) < 2 or fields[1] not in ("w", "b"):
        raise BadFen("it needs a placement, and w or b to move")
    placement, side, *rest = fields
    _check_position(rules, placement, side)
    later = _LATER_FIELDS.match(" ".join(["", *rest]))
    assert later
    unread = rest[len(later[0].split()) :]

    castling = _usable_castling_rights(rules, placement, later["castling"] or "-")
    en_passant = later["en_passant"] or "-"
    counters = later["counters"] or " 0 1"
    moves = []
    double_step = _implied_double_step(rules, placement, side, en_passant)
    if double_step:
        placement = double_step.placement
        side = double_step.side
        moves.append(double_step.move)
        if side == "b" and len(counters.split()) > 1:  # The move number rose with Black's step.
            counters = re.sub(r"\d+$", lambda number: str(max(1, int(number[0]) - 1)), counters)
    # The engine checks this field for itself, and some of its variants keep other things there.
    if double_step or rules.backend is not Backend.ENGINE:
        en_passant = "-"

    fen = f"{placement} {side} {castling} {en_passant}{counters}"
    # A position that differs from the start position only in its counters is taken for the start position.
    is_start = fen.split()[:3] == new_game(rules).fen.split()[:3]
    return SetUpPosition(None if is_start else fen, moves, unread)


def _check_position(rules: Rules, placement: str, side: str) -> None:
    try:
        grid, board = read_placement(placement)
    except ValueError as error:
        raise BadFen(str(error)) from None
    if grid != rules.grid:
        raise BadFen(f"its board is {grid.files}x{grid.ranks}")
    known_symbols = {*rules.pieces, "."}
    if rules.walls:
        known_symbols.add("*")
    if unknown := set(board.lower()) - known_symbols:
        raise BadFen(f'there is no piece "{min(unknown)}"')
    king = rules.letter("king")
    has_one_king_each = board.count(king) == board.count(king.upper()) == 1
    # In a rule set that the engine plays, such as antichess, a king may be a piece like any other.
    if rules.backend is not Backend.ENGINE and not has_one_king_each:
        raise BadFen("a king is missing, or there is one too many")
    if _game_at(rules, placement, _other_side(side)).in_check:
        raise BadFen("the side that has just moved is in check")


def _usable_castling_rights(rules: Rules, placement: str, claimed: str) -> str:
    """Return the claimed castling rights whose king and rook stand where they started, or "-" for none.

    Board editors leave rights in a FEN after the king or the rook has gone, and those can crash the engine.
    """
    board = read_placement(placement)[1]
    # Some programs name a right by its rook's file.
    claimed_files = set(claimed) - set("KQkq")
    rights_at_start = new_game(rules).fen.split()[2].strip("-")
    usable = ""
    for right in rights_at_start:
        king, rook = _castling_home_squares(rules, right)
        rook_file = _in_case_of(right, rules.grid.name(rook)[0])
        is_claimed = right in claimed or rook_file in claimed_files
        if is_claimed and all(board[square] == rules.start_board[square] for square in (king, rook)):
            usable += right
    return usable or "-"


def _castling_home_squares(rules: Rules, right: str) -> tuple[int, int]:
    """Return where the king and the rook of a right such as "K" start.

    The rook is the outermost one on that side of the king. If there is none, the king's square stands in.
    """
    board = rules.start_board
    files = rules.grid.files
    king = board.find(_in_case_of(right, rules.letter("king") or "k"))
    rank_start = king - king % files
    outside_in = range(rank_start + files - 1, king, -1) if right in "Kk" else range(rank_start, king)
    own_rook = _in_case_of(right, rules.letter("rook") or "r")
    return king, next((square for square in outside_in if board[square] == own_rook), king)


def _in_case_of(right: str, letter: str) -> str:
    """Return the letter as a capital if the castling right is White's, and in lower case if it is Black's."""
    return letter.upper() if right.isupper() else letter.lower()


def _implied_double_step(rules: Rules, placement: str, side: str, en_passant: str) -> _DoubleStep | None:
    """Return the double step that passed the en passant square, or None if none can have been made."""
    grid = rules.grid
    passed = grid.named(en_passant)
    if passed is None or not grid.files <= passed < grid.squares - grid.files:
        return None
    mover = _other_side(side)
    forward = grid.files if mover == "w" else -grid.files
    origin = passed - forward
    target = passed + forward
    board = list(read_placement(placement)[1])
    if board[origin] != "." or board[target].lower() != rules.letter("pawn"):
        return None
    board[origin] = board[target]
    board[target] = "."
    placement_before = grid.placement("".join(board))
    move = grid.name(origin) + grid.name(target)
    if move not in _game_at(rules, placement_before, mover).legal:
        return None
    return _DoubleStep(placement_before, mover, move)


def _game_at(rules: Rules, placement: str, side: str) -> Game:
    return new_game(rules, fen=f"{placement} {side} - - 0 1")


def _other_side(side: str) -> str:
    return "b" if side == "w" else "w"
