"""What a model wrote, read as a move."""

import re
from typing import NamedTuple

from daydream.game import san
from daydream.game.games import Game

# A dot must follow, or "1-0" and "0-0" would lose their first digit.
MOVE_NUMBER = r"\d+\s*(?:\.+|…)\s*"


class Written(NamedTuple):
    text: str
    in_san: bool  # else it must be UCI, in which "g6" is half a move and not a pawn's

    @property
    def word(self) -> str:
        return re.sub(f"^{MOVE_NUMBER}", "", self.text.strip())


def meanings(game: Game, written: Written) -> list[str]:
    """The legal moves that it may mean. A wrong sign of check or capture makes no difference."""
    word = written.word
    if word in game.legal:
        return [word]
    if not written.in_san or not (pattern := san.parse(game.rules, word)):
        return []
    fitting = san.fitting(game, pattern)
    if pattern.piece and not pattern.wing:  # "Ke1g1" is a king's step
        parsed = ((text, game.rules.grid.parse(text)) for text in fitting)
        return [text for text, move in parsed if move and not san.wing_of(game, move)]
    return fitting


def legal_move(game: Game, written: Written) -> str | None:
    found = meanings(game, written)
    return found[0] if len(found) == 1 else None
