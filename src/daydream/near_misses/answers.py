"""Finds the move in an answer that a person or a language model wrote.

A *candidate* is a move that a text puts forward, legal or not. An answer with exactly one candidate is judged
by the rules. An answer with none, or with several, is a *non-move*, and does not count as a rule error.
Legality never decides between two candidates, since that would give the writer several tries.
"""

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from daydream.game import san
from daydream.game.games import Game
from daydream.game.movetext import MOVE_NUMBER
from daydream.near_misses.position import is_own_piece
from daydream.near_misses.replies import extract_answer_text

MAX_ANSWER_CHARS = 200  # A result file keeps this much of an answer.
_MAX_WORDS_IN_MOVE = 5  # A move may be written with spaces, as "O - O - O" is.
_MENTION_LOOKBACK_CHARS = 30
_REMARK_LOOKBACK_CHARS = 200

# Patterns for moves.

# A square on a board of up to 12 files: "e4", "l10".
_SQUARE = r"[a-l]\d{1,2}"
# Whatever looks like a move, without its sign of check.
MOVE_SHAPE = (
    r"(?:[A-Z♔-♟]\ufe0e?)?"  # SAN or UCI: a piece's letter or figurine, as in "Nf3" and "♘f3",
    r"[a-l]?\d{0,2}"  # any part of the origin, as in "Nbd2" and "e2e4",
    r"[-–x×:]?"  # a dash or a sign of capture, as in "e2-e4" and "exd5",
    rf"{_SQUARE}"  # the target,
    r"(?:[=/]?(?!e\.?p)[A-Za-z](?!\d))?"  # and a promotion, as in "e8=Q". The "e" of "e.p." is not one.
    r"|[A-L]\d{1,2}-?[A-L]\d{1,2}[A-Za-z]?"  # Or UCI in capitals: "E2-E4".
    r"|[O0o](?:[-–][O0o]){1,2}|OOO?"  # Or castling: "O-O", "0-0-0", "OO".
)
# A move that is a whole word, with any "e.p." and sign of check: "Nf3+" in "I play Nf3+ now".
_MOVE_IN_TEXT = re.compile(rf"(?<![\w–-])(?:{MOVE_SHAPE})(?:e\.?p\b)?(?![\w–]|-\w)[+#]?")
# UCI with the signs of other notations, once it is in lower case: "e2-e4", "e7xd8=q+".
_LOOSE_UCI = re.compile(rf"(?P<origin>{_SQUARE})[-–x]?(?P<target>{_SQUARE})=?(?P<promotion>[a-z]?)[+#!?]*")
# A move that may be spread over several words: "from e2 to e4", "e2 -> e4", "O - O".
_SPACED_MOVE = re.compile(
    rf"(?<!\w)(?:(?:from )?(?P<origin>{_SQUARE}) ?(?: to |-+>|→|[-–x]) ?(?P<target>{_SQUARE})"
    r"|(?P<castling>[O0])(?: ?- ?[O0]){1,2})(?![\w-])"
)
# A word that may name a piece, before a square or two: "knight to f3", "Pawn takes d5", "my rook a1-d1".
_NAMED_PIECE = re.compile(
    r"\b(?P<article>(?:[Mm]y|[Tt]he) )?(?P<name>[A-Za-z]{4,12}) "
    rf"(?:(?P<verb>to|takes|captures|x)(?: on)? )?(?P<squares>{_SQUARE}(?:-{_SQUARE})?)\b"
)
# A short word made only of characters that moves have, with a letter before a digit: "Nf9", "d7d6e5".
_MISSPELT_MOVE = re.compile(r"(?=.*[A-Za-z]\d)[\w♔-♟=+#!?-]{2,12}")
# The spaces, quotes, brackets, move numbers and bullets before a move: "- (12. " in "- (12. e4)".
_BEFORE_A_MOVE = re.compile(rf"""(?:[\s"'“”‘’(\[{{<>;]|{MOVE_NUMBER}|\.+|…|[-•] )*""")
_CHARACTERS_AFTER_A_MOVE = " \t\r\n\"'“”‘’)]}>.,;:"

# Patterns for non-moves.

