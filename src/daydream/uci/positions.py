"""What follows UCI's "position", read and checked against a rule set."""

import re
from itertools import takewhile
from typing import NamedTuple

from daydream.game.fen import BadFen, read_fen
from daydream.game.rules import Rules
from daydream.util.errors import DaydreamError
from daydream.util.limits import require_few_plies

_MOVE = re.compile(r"[a-z]\d+[a-z]\d+[a-z]?|0000", re.IGNORECASE)


class Position(NamedTuple):
    fen: str | None  # None for the rule set's own start
    moves: list[str]
    skipped: list[str]  # the words that meant nothing


def read_position(rules: Rules, words: list[str]) -> Position:
    head = list(takewhile("moves".__ne__, words))
    tail = words[len(head) + 1 :]
    moves = [word.lower() for word in tail if _MOVE.fullmatch(word)]
    require_few_plies(len(moves))
    skipped = [word for word in tail if not _MOVE.fullmatch(word)]
    if "startpos" in head:
        head.remove("startpos")
        return Position(None, moves, head + skipped)

    at = head.index("fen") if "fen" in head else len(head)
    try:
        set_up = read_fen(rules, head[at + 1 :])
    except BadFen as fault:
        raise _refusal(rules, head, str(fault)) from None
    return Position(set_up.fen, set_up.moves + moves, head[:at] + set_up.unread + skipped)


def _refusal(rules: Rules, words: list[str], fault: str) -> DaydreamError:
    return DaydreamError(
        f'"{" ".join(words)}" is not a position of {rules.name}: {fault}. '
        'Send "position startpos" or "position fen FEN", then any moves.'
    )
