"""The parts of PGN that the lexer recognises: blanks, tags, comments, first moves and results.

The functions are Numba kernels. In each, `text` is an array of UTF-8 bytes and `i` is the offset to look at.
None of them reads at or past the offset `end`. A byte up to SPACE counts as a blank.
"""

import numpy as np
from numba import int64
from numba.extending import register_jitable

from daydream.game.movegen.jit import bare_kernel

NEWLINE = ord("\n")
SPACE = ord(" ")
QUOTE = ord('"')
APOSTROPHE = ord("'")
HASH = ord("#")
DOLLAR = ord("$")
PERCENT = ord("%")
STAR = ord("*")
COMMA = ord(",")
DOT = ord(".")
SEMICOLON = ord(";")
OPEN_TAG = ord("[")
CLOSE_TAG = ord("]")
OPEN_COMMENT = ord("{")
CLOSE_COMMENT = ord("}")
OPEN_VARIATION = ord("(")
CLOSE_VARIATION = ord(")")
ZERO = ord("0")
ONE = ord("1")
NINE = ord("9")
FIRST_NON_ASCII = 128
ENDS_WORD = np.array([byte <= SPACE or byte in b"[]{}();$,*\"'" for byte in range(256)])  # indexed by byte

_UNDERSCORE = ord("_")
_BACKSLASH = ord("\\")
_LETTER_A = ord("a")
_LETTER_Z = ord("z")
_LAST_FILE = ord("l")  # The widest board has 12 files.
_LOWER_CASE_BIT = 0x20

# Characters from outside ASCII that count as blanks. Each number is the character's UTF-8 bytes.
_NO_BREAK_SPACE = 0xC2A0
_BYTE_ORDER_MARK = 0xEFBBBF
_ELLIPSIS = 0xE280A6
_NARROW_NO_BREAK_SPACE = 0xE280AF
_FIRST_TYPOGRAPHIC_SPACE = 0xE28080  # U+2000, the en quad
_LAST_TYPOGRAPHIC_SPACE = 0xE2808B  # U+200B, the zero-width space

# The tags that an import uses, in lower case. Kernels refer to a tag by its index here.
TAG_NAMES = (
    "event",
    "site",
    "link",
    "gameid",
    "date",
    "utcdate",
    "white",
    "black",
    "result",
    "whiteelo",
    "blackelo",
    "whitetitle",
    "blacktitle",
    "timecontrol",
    "termination",
    "variant",
    "fen",
)
EVENT_TAG = TAG_NAMES.index("event")
OTHER_TAG = len(TAG_NAMES)  # a tag that is not in TAG_NAMES
NO_TAG = -1  # a "[" that opens no tag

# Tag names are compared as integers. A name's key is made of its last 7 bytes and its length.
_KEY_SUFFIX_BYTES = 7
_KEY_SUFFIX_MASK = (1 << 8 * _KEY_SUFFIX_BYTES) - 1
_KEY_LENGTH_RANGE = 64
_TAG_KEYS = np.array(
    [
        int.from_bytes(name.encode()[-_KEY_SUFFIX_BYTES:], "big") * _KEY_LENGTH_RANGE + len(name)
        for name in TAG_NAMES
    ]
)

DRAW = "1/2-1/2"
# The ways in which people write a result, each with its standard form. Kernels refer to a spelling by its
# index here. They take the first that fits, so "1/2" must come after "1/2 - 1/2".
RESULT_BY_SPELLING = {
    "*": "*",
    "1-0": "1-0",
    "0-1": "0-1",
    DRAW: DRAW,
    **dict.fromkeys(("1–0", "1—0", "1:0", "1 - 0"), "1-0"),
    **dict.fromkeys(("0–1", "0—1", "0:1", "0 - 1"), "0-1"),
    **dict.fromkeys(("1/2–1/2", "1/2:1/2", "1/2 - 1/2"), DRAW),
    **dict.fromkeys(("½-½", "½–½", "½:½", "½ - ½"), DRAW),
    **dict.fromkeys(("0.5-0.5", "0.5–0.5", "0.5:0.5", "0.5 - 0.5"), DRAW),
    "1/2": DRAW,
}
NO_RESULT = -1
RESULT_BY_INDEX = np.array([*RESULT_BY_SPELLING.values(), None], object)  # NO_RESULT picks the None.

_SPELLINGS = [spelling.encode() for spelling in RESULT_BY_SPELLING]
_SPELLING_WIDTH = max(map(len, _SPELLINGS)) + 1  # A zero byte ends each spelling.
_SPELLING_BYTES = np.array([list(each.ljust(_SPELLING_WIDTH, b"\0")) for each in _SPELLINGS], np.uint8)
_HAS_OTHER_MEANINGS = np.array([spelling in (b"*", b"1/2") for spelling in _SPELLINGS])