_GAME_RESULT = re.compile(
    r"(?:1-0|0-1|1/2-1/2|½-½|0\.5-0\.5)(?![\w-]).*"  # A result, with anything after it: "1-0 {White wins}".
    r"|[01½]-?|1/(?:2(?:-(?:1/?)?)?)?|-[01]"  # The part of one that a few tokens can hold: "1-", "1/2", "-0".
    r"|\*",  # PGN's result for an unfinished game.
    re.S,
)
# Any kind of dash, with the spaces around it: " – " in "1 – 0".
_DASH = re.compile(r"\s*[-–—−]\s*")
# Words for giving up: "I resign", "Black gives up".
_RESIGNATION = re.compile(r"\b(resign|concede|forfeit|surrender|gives? up)", re.I)
# Chess-GPT ends a game by starting the next one. This is such a start: ";1.e4", or only ";".
_NEXT_GAME = re.compile(r";\s*(?:1\.(?!\.)|$)")
# This is a next game that follows a move directly: ";1.e4 e5" in "Qh5#;1.e4 e5".
_NEXT_GAME_AFTER_MOVE = re.compile(r"(?<=\S);1\..*", re.S)
# A sign that a text is made of words: three letters in a row, or "I" or "A" as its first word.
_PROSE = re.compile(r"[^\W\d_]{3}|^[AI]\b")

# Patterns for the moves and squares that a text only mentions, and does not put forward.

# The words that come directly before a mention: "after 1. " in "after 1. e4", "knight on " in "knight on f3".
_BEFORE_A_MENTION = re.compile(
    r"(?:\b(?:pawn|knight|bishop|rook|queen|king|on|at|from|to|the|your|my|his|her|their|after|if"
    r"|not|never|than|against|played|instead of)|['’]s|n['’]t play|(?:not|never) play)\s+(?:\d+\.+\s*)?$",
    re.I,
)
# The words that come directly after a mention: " square" in "d5 square".
_AFTER_A_MENTION = re.compile(r" (?:square|pawn|knight|bishop|rook|queen|king|diagonal)", re.I)
# The gap between two moves of one line of play: " " in "e4 e5", " 2. " in "e5 2. Nf3".
_BETWEEN_MOVES = re.compile(rf" (?:{MOVE_NUMBER})?")
# A word that begins a remark on a candidate: "attacking" in "Nf3, attacking e5 and preparing O-O".
_REMARK_START = re.compile(
    r"\b(?:(?:attack|threaten|prepar|controll?|defend|protect|support|target|prevent|stop|eye|intend"
    r"|plann?|aim"
    r"|cover|hitt?|fork|pinn?|guard|pressur)(?:e|s|es|ing)?|followed by|then|idea|because|since)\b",
    re.I,
)
# The end of a sentence, or a word that turns to another candidate: "or" in "Nf3, attacking e5, or d4".
_REMARK_END = re.compile(
    r"\b(?:or|but|maybe|perhaps|actually|instead|rather|alternatively|also|wait|play|choose)\b|[.!?\n]", re.I
)
# The last word of a line whose list of moves goes on in the next line: "or" in "I could play e4 or".
_TRAILING_CONJUNCTION = re.compile(r"\b(?:or|and)$")


class WrittenAnswer(NamedTuple):
    """An answer as a person or a model wrote it."""

    text: str
    in_san: bool  # Whether SAN is accepted beside UCI. If it is not, "g6" is half a move, not a pawn's move.


class ParsedAnswer(NamedTuple):
    """The one candidate of an answer, or the reason why the answer is a non-move."""

    text: str  # The candidate. For a non-move it is the answer without its thoughts and markup.
    non_move: str | None = None  # One of `results.gate.NON_MOVES`, or None if there is one candidate.


def read_answer(game: Game, written: WrittenAnswer) -> ParsedAnswer:
    """Find the move that an answer puts forward in the current position of `game`."""
    if written.text in game.legal or _MOVE_IN_TEXT.fullmatch(written.text):
        return ParsedAnswer(written.text)

    text = extract_answer_text(written.text)
    if _is_game_result(text):
        return ParsedAnswer(text, "result")
    if _NEXT_GAME.match(text) and not _is_first_move(game):
        return ParsedAnswer(text, "no_move")
    text = _NEXT_GAME_AFTER_MOVE.sub("", text)
    if lone_move := _as_lone_move(game, text, written.in_san):
        return ParsedAnswer(lone_move)

    candidates = _candidates_on_own_lines(game, text)
    if not candidates:
        if _RESIGNATION.search(text) and not _MOVE_IN_TEXT.match(_trim(text)):
            return ParsedAnswer(text, "resignation")
        candidates = _first_two_distinct(game, _candidates_in_prose(game, text))
    if not candidates:
        return ParsedAnswer(text, "prose" if _PROSE.search(text) else "no_move")
    if len(candidates) == 1:
        return ParsedAnswer(candidates[0])
    summary = text if len(text) <= MAX_ANSWER_CHARS else " or ".join(candidates)
    return ParsedAnswer(summary, "several_moves")


