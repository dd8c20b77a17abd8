"""The small things that the lexer recognises: blanks, tags, comments and results.

Each kernel looks at `text` from `i`, and never at or past `end`.
"""

import numpy as np
from numba import int64

from daydream.game.movegen.jit import bare_kernel

TAGS = (
    "event", "site", "link", "gameid", "date", "utcdate", "white", "black", "result", "whiteelo", "blackelo",
    "whitetitle", "blacktitle", "timecontrol", "termination", "variant", "fen",
)  # fmt: skip
EVENT, NO_TAG, OTHER_TAG = 0, -1, len(TAGS)
_TAG_NUMBERS = np.array([int.from_bytes(name.encode()[-7:], "big") * 64 + len(name) for name in TAGS])

RESULTS = {
    "*": "*", "1-0": "1-0", "0-1": "0-1", "1/2-1/2": "1/2-1/2",
    **{f"{a}{dash}{b}": f"{a}-{b}" for a, b in ("10", "01") for dash in ("–", "—", ":", " - ")},
    **{f"{a}{dash}{a}": "1/2-1/2" for a in ("1/2", "½", "0.5") for dash in ("-", "–", ":", " - ")},
    "1/2": "1/2-1/2",
}  # fmt: skip
_SPELLINGS = [text.encode() for text in RESULTS]
_RESULT_BYTES = np.array([list(text.ljust(12, b"\0")) for text in _SPELLINGS], np.uint8)
_IS_WEAK = np.array([text in (b"*", b"1/2") for text in _SPELLINGS])
RESULT_NAMES = np.array([*RESULTS.values(), None], object)  # the last stands for none

NEWLINE, SPACE, QUOTE, HASH, DOLLAR, PERCENT, STAR, COMMA, DOT, SEMICOLON = b'\n "#$%*,.;'
OPEN_TAG, CLOSE_TAG, OPEN_COMMENT, CLOSE_COMMENT, OPEN_LINE, CLOSE_LINE = b"[]{}()"
ZERO, ONE, NINE, APOSTROPHE, _A, _L, _Z, _UNDERSCORE, _BACKSLASH = b"019'alz_\\"
ENDS_WORD = np.array([byte <= SPACE or byte in b"[]{}();$,*\"'" for byte in range(256)])


@bare_kernel
def find(text: np.ndarray, i: int, end: int, byte: int) -> int:
    while i < end and text[i] != byte:
        i += 1
    return i


@bare_kernel
def past_spaces(text: np.ndarray, i: int, end: int) -> int:
    while i < end and text[i] <= SPACE and text[i] != NEWLINE:
        i += 1
    return i


@bare_kernel
def wide_blank(text: np.ndarray, i: int, end: int) -> int:
    """The length of a BOM, an ellipsis or a space from outside ASCII at `i`, or 0."""
    if i + 2 >= end:
        return 0
    three = int64(text[i]) << 16 | int64(text[i + 1]) << 8 | int64(text[i + 2])
    if three >> 8 == 0xC2A0:
        return 2
    return 3 if three in (0xEFBBBF, 0xE280A6, 0xE280AF) or 0xE28080 <= three <= 0xE2808B else 0


@bare_kernel
def tag_at(text: np.ndarray, i: int, end: int) -> tuple[int, int, int, int]:
    """For the "[" at `i`: which of TAGS it opens, its value's span, and where it ends."""
    first = i = past_spaces(text, i + 1, end)
    number = 0
    while i < end and (_A <= text[i] | 32 <= _Z or ZERO <= text[i] <= NINE or text[i] == _UNDERSCORE):
        number = (number & (1 << 48) - 1) << 8 | int64(text[i] | 32)
        i += 1
    which = 0
    while which < OTHER_TAG and _TAG_NUMBERS[which] != number * 64 + i - first:
        which += 1
    start = past_spaces(text, i, end)
    if start < end and text[start] >= 128:  # a web page's copy has no-break spaces
        start = past_spaces(text, start + wide_blank(text, start, end), end)
    quoted = start < end and text[start] == QUOTE
    if i == first or (not quoted and (which == OTHER_TAG or start == i)):
        return NO_TAG, 0, 0, 0
    i = start = start + quoted
    opened_late = False
    while i < end and text[i] != NEWLINE:
        if text[i] == QUOTE:
            after = past_spaces(text, i + 1, end)
            if after < end and text[after] == CLOSE_TAG:
                # [White Title "GM"] is a tag with a space in its name, and not White.
                return OTHER_TAG if opened_late else which, start, i, after + 1
            opened_late = not quoted
        i += 2 if text[i] == _BACKSLASH and i + 1 < end and text[i + 1] != NEWLINE else 1
    stop = i
    while stop > start and (text[stop - 1] <= SPACE or text[stop - 1] in (CLOSE_TAG, QUOTE)):
        stop -= 1
    return which, start, stop, i