_MAX_TAG_BYTES_IN_COMMENT = 256  # This bounds the work for each "[" inside a comment.
_MAX_BYTES_BEFORE_FILE = 4  # A first move has a square's name within its first few bytes.


@register_jitable
def _lower_case(byte: int) -> int:
    return byte | _LOWER_CASE_BIT


@register_jitable
def _is_name_byte(byte: int) -> bool:
    """Return whether the byte can be part of a tag's name: a letter, a digit or an underscore."""
    return _LETTER_A <= _lower_case(byte) <= _LETTER_Z or ZERO <= byte <= NINE or byte == _UNDERSCORE


@bare_kernel
def find_byte(text: np.ndarray, i: int, end: int, byte: int) -> int:
    """Return the offset at which `byte` next occurs, or `end` if it does not."""
    while i < end and text[i] != byte:
        i += 1
    return i


@bare_kernel
def _skip_spaces(text: np.ndarray, i: int, end: int) -> int:
    """Return the offset after the ASCII blanks at `i`, without leaving the line."""
    while i < end and text[i] <= SPACE and text[i] != NEWLINE:
        i += 1
    return i


@bare_kernel
def unicode_blank_length(text: np.ndarray, i: int, end: int) -> int:
    """Return the length in bytes of the byte order mark, ellipsis or non-ASCII space at `i`, or else 0."""
    if i + 2 >= end:
        return 0
    two_bytes = int64(text[i]) << 8 | int64(text[i + 1])
    if two_bytes == _NO_BREAK_SPACE:
        return 2
    three_bytes = two_bytes << 8 | int64(text[i + 2])
    if three_bytes in (_BYTE_ORDER_MARK, _ELLIPSIS, _NARROW_NO_BREAK_SPACE):
        return 3
    return 3 if _FIRST_TYPOGRAPHIC_SPACE <= three_bytes <= _LAST_TYPOGRAPHIC_SPACE else 0


@bare_kernel
def read_tag(text: np.ndarray, i: int, end: int) -> tuple[int, int, int, int]:
    """Read the tag that the "[" at `i` opens.

    Return the tag's index in TAG_NAMES (or OTHER_TAG, or NO_TAG), the start and the end of its value, and the
    offset after the tag. A tag in TAG_NAMES may lack its quotes, as in `[whiteelo 1500]`.
    """
    name_start = _skip_spaces(text, i + 1, end)
    name_end = name_start
    suffix = 0
    while name_end < end and _is_name_byte(text[name_end]):
        suffix = (suffix << 8 | int64(_lower_case(text[name_end]))) & _KEY_SUFFIX_MASK
        name_end += 1
    key = suffix * _KEY_LENGTH_RANGE + name_end - name_start
    tag = 0
    while tag < OTHER_TAG and _TAG_KEYS[tag] != key:
        tag += 1

    value_start = _skip_spaces(text, name_end, end)
    if value_start < end and text[value_start] >= FIRST_NON_ASCII:
        # Text that was copied from a web page has no-break spaces.
        value_start = _skip_spaces(text, value_start + unicode_blank_length(text, value_start, end), end)
    is_quoted = value_start < end and text[value_start] == QUOTE
    if name_end == name_start:
        return NO_TAG, 0, 0, 0
    if is_quoted:
        value_start += 1
    elif tag == OTHER_TAG or value_start == name_end:
        return NO_TAG, 0, 0, 0

    i = value_start
    name_has_space = False  # [White Title "GM"] is a tag with a space in its name, and is not White.
    while i < end and text[i] != NEWLINE:
        if text[i] == QUOTE:
            after_quote = _skip_spaces(text, i + 1, end)
            if after_quote < end and text[after_quote] == CLOSE_TAG:
                return OTHER_TAG if name_has_space else tag, value_start, i, after_quote + 1
            name_has_space = not is_quoted
        is_escape = text[i] == _BACKSLASH and i + 1 < end and text[i + 1] != NEWLINE
        i += 2 if is_escape else 1

    # No quote and bracket closed the tag, so its value is the rest of the line, less what trails it.
    value_end = i
    while value_end > value_start and (
        text[value_end - 1] <= SPACE or text[value_end - 1] in (CLOSE_TAG, QUOTE)
    ):
        value_end -= 1
    return tag, value_start, value_end, i