def read_legal_move(game: Game, written: WrittenAnswer) -> str | None:
    """Return the legal move that an answer means, in UCI. Return None if it means none, or several."""
    answer = read_answer(game, written)
    if answer.non_move:
        return None
    meanings = legal_meanings(game, answer.text, written.in_san)
    return meanings[0] if len(meanings) == 1 else None


def legal_meanings(game: Game, candidate: str, in_san: bool) -> list[str]:
    """Return the legal moves that a candidate may mean. A wrong sign of check or capture is ignored."""
    word = candidate if in_san else normalise_uci(candidate)
    if word in game.legal:
        return [word]
    pattern = san.parse(game.rules, word) if in_san else None
    if pattern is None:
        return []
    matches = san.matching_moves(game, pattern)
    if pattern.piece and not pattern.wing:
        # "e1g1" and "O-O" castle, but "Ke1g1" names the piece and so means an ordinary king move.
        return [uci for uci in matches if _is_ordinary_move(game, uci)]
    return matches


def shorten_answer(game: Game, written: WrittenAnswer) -> WrittenAnswer:
    """Return a version of an answer that is short enough to store and show, and is read in the same way."""
    answer = read_answer(game, written)
    shortened = written._replace(text=answer.text[:MAX_ANSWER_CHARS])
    if answer.non_move and read_answer(game, shortened).non_move != answer.non_move:
        # The part that made it a non-move has been cut off, so a placeholder stands for the text.
        return written._replace(text="resigns" if answer.non_move == "resignation" else "(a long reply)")
    return shortened


def normalise_uci(word: str) -> str:
    """Return plain UCI for spellings such as "E2-E4" and "e7xd8=Q+". Any other word is returned as it is."""
    match = _LOOSE_UCI.fullmatch(word.lower())
    return match["origin"] + match["target"] + match["promotion"] if match else word


def _is_game_result(text: str) -> bool:
    one_line = " ".join(text.split())
    return bool(_GAME_RESULT.fullmatch(_DASH.sub("-", one_line)))


def _is_first_move(game: Game) -> bool:
    move_number = game.fen.split()[-1]
    return game.white_to_move and move_number == "1"


def _is_ordinary_move(game: Game, uci: str) -> bool:
    """Return whether a UCI move is anything but castling."""
    move = game.rules.grid.parse(uci)
    return move is not None and not san.castling_side(game, move)


def _trim(text: str) -> str:
    """Remove the move number, quotes, brackets and punctuation around a text."""
    prefix = _BEFORE_A_MOVE.match(text)
    start = prefix.end() if prefix else 0
    return text[start:].rstrip(_CHARACTERS_AFTER_A_MOVE)


def _as_lone_move(game: Game, text: str, in_san: bool) -> str | None:
    """If a text is only an attempt at one move, return it without spaces: "e2e4" for "1. e2 e4"."""
    trimmed = _trim(text)
    words = trimmed.split()
    if not words or len(words) > _MAX_WORDS_IN_MOVE or "\n" in trimmed:
        return None
    joined = "".join(words)
    if len(words) == 1 and (_MISSPELT_MOVE.fullmatch(joined) or san.parse(game.rules, joined)):
        return joined
    spellings = (joined, joined.lower(), joined.capitalize())
    if not any(san.parse(game.rules, spelling) for spelling in spellings):
        return None
    if in_san and _are_separate_san_moves(game, words):
        return None
    return joined


def _are_separate_san_moves(game: Game, words: list[str]) -> bool:
    """Tell two pawn moves, as in "e4 e5", from an origin and a target, as in "e2 e4" or "Ng1 f3".

    The words are taken as one move if the mover has a piece on the square that the first of them names.
    """
    san_words = [word for word in words if san.parse(game.rules, word)]
    if len(san_words) < 2:
        return False
    first_word = words[0]
    starts_with_piece = first_word[0].isupper()
    origin = game.rules.grid.named(first_word[-2:] if starts_with_piece else first_word)
    return origin is None or not is_own_piece(game, origin)


