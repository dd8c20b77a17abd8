"""Reads the moves of one game from the text in which a person or a program wrote them."""

import re
from typing import NamedTuple

from daydream.game import san
from daydream.game.games import Game
from daydream.util.text import printable

# A move number: "12.", "12... ", "12…". It needs a dot, or "1-0" and "0-0" would lose their first digit.
MOVE_NUMBER = r"\d+\s*(?:\.+|…)\s*"
_MAX_QUOTED_CHARS = 20

# A PGN tag that gives the starting position: [FEN "4k3/8/8/8/8/8/8/4K3 w - - 0 1"]
_FEN_TAG = re.compile(r'\[\s*FEN\s+"([^"]*)"\s*]', re.I)
_TAG = r'\[\s*\w+\s+"(?:[^"\\]|\\.)*"\s*]'  # [Event "Club night"]
_COMMENT = r"\{[^}]*}"  # {best by test}
# A semicolon also begins a comment, which runs to the end of its line. The other two may hold a semicolon.
# One before "1." is Chess-GPT's, and begins the game.
_TAG_OR_COMMENT = re.compile(rf"{_TAG}|{_COMMENT}|(?<=\s);(?!\s*1\.).*")
# All that may stand among a game's moves and is not a move, except a variation.
_NOT_A_MOVE = re.compile(
    rf"{_TAG}|{_COMMENT}"
    rf"|(?<![\w=/-]){MOVE_NUMBER}|\.\.\."  # A move number, or its dots alone: 12. or ...
    r"|\$\d+"  # An annotation glyph: $14
    r"|(?:1-0|0-1|1/2-1/2|½-½|\*)\s*$"  # The result at the end: 1-0
    r"""|[;,\[\]'"\ufeff]"""  # Chess-GPT's ";", and the punctuation of a list saved as text: ['e4', 'e5']
)


class Movetext(NamedTuple):
    """What a game's text says."""

    words: list[str]  # The main line's moves, as they were written. Remarks such as "!?" may be among them.
    fen: str  # The FEN in a [FEN] tag, or "".


def read_movetext(text: str) -> Movetext:
    """Take the tags, comments, variations, move numbers and result out of a game's text."""
    fen_tag = _FEN_TAG.search(text)
    if re.search(MOVE_NUMBER, text):  # In a bare list of moves, a semicolon only separates them.
        text = _TAG_OR_COMMENT.sub(" ", text)
    main_line = _without_variations(_NOT_A_MOVE.sub(" ", text))
    return Movetext(main_line.split(), fen_tag[1].strip() if fen_tag else "")


def _without_variations(text: str) -> str:
    """Take out whatever is in parentheses. Text whose parentheses do not pair up is returned as it is."""
    depth = 0
    kept = []
    for part in re.split(r"([()])", text):
        if depth == 0 and part != "(":
            kept.append(part)
        depth += {"(": 1, ")": -1}.get(part, 0)
        if depth < 0:
            return text
    main_line = " ".join(kept)
    # Parentheses around all the moves are those of a tuple that was saved as text.
    return main_line if depth == 0 and main_line.strip() else text.strip().strip("()")


def legal_meanings_of(game: Game, word: str) -> list[str] | None:
    """Return the legal moves in UCI that a word may mean, or None if it is no move on this board."""
    pattern = san.parse(game.rules, word)
    if pattern is None:
        return None
    return san.matching_moves(game, pattern) or san.castlings_written_otherwise(game, pattern)


def push_written_move(game: Game, word: str) -> str | None:
    """Make the one legal move that a word means. If there is no such move, return what is wrong instead."""
    meanings = legal_meanings_of(game, word)
    if meanings is None:
        return "is no move"
    if not meanings:
        return "is illegal"
    if len(meanings) > 1:
        return "is ambiguous"
    game.push(meanings[0])
    return None


def quote_word(word: str) -> str:
    return f'"{printable(word[:_MAX_QUOTED_CHARS])}"'
