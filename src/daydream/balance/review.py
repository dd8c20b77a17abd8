"""What a designer should know of a rule set's start position, in words."""

from typing import NamedTuple

from daydream.balance.start_checks import Win, forced_win, losing_first_moves, losses_in_words
from daydream.balance.start_pieces import TRIAL_GAMES, Army, Loose
from daydream.game.engine.uci import Engine
from daydream.game.rules import Rules

_SHOWN = 6


class Review(NamedTuple):
    forced: Win | None
    warnings: list[str]
    notes: list[str]  # what is true of chess too, and so is no cause for alarm


def review_start(rules: Rules, engine: Engine) -> Review:
    warnings = []
    notes = []
    if forced := forced_win(rules, engine):
        warnings.append(forced.forced_in_words)
    if losses := losing_first_moves(rules, engine):
        warnings.append(losses_in_words(losses))
    army = Army(rules, engine)
    loose = sorted(army.undefended(), key=lambda piece: len(piece.attack) or 3)
    if exposed := [army.name(piece.square) + _threat(piece) for piece in loose if piece.exposed]:
        warnings.append(f"Undefended at the start: {_listed(exposed)}.")
    if sheltered := [rules.grid.name(piece.square) for piece in loose if not piece.exposed]:
        notes.append(f"Undefended, but out of early reach: {', '.join(sheltered)}.")
    if stuck := [army.name(square) for square in army.stuck()]:
        warnings.append(f"Cannot move, at the start or later in {TRIAL_GAMES} trial games: {_listed(stuck)}.")
    return Review(forced, warnings, notes)


def _threat(piece: Loose) -> str:
    if not piece.attack:
        return ""
    *first, capture = piece.attack
    return f" ({first[0]} threatens {capture})" if first else f" ({capture} takes it)"


def _listed(items: list[str]) -> str:
    more = [f"and {len(items) - _SHOWN} more"] if len(items) > _SHOWN else []
    return "; ".join(items[:_SHOWN] + more)
