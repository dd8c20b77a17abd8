"""The review of a rule set's start position: it runs every check, and puts the findings into sentences."""

import math
from typing import NamedTuple

from daydream.balance.start_checks import WinningLine, find_forced_win, find_losing_first_moves
from daydream.balance.start_pieces import TRIAL_GAMES, StartingPieces, UndefendedPiece
from daydream.game.engine.uci import Engine
from daydream.game.rules import Rules

_MAX_LINES_LISTED = 4
_MAX_PIECES_LISTED = 6


class StartReview(NamedTuple):
    """What the designer of a rule set should know about its start position."""

    forced_win: WinningLine | None
    warnings: list[str]
    notes: list[str]  # findings that are true of chess too, and so are no cause for alarm


def review_start(rules: Rules, engine: Engine) -> StartReview:
    """Look for a forced win, first moves that lose at once, undefended pieces and pieces that cannot move."""
    warnings = []
    notes = []

    forced_win = find_forced_win(rules, engine)
    if forced_win:
        warnings.append(forced_win.describe_as_forced())

    losses = find_losing_first_moves(rules, engine)
    if losses:
        warnings.append(_describe_losing_first_moves(losses))

    pieces = StartingPieces(rules, engine)
    undefended = sorted(pieces.find_undefended(), key=_moves_until_capture)
    exposed = [_describe_exposed(pieces, piece) for piece in undefended if piece.is_exposed]
    if exposed:
        warnings.append(f"Undefended at the start: {_list_briefly(exposed, _MAX_PIECES_LISTED)}.")
    sheltered = [rules.grid.name(piece.square) for piece in undefended if not piece.is_exposed]
    if sheltered:
        notes.append(f"Undefended, but out of early reach: {', '.join(sheltered)}.")

    stuck = [pieces.describe_piece(square) for square in pieces.find_stuck()]
    if stuck:
        listed = _list_briefly(stuck, _MAX_PIECES_LISTED)
        warnings.append(f"Cannot move, at the start or later in {TRIAL_GAMES} trial games: {listed}.")

    return StartReview(forced_win, warnings, notes)


def _describe_losing_first_moves(losses: list[WinningLine]) -> str:
    lines = []
    for loss in losses:
        moves = " ".join(loss.moves)
        lines.append(f"{moves} is mate" if loss.is_mate else moves)
    subject = "A first move loses" if len(losses) == 1 else f"{len(losses)} first moves lose"
    return f"{subject} at once: {_list_briefly(lines, _MAX_LINES_LISTED)}."


def _moves_until_capture(piece: UndefendedPiece) -> float:
    return len(piece.attack) if piece.attack else math.inf


def _describe_exposed(pieces: StartingPieces, piece: UndefendedPiece) -> str:
    """Name a piece and the threat to it, as in "Black's pawn on i7 (d2d3 threatens c1i7)"."""
    name = pieces.describe_piece(piece.square)
    match piece.attack:
        case [capture]:
            return f"{name} ({capture} takes it)"
        case [preparation, capture]:
            return f"{name} ({preparation} threatens {capture})"
    return name


def _list_briefly(items: list[str], max_listed: int) -> str:
    """Join the first few items, and say how many more there are."""
    listed = items[:max_listed]
    if len(items) > max_listed:
        listed.append(f"and {len(items) - max_listed} more")
    return "; ".join(listed)