@bare_kernel
def comment_end(text: np.ndarray, i: int, end: int) -> tuple[int, bool]:
    """Where the comment at `i` ends, and whether it was closed. An open one ends at the next game's tags."""
    next_game = end
    for at in range(i + 1, end):
        if text[at] == CLOSE_COMMENT:
            return at + 1, True
        if text[at] == OPEN_COMMENT and next_game < end:
            break
        if text[at] == OPEN_TAG and next_game == end and at + 1 < end and text[at + 1] != PERCENT:
            which = tag_at(text, at, min(end, at + 256))[0]
            if which == EVENT or (which != NO_TAG and text[at - 1] == NEWLINE):
                next_game = at
    return next_game, False


@bare_kernel
def result_at(text: np.ndarray, i: int, end: int) -> tuple[int, int]:
    """Which spelling of a result stands at `i`, or -1, and where it ends."""
    for row in range(len(_RESULT_BYTES)):
        n = 0
        while _RESULT_BYTES[row, n] and i + n < end and text[i + n] == _RESULT_BYTES[row, n]:
            n += 1
        if not _RESULT_BYTES[row, n] and i + n < end:
            after = text[i + n]
            if ENDS_WORD[after] or after == DOT or wide_blank(text, i + n, end):
                return row, i + n
    return -1, i


@bare_kernel
def starts_movetext(text: np.ndarray, i: int, end: int) -> bool:
    """True at "1. e4" and "1.Nf3", but not at the "1. Carlsen" of a table above the games."""
    if text[i] != ONE or i + 1 >= end or not (text[i + 1] == DOT or text[i + 1] <= SPACE):
        return False
    i += 1
    while i < end and (text[i] == DOT or text[i] <= SPACE or wide_blank(text, i, end)):
        i += max(1, wide_blank(text, i, end))
    for at in range(i, min(i + 5, end - 1)):
        if text[at] <= SPACE:
            break
        if _A <= text[at] | 32 <= _L and ONE <= text[at + 1] <= NINE:
            return True
    return False


@bare_kernel
def is_first_move(text: np.ndarray, i: int, end: int) -> bool:
    """True at "1. e4", but not at "1... e5"."""
    if i + 1 >= end or text[i] != ONE or text[i + 1] != DOT:
        return False
    move = past_spaces(text, i + 2, end)
    return (
        move < end and text[move] != DOT and not wide_blank(text, move, end) and starts_movetext(text, i, end)
    )


@bare_kernel
def starts_transcript(text: np.ndarray, i: int, end: int) -> bool:
    """True at ";1.e4", with which Chess-GPT's text opens each game."""
    return i < end and text[i] == SEMICOLON and is_first_move(text, past_spaces(text, i + 1, end), end)


@bare_kernel
def noted_result(text: np.ndarray, i: int, end: int) -> int:
    """Which spelling of a result opens or closes a comment here, as in "{White mates, 1-0}", or -1."""
    opening = False
    for at in range(i, end):
        byte = text[at]
        if byte in (OPEN_COMMENT, OPEN_LINE, SEMICOLON):
            opening = True
        elif byte > SPACE:
            result, stop = result_at(text, at, end) if ENDS_WORD[text[at - 1]] else (-1, at)
            after = past_spaces(text, stop + (stop < end and text[stop] == DOT), end)
            closing = after < end and text[after] == CLOSE_COMMENT
            # "*" and "1/2" have other meanings in prose.
            if result >= 0 and ((opening and closing) if _IS_WEAK[result] else (opening or closing)):
                return result
            opening = False
    return -1
