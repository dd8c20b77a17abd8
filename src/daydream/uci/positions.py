"""Reads the words that follow UCI's command "position", and checks them against a rule set."""

import re
from itertools import takewhile
from typing import NamedTuple

from daydream.game.fen import BadFen, read_fen
from daydream.game.rules import Rules
from daydream.util.errors import DaydreamError
from daydream.util.limits import require_few_plies

_MOVE = re.compile(r"[a-z]\d+[a-z]\d+[a-z]?|0000", re.IGNORECASE)


class UciPosition(NamedTuple):
    """A position as the client gave it."""

    fen: str | None  # None for the rule set's own start
    moves: list[str]
    skipped: list[str]  # the words that meant nothing


def read_position(rules: Rules, words: list[str]) -> UciPosition:
    before_moves = list(takewhile("moves".__ne__, words))
    after_moves = words[len(before_moves) + 1 :]
    moves = [word.lower() for word in after_moves if _MOVE.fullmatch(word)]
    require_few_plies(len(moves))
    skipped = [word for word in after_moves if not _MOVE.fullmatch(word)]
    if "startpos" in before_moves:
        before_moves.remove("startpos")
        return UciPosition(None, moves, before_moves + skipped)

    fen_index = before_moves.index("fen") if "fen" in before_moves else len(before_moves)
    try:
        set_up = read_fen(rules, before_moves[fen_index + 1 :])
    except BadFen as fault:
        raise _refusal(rules, before_moves, str(fault)) from None
    return UciPosition(set_up.fen, set_up.moves + moves, before_moves[:fen_index] + set_up.unread + skipped)


def _refusal(rules: Rules, words: list[str], fault: str) -> DaydreamError:
    return DaydreamError(
        f'"{" ".join(words)}" is not a position of {rules.name}: {fault}. '
        'Send "position startpos" or "position fen FEN", then any moves.'
    )