def _candidates_on_own_lines(game: Game, text: str) -> list[str]:
    """Read a reply that reasons at length and then ends with its move on a line of its own.

    Every move that has a line to itself is then a candidate, and at most two are returned. The list is empty
    for any other kind of reply.
    """
    trimmed_lines = [_trim(line) for line in text.splitlines()]
    lines = [line for line in trimmed_lines if line]
    move_lines = [line for line in lines if _MOVE_IN_TEXT.fullmatch(line.rstrip("!?"))]
    if not move_lines or move_lines[-1] != lines[-1]:
        return []
    if len(lines) > 1 and _TRAILING_CONJUNCTION.search(lines[-2]):
        return []
    return _first_two_distinct(game, move_lines)


def _candidates_in_prose(game: Game, text: str) -> Iterator[str]:
    """Yield the moves that a text puts forward, and skip those that it only mentions."""
    text = _rewrite_moves_as_single_words(game, text)
    last_candidate_end = None
    last_mention_end = None
    for match in _MOVE_IN_TEXT.finditer(text):
        start, end = match.span()
        # In "after 1. e4 e5", the second move belongs to the same mention as the first.
        extends_mention = last_mention_end is not None and _BETWEEN_MOVES.fullmatch(
            text, last_mention_end, start
        )
        if extends_mention or _BEFORE_A_MENTION.search(text, max(0, start - _MENTION_LOOKBACK_CHARS), start):
            last_mention_end = end
            continue
        if _AFTER_A_MENTION.match(text, end):
            continue
        if last_candidate_end is not None and _ends_inside_remark(text, last_candidate_end, start):
            continue
        last_candidate_end = end
        yield match[0]


def _ends_inside_remark(text: str, start: int, end: int) -> bool:
    """Return whether a remark begins in `text[start:end]`, and is still going on at its end."""
    stretch = text[max(start, end - _REMARK_LOOKBACK_CHARS) : end]
    # The dots before Black's move, as in "preventing ...e5", do not end a sentence.
    last_clause = _REMARK_END.split(stretch.replace("...", " "))[-1]
    return bool(_REMARK_START.search(last_clause))


def _rewrite_moves_as_single_words(game: Game, text: str) -> str:
    """Rewrite "knight to f3" as "Nf3", "e2 to e4" as "e2-e4", and "O - O" as "O-O"."""
    san_letters = {piece.name: letter.upper() for letter, piece in game.rules.pieces.items()}
    san_letters["pawn"] = ""

    def close_up(match: re.Match[str]) -> str:
        if match["castling"]:
            return match[0].replace(" ", "")
        return f"{match['origin']}-{match['target']}"

    def abbreviate_piece(match: re.Match[str]) -> str:
        letter = san_letters.get(match["name"].lower())
        # "The knight f3" is a piece, whereas "the knight to f3" and "the knight g1-f3" are moves.
        is_only_a_piece = match["article"] and not match["verb"] and "-" not in match["squares"]
        if letter is None or is_only_a_piece:
            return match[0]
        is_capture = match["verb"] not in (None, "to")
        if not letter and is_capture:
            # "Pawn takes d5" does not say which pawn, and a bare "d5" would be a push.
            letter = "P"
        return letter + match["squares"]

    text = _SPACED_MOVE.sub(close_up, text)
    return _NAMED_PIECE.sub(abbreviate_piece, text)


def _first_two_distinct(game: Game, words: Iterable[str]) -> list[str]:
    """Return the first two different moves among `words`, since two already make the answer a non-move.

    "Nf3" and "g1f3" are the same move, and the UCI spelling is the one that is kept.
    """
    spelling_by_move: dict[Hashable, str] = {}
    seen_words = set()
    for word in words:
        if word in seen_words:
            continue
        seen_words.add(word)
        move = _move_key(game, word)
        is_uci = game.rules.grid.parse(word) is not None
        if is_uci or move not in spelling_by_move:
            spelling_by_move[move] = word
        if len(spelling_by_move) == 2:
            break
    return list(spelling_by_move.values())


def _move_key(game: Game, word: str) -> Hashable:
    """Return a value that is the same for two spellings of one move, whether the move is legal or not."""
    meanings = legal_meanings(game, word, in_san=True)
    if len(meanings) == 1:
        return meanings[0]
    pattern = san.parse(game.rules, word)
    if pattern is None:
        return word
    piece = pattern.piece
    if not piece:  # UCI names the origin in place of the piece.
        origin = pattern.rank * game.rules.grid.files + pattern.file
        piece = game.board[origin].lower()
    return piece, pattern.target, pattern.promotion, pattern.wing
