"""The one reader of moves that models and people write.

A *candidate* is a move that a text puts forward, legal or not. An answer with exactly one is judged by the
rules. An answer with none, or with several, is no rule error.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from daydream.game import san
from daydream.game.games import Game
from daydream.near_misses.replies import answer_part

# A dot must follow, or "1-0" and "0-0" would lose their first digit.
MOVE_NUMBER = r"\d+\s*(?:\.+|…)\s*"
LONGEST = 200  # The characters of an answer that a result keeps.

_SQUARE = r"[a-l]\d{1,2}"
MOVE_SHAPE = (
    rf"(?:[A-Z♔-♟]\ufe0e?)?[a-l]?\d{{0,2}}[-–x×:]?{_SQUARE}(?:[=/]?(?!e\.?p)[A-Za-z](?!\d))?"
    r"|[A-L]\d{1,2}-?[A-L]\d{1,2}[A-Za-z]?|[O0o](?:[-–][O0o]){1,2}|OOO?"
)
_MOVE_IN_TEXT = re.compile(rf"(?<![\w–-])(?:{MOVE_SHAPE})(?:e\.?p\b)?(?![\w–]|-\w)[+#]?")
_BEFORE_A_MOVE = re.compile(rf"""(?:[\s"'“”‘’(\[{{<>;]|{MOVE_NUMBER}|\.+|…|[-•] )*""")
_AFTER_A_MOVE = " \t\r\n\"'“”‘’)]}>.,;:"
_SPACED_MOVE = re.compile(
    rf"(?<!\w)(?:(?:from )?({_SQUARE}) ?(?: to |-+>|→|[-–x]) ?({_SQUARE})"
    r"|([O0])(?: ?- ?[O0]){1,2})(?![\w-])"
)
_NAMED_PIECE = re.compile(
    r"\b(?P<article>(?:[Mm]y|[Tt]he) )?(?P<name>[A-Za-z]{4,12}) "
    rf"(?:(?P<verb>to|takes|captures|x)(?: on)? )?(?P<squares>{_SQUARE}(?:-{_SQUARE})?)\b"
)
_RESIGNS = re.compile(r"\b(resign|concede|forfeit|surrender|gives? up)", re.I)
# A model that is cut off after a few tokens leaves a part of the result.
_RESULT = re.compile(
    r"(?:1-0|0-1|1/2-1/2|½-½|0\.5-0\.5)(?![\w-]).*|[01½]-?|1/(?:2(?:-(?:1/?)?)?)?|-[01]|\*", re.S
)

# What stands next to these words is talked about, and not put forward: "after e4", "the d5 square".
_MENTION_BEFORE = re.compile(
    r"(?:\b(?:pawn|knight|bishop|rook|queen|king|on|at|from|to|the|your|my|his|her|their|after|if"
    r"|not|never|than|against|played|instead of)|['’]s|n['’]t play|(?:not|never) play)\s+(?:\d+\.+\s*)?$",
    re.I,
)
_BETWEEN_MOVES = re.compile(rf" (?:{MOVE_NUMBER})?")
_MENTION_AFTER = re.compile(r" (?:square|pawn|knight|bishop|rook|queen|king|diagonal)", re.I)
# Once a move has been put forward, these words begin a remark on it: "Nf3, attacking e5 and preparing O-O".
_REMARK = re.compile(
    r"\b(?:(?:attack|threaten|prepar|controll?|defend|protect|support|target|prevent|stop|eye|intend|plann?|aim"
    r"|cover|hitt?|fork|pinn?|guard|pressur)(?:e|s|es|ing)?|followed by|then|idea|because|since)\b",
    re.I,
)
_ALTERNATIVE = re.compile(
    r"\b(?:or|but|maybe|perhaps|actually|instead|rather|alternatively|also|wait|play|choose)\b|[.!?\n]", re.I
)


class Written(NamedTuple):
    text: str
    in_san: bool  # If not, it must be UCI, in which "g6" is half a move and not a pawn's.


class Reading(NamedTuple):
    """What an answer comes to."""

    text: str  # The one candidate if there is one, and otherwise the answer without its wrappers.
    non_move: str | None = None  # Why there is not exactly one: one of the gate's NON_MOVES.


def read_answer(game: Game, written: Written) -> Reading:
    """Find the move that an answer puts forward in the current position of `game`."""
    if written.text in game.legal or _MOVE_IN_TEXT.fullmatch(written.text):
        return Reading(written.text)
    text = answer_part(written.text)
    if _RESULT.fullmatch(re.sub(r"\s*[-–—−]\s*", "-", " ".join(text.split()))):
        return Reading(text, "result")
    # Chess-GPT ends a game by starting the next one, with ";1.".
    if re.match(r";\s*(?:1\.(?!\.)|$)", text) and not _is_first_move(game):
        return Reading(text, "no_move")
    text = re.sub(r"(?<=\S);1\..*", "", text, flags=re.S)
    if word := _lone_move(game, text, written.in_san):
        return Reading(word)
    on_last_line = _move_on_last_line(game, text)
    if not on_last_line and _RESIGNS.search(text) and not _MOVE_IN_TEXT.match(_trimmed(text)):
        return Reading(text, "resignation")
    candidates = on_last_line or _distinct(game, _candidates(game, text))
    if len(candidates) == 1:
        return Reading(candidates[0])
    if candidates:
        return Reading(text if len(text) <= LONGEST else " or ".join(candidates), "several_moves")
    return Reading(text, "prose" if re.search(r"[^\W\d_]{3}|^[AI]\b", text) else "no_move")


def meanings(game: Game, word: str, in_san: bool) -> list[str]:
    """The legal moves that one candidate may mean. A wrong sign of check or capture makes no difference."""
    word = word if in_san else as_uci(word)
    if word in game.legal:
        return [word]
    if not in_san or not (pattern := san.parse(game.rules, word)):
        return []
    fitting = san.matching_moves(game, pattern)
    if pattern.piece and not pattern.wing:  # "Ke1g1" is a king's step
        parsed = ((text, game.rules.grid.parse(text)) for text in fitting)
        return [text for text, move in parsed if move and not san.castling_side(game, move)]
    return fitting


def legal_move(game: Game, written: Written) -> str | None:
    """The one legal move that an answer means, in UCI."""
    reading = read_answer(game, written)
    found = [] if reading.non_move else meanings(game, reading.text, written.in_san)
    return found[0] if len(found) == 1 else None


def shortened(game: Game, written: Written) -> Written:
    """An answer without its wrappers, short enough to keep and to show. It reads as the whole answer does."""
    reading = read_answer(game, written)
    short = written._replace(text=reading.text[:LONGEST])
    if reading.non_move and read_answer(game, short).non_move != reading.non_move:
        # The cut has taken off what made it no move.
        return written._replace(text="resigns" if reading.non_move == "resignation" else "(a long reply)")
    return short


def as_uci(word: str) -> str:
    """Plain UCI for spellings such as "E2-E4" and "e7xd8=Q+". Any other word is returned as it is."""
    match = re.fullmatch(rf"({_SQUARE})[-–x]?({_SQUARE})=?([a-z]?)[+#!?]*", word.lower())
    return "".join(match.groups()) if match else word


def _is_first_move(game: Game) -> bool:
    return game.white_to_move and game.fen.split()[-1] == "1"


def _trimmed(text: str) -> str:
    """Without a move number, quotes, brackets and a full stop."""
    before = _BEFORE_A_MOVE.match(text)
    return text[before.end() if before else 0 :].rstrip(_AFTER_A_MOVE)


def _lone_move(game: Game, text: str, in_san: bool) -> str | None:
    """The text as one word, if it is a try at a move and nothing else. It may have spaces, as "e2 e4" has."""
    words = _trimmed(text).split()
    if not words or len(words) > 5 or "\n" in _trimmed(text):
        return None
    joined = "".join(words)
    if len(words) == 1:
        # A misspelt move, such as "Nf9" or "d7d6e5", is still a try at one.
        is_try = re.fullmatch(r"[\w♔-♟=+#!?-]{2,12}", joined) and re.search(r"[A-Za-z]\d", joined)
        if is_try or san.parse(game.rules, joined):
            return joined
    if not any(san.parse(game.rules, spelling) for spelling in (joined, joined.lower(), joined.capitalize())):
        return None
    if in_san and sum(bool(san.parse(game.rules, word)) for word in words) > 1:
        # "e4 e5" is two moves of pawns, unless the mover has a piece on the first square.
        origin = game.rules.grid.named(words[0][-2:] if words[0][0].isupper() else words[0])
        piece = "." if origin is None else game.board[origin]
        if not piece.isalpha() or piece.isupper() != game.white_to_move:
            return None
    return joined


def _move_on_last_line(game: Game, text: str) -> list[str]:
    """A reply may reason at length and end with its move, on a line of its own."""
    lines = [line for line in map(_trimmed, text.splitlines()) if line]
    moves = [line for line in lines if _MOVE_IN_TEXT.fullmatch(line.rstrip("!?"))]
    is_alternative = len(lines) > 1 and re.search(r"\b(?:or|and)$", lines[-2])
    return _distinct(game, iter(moves)) if moves and moves[-1] == lines[-1] and not is_alternative else []


def _candidates(game: Game, text: str) -> Iterator[str]:
    text = _with_moves_as_words(game, text)
    last_end = None  # This is where the latest candidate ends.
    mention_end = None
    for match in _MOVE_IN_TEXT.finditer(text):
        start, end = match.span()
        # In "after 1. e4 e5", the second move belongs to the same mention as the first.
        goes_on = mention_end is not None and _BETWEEN_MOVES.fullmatch(text, mention_end, start)
        if goes_on or _MENTION_BEFORE.search(text, max(0, start - 30), start):
            mention_end = end
            continue
        if _MENTION_AFTER.match(text, end):
            continue
        if last_end is not None:
            clause = _ALTERNATIVE.split(text[max(last_end, start - 200) : start].replace("...", " "))[-1]
            if _REMARK.search(clause):
                continue
        last_end = end
        yield match[0]


def _with_moves_as_words(game: Game, text: str) -> str:
    """Spell "knight to f3" as "Nf3", "e2 to e4" as "e2-e4", and "O - O" as "O-O"."""
    letters = {piece.name: letter.upper() for letter, piece in game.rules.pieces.items()} | {"pawn": ""}

    def closed_up(match: re.Match[str]) -> str:
        return match[0].replace(" ", "") if match[3] else f"{match[1]}-{match[2]}"

    def with_letter(match: re.Match[str]) -> str:
        letter = letters.get(match["name"].lower())
        # "The knight f3" is a piece, and "the knight to f3" is a move.
        if letter is None or (match["article"] and not match["verb"] and "-" not in match["squares"]):
            return match[0]
        # "Pawn takes d5" does not say which pawn, and a bare "d5" would be a push.
        is_capture = match["verb"] not in (None, "to")
        return (letter or ("P" if is_capture else "")) + match["squares"]

    return _NAMED_PIECE.sub(with_letter, _SPACED_MOVE.sub(closed_up, text))


def _distinct(game: Game, words: Iterator[str]) -> list[str]:
    """The first two different moves among `words`. "Nf3" and "g1f3" are one, and UCI is the one kept."""
    found: dict[object, str] = {}
    seen = set()
    for word in words:
        if word in seen:
            continue
        seen.add(word)
        move = _identity(game, word)
        if move not in found or game.rules.grid.parse(word):
            found[move] = word
        if len(found) == 2:
            break
    return list(found.values())


def _identity(game: Game, word: str) -> object:
    """What two spellings of one move share, whether the move is legal or not."""
    if len(legal := meanings(game, word, in_san=True)) == 1:
        return legal[0]
    if not (pattern := san.parse(game.rules, word)):
        return word
    piece = pattern.piece or game.board[pattern.rank * game.rules.grid.files + pattern.file].lower()
    return piece, pattern.target, pattern.promotion, pattern.wing