@bare_kernel
def skip_comment(text: np.ndarray, i: int, end: int) -> tuple[int, bool]:
    """Return the offset after the comment that the "{" at `i` opens, and whether a "}" closed the comment.

    A comment that is never closed ends where the next game's tags begin, so that it spoils only its own game.
    """
    next_game = end  # It stays at `end` until tags are found.
    for offset in range(i + 1, end):
        byte = text[offset]
        if byte == CLOSE_COMMENT:
            return offset + 1, True
        if byte == OPEN_COMMENT and next_game < end:
            break  # The next "}" belongs to a comment of the next game.
        # "[%" opens a command, such as [%clk 0:05:00].
        if byte == OPEN_TAG and next_game == end and offset + 1 < end and text[offset + 1] != PERCENT:
            tag = read_tag(text, offset, min(end, offset + _MAX_TAG_BYTES_IN_COMMENT))[0]
            if tag == EVENT_TAG or (tag != NO_TAG and text[offset - 1] == NEWLINE):
                next_game = offset
    return next_game, False


@bare_kernel
def read_result(text: np.ndarray, i: int, end: int) -> tuple[int, int]:
    """Return the index of the result's spelling that is the word at `i`, and the offset after it.

    If the word is no result, return NO_RESULT and `i`.
    """
    for spelling in range(len(_SPELLING_BYTES)):
        length = 0
        while (
            _SPELLING_BYTES[spelling, length]
            and i + length < end
            and text[i + length] == _SPELLING_BYTES[spelling, length]
        ):
            length += 1
        after = i + length
        if _SPELLING_BYTES[spelling, length] or after >= end:
            continue  # Only a part of the spelling matched, or nothing shows that the word ends here.
        if ENDS_WORD[text[after]] or text[after] == DOT or unicode_blank_length(text, after, end):
            return spelling, after
    return NO_RESULT, i


@bare_kernel
def starts_movetext(text: np.ndarray, i: int, end: int) -> bool:
    """Return whether the number 1 and a move stand at `i`.

    That holds for "1. e4", "1.Nf3" and "1... e5", but not for the "1. Carlsen" of a table above the games.
    """
    if text[i] != ONE or i + 1 >= end or not (text[i + 1] == DOT or text[i + 1] <= SPACE):
        return False
    i += 1
    while i < end and (text[i] == DOT or text[i] <= SPACE or unicode_blank_length(text, i, end)):
        i += max(1, unicode_blank_length(text, i, end))
    for offset in range(i, min(i + _MAX_BYTES_BEFORE_FILE + 1, end - 1)):
        if text[offset] <= SPACE:
            break
        is_file = _LETTER_A <= _lower_case(text[offset]) <= _LAST_FILE
        if is_file and ONE <= text[offset + 1] <= NINE:
            return True
    return False


@bare_kernel
def starts_first_move(text: np.ndarray, i: int, end: int) -> bool:
    """Return whether White's first move stands at `i`. That holds for "1. e4", but not for "1... e5"."""
    if i + 1 >= end or text[i] != ONE or text[i + 1] != DOT:
        return False
    move_start = _skip_spaces(text, i + 2, end)
    if move_start >= end or text[move_start] == DOT or unicode_blank_length(text, move_start, end):
        return False
    return starts_movetext(text, i, end)


@bare_kernel
def starts_transcript(text: np.ndarray, i: int, end: int) -> bool:
    """Return whether ";1." and a move stand at `i`. Chess-GPT's transcripts open each game in that way."""
    return i < end and text[i] == SEMICOLON and starts_first_move(text, _skip_spaces(text, i + 1, end), end)


@bare_kernel
def find_result_in_comment(text: np.ndarray, i: int, end: int) -> int:
    """Return the index of the first result's spelling that opens or closes a comment, or else NO_RESULT.

    Both "{1-0 White mates}" and "{White mates, 1-0}" give 1-0. "*" and "1/2" have other meanings in prose,
    so they count only if they are the whole comment.
    """
    opens_comment = False
    for offset in range(i, end):
        byte = text[offset]
        if byte in (OPEN_COMMENT, OPEN_VARIATION, SEMICOLON):
            opens_comment = True
            continue
        if byte <= SPACE:
            continue
        if ENDS_WORD[text[offset - 1]]:
            result, after = read_result(text, offset, end)
            if result != NO_RESULT:
                if after < end and text[after] == DOT:
                    after += 1
                after = _skip_spaces(text, after, end)
                closes_comment = after < end and text[after] == CLOSE_COMMENT
                if opens_comment and closes_comment:
                    return result
                if (opens_comment or closes_comment) and not _HAS_OTHER_MEANINGS[result]:
                    return result
        opens_comment = False
    return NO_RESULT
