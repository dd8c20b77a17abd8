"""The compiled lexer: where each game's tags and main-line words are. It knows no rules of chess."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba import int64

from daydream.game.jit import kernel

MAX_GAME_BYTES, MAX_NESTING = 1 << 20, 100
_MAX_GAMES, _MAX_WORD = 8192, 32  # in one scan; bytes of a word worth reading
WHOLE, CUT_SHORT, TOO_LONG, TOO_DEEP, UNBALANCED = range(5)

TAGS = (
    "event", "site", "link", "gameid", "date", "utcdate", "white", "black", "result", "whiteelo", "blackelo",
    "whitetitle", "blacktitle", "timecontrol", "termination", "variant", "fen",
)  # fmt: skip
_EVENT, _NO_TAG, _OTHER_TAG = 0, -1, len(TAGS)
_TAG_NUMBERS = np.array([int.from_bytes(name.encode()[-7:], "big") * 64 + len(name) for name in TAGS])

RESULTS = {
    "*": "*", "1-0": "1-0", "0-1": "0-1", "1/2-1/2": "1/2-1/2",
    **{f"{a}{dash}{b}": f"{a}-{b}" for a, b in ("10", "01") for dash in ("–", "—", ":", " - ")},
    **{f"{a}{dash}{a}": "1/2-1/2" for a in ("1/2", "½", "0.5") for dash in ("-", "–", ":", " - ")},
    "1/2": "1/2-1/2",
}  # fmt: skip
_SPELLINGS = [*(text.encode() for text in RESULTS), "½-½".encode("cp1252")]
_RESULT_BYTES = np.array([list(text.ljust(12, b"\0")) for text in _SPELLINGS], np.uint8)
_RESULT_NAMES = np.array([*RESULTS.values(), "1/2-1/2", "*"], object)  # the last stands for none

_NEWLINE, _SPACE, _QUOTE, _HASH, _DOLLAR, _PERCENT, _STAR, _COMMA, _DOT, _SEMICOLON = b'\n "#$%*,.;'
_OPEN_TAG, _CLOSE_TAG, _OPEN_COMMENT, _CLOSE_COMMENT, _OPEN_LINE, _CLOSE_LINE = b"[]{}()"
_ZERO, _ONE, _NINE, _A, _L, _Z, _UNDERSCORE, _BACKSLASH = b"019alz_\\"
_ENDS_WORD = np.array([byte <= _SPACE or byte in b'[{();$,*"' for byte in range(256)])


class Scan(NamedTuple):
    """Arrays with a row per game, except `words`. A span is a start and an end in the text."""

    starts: np.ndarray
    word_ends: np.ndarray  # a game's words run from the previous game's end to its own
    results: np.ndarray
    faults: np.ndarray
    tags: np.ndarray  # a span for each of TAGS, empty where absent
    words: np.ndarray  # spans
    stop: int  # where the next scan starts
    mid_line: bool  # the next scan starts within a line that is being passed over


def scan(text: bytes, start: int, mid_line: bool, last: bool, by_line: bool) -> Scan:
    """Find games from `start`. Unless the text is the `last`, its final MAX_GAME_BYTES start none.

    The last text ends in a newline. With `by_line`, each line is a game and needs no result.
    """
    games, tags = np.empty((_MAX_GAMES, 4), np.int64), np.zeros((_MAX_GAMES, len(TAGS) + 1, 2), np.int32)
    words = np.empty((len(text), 2), np.int32)
    until = len(text) if last else len(text) - MAX_GAME_BYTES
    count, stop, mid_line = _scan(
        np.frombuffer(text, np.uint8), start, until, mid_line, by_line, games, tags, words
    )
    starts, word_ends, results, faults = np.ascontiguousarray(games[:count].T)
    used = words[: word_ends[-1] if count else 0]
    return Scan(starts, word_ends, _RESULT_NAMES[results], faults, tags[:count], used, stop, mid_line)


def cut_out(text: bytes, spans: np.ndarray) -> pa.DictionaryArray:
    """The text of each span. Each different text is held once, so Python need only look at those."""
    offsets = np.zeros(len(spans) + 1, np.int32)
    np.cumsum(spans[:, 1] - spans[:, 0], out=offsets[1:])
    joined = np.empty(offsets[-1], np.uint8)
    _gather(np.frombuffer(text, np.uint8), np.ascontiguousarray(spans), joined)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(joined)]
    return pa.Array.from_buffers(pa.binary(), len(spans), buffers).dictionary_encode()


@kernel
def _gather(text: np.ndarray, spans: np.ndarray, out: np.ndarray) -> None:
    n = 0
    for row in range(len(spans)):
        for i in range(spans[row, 0], spans[row, 1]):
            out[n] = text[i]
            n += 1


@kernel
def _line_end(text: np.ndarray, i: int, end: int) -> int:
    while i < end and text[i] != _NEWLINE:
        i += 1
    return i


@kernel
def _past_spaces(text: np.ndarray, i: int, end: int) -> int:
    while i < end and text[i] <= _SPACE and text[i] != _NEWLINE:
        i += 1
    return i


@kernel
def _wide_blank(text: np.ndarray, i: int, end: int) -> int:
    """The length of a BOM, an ellipsis or a space from outside ASCII at `i`, or 0."""
    if text[i] == 0xA0 or text[i] == 0x85:  # in Windows-1252
        return 1
    if i + 2 >= end:
        return 0
    three = int64(text[i]) << 16 | int64(text[i + 1]) << 8 | int64(text[i + 2])
    if three >> 8 == 0xC2A0:
        return 2
    return 3 if three in (0xEFBBBF, 0xE280A6, 0xE280AF) or 0xE28080 <= three <= 0xE2808B else 0


@kernel
def _tag(text: np.ndarray, i: int, end: int) -> tuple[int, int, int, int]:
    """For the "[" at `i`: which of TAGS it opens, its value's span, and where it ends."""
    first = i = _past_spaces(text, i + 1, end)
    number = 0
    while i < end and (_A <= text[i] | 32 <= _Z or _ZERO <= text[i] <= _NINE or text[i] == _UNDERSCORE):
        number = (number & (1 << 48) - 1) << 8 | int64(text[i] | 32)
        i += 1
    which = 0
    while which < _OTHER_TAG and _TAG_NUMBERS[which] != number * 64 + i - first:
        which += 1
    start = _past_spaces(text, i, end)
    quoted = start < end and text[start] == _QUOTE
    if i == first or (not quoted and (which == _OTHER_TAG or start == i)):
        return _NO_TAG, 0, 0, 0
    i = start = start + quoted
    while i < end and text[i] != _NEWLINE:
        if text[i] == _QUOTE:
            after = _past_spaces(text, i + 1, end)
            if after < end and text[after] == _CLOSE_TAG:
                return which, start, i, after + 1
        i += 2 if text[i] == _BACKSLASH and i + 1 < end and text[i + 1] != _NEWLINE else 1
    stop = i
    while stop > start and (text[stop - 1] <= _SPACE or text[stop - 1] in (_CLOSE_TAG, _QUOTE)):
        stop -= 1
    return which, start, stop, i


@kernel
def _comment(text: np.ndarray, i: int, end: int) -> tuple[int, bool]:
    """Where the comment at `i` ends, and whether it was closed. An open one ends at the next game's tags."""
    next_game = end
    for at in range(i + 1, end):
        if text[at] == _CLOSE_COMMENT:
            return at + 1, True
        if text[at] == _OPEN_COMMENT and next_game < end:
            break
        if text[at] == _OPEN_TAG and next_game == end and at + 1 < end and text[at + 1] != _PERCENT:
            which = _tag(text, at, min(end, at + 256))[0]
            if which == _EVENT or (which != _NO_TAG and text[at - 1] == _NEWLINE):
                next_game = at
    return next_game, False


@kernel
def _result(text: np.ndarray, i: int, end: int) -> tuple[int, int]:
    """Which spelling of a result stands at `i`, or -1, and where it ends."""
    for row in range(len(_RESULT_BYTES)):
        n = 0
        while _RESULT_BYTES[row, n] and i + n < end and text[i + n] == _RESULT_BYTES[row, n]:
            n += 1
        if not _RESULT_BYTES[row, n] and i + n < end:
            after = text[i + n]
            if _ENDS_WORD[after] or after == _DOT or _wide_blank(text, i + n, end):
                return row, i + n
    return -1, i


@kernel
def _starts_movetext(text: np.ndarray, i: int, end: int) -> bool:
    """True at "1. e4" and "1.Nf3", but not at the "1. Carlsen" of a table above the games."""
    if text[i] != _ONE or i + 1 >= end or not (text[i + 1] == _DOT or text[i + 1] <= _SPACE):
        return False
    i += 1
    while i < end and (text[i] == _DOT or text[i] <= _SPACE or _wide_blank(text, i, end)):
        i += max(1, _wide_blank(text, i, end))
    for at in range(i, min(i + 5, end - 1)):
        if text[at] <= _SPACE:
            break
        if _A <= text[at] | 32 <= _L and _ONE <= text[at + 1] <= _NINE:
            return True
    return False


@kernel
def _header(text: np.ndarray, i: int, end: int, tags: np.ndarray) -> tuple[int, bool]:
    """Read tags up to the movetext. False if the next game's tags come instead."""
    newlines = 0
    while i < end:
        byte = text[i]
        if byte <= _SPACE:
            newlines += byte == _NEWLINE
            i += 1
        elif byte >= 128 and _wide_blank(text, i, end):
            i += _wide_blank(text, i, end)
        elif byte in (_SEMICOLON, _PERCENT):
            i = _line_end(text, i, end)
        elif byte == _OPEN_COMMENT:
            i, closed = _comment(text, i, end)
            if not closed:
                return i, False
        elif byte == _OPEN_TAG:
            which, start, stop, after = _tag(text, i, end)
            if which == _NO_TAG:
                i = _line_end(text, i, end)
                continue
            if which != _OTHER_TAG and tags[which, 0] and (which == _EVENT or newlines > 1):
                return i, False
            tags[which, 0], tags[which, 1] = start, stop
            i, newlines = after, 0
        else:
            break
    return i, True


@kernel
def _movetext(
    text: np.ndarray, i: int, end: int, by_line: bool, words: np.ndarray, n: int
) -> tuple[int, int, int, int]:
    """Add the main line's words. Returns where it stopped, the words so far, the result and the fault."""
    depth, fault = 0, WHOLE
    while i < end:
        byte = text[i]
        # In a list, ";" taken for a comment would turn "e2e4;e7e5" into a game of one move.
        if byte <= _SPACE or byte in (_DOT, _COMMA, _QUOTE) or (by_line and byte == _SEMICOLON):
            i += 1
            continue
        if byte == _OPEN_COMMENT:
            i, closed = _comment(text, i, end)
            if not closed:
                return i, n, -1, CUT_SHORT
            continue
        if byte == _SEMICOLON or (byte == _PERCENT and text[i - 1] == _NEWLINE):
            i = _line_end(text, i, end)
            continue
        if byte in (_OPEN_LINE, _CLOSE_LINE):
            depth += 1 if byte == _OPEN_LINE else -1
            fault = TOO_DEEP if depth > MAX_NESTING else UNBALANCED if depth < 0 else fault
            i, depth = i + 1, max(depth, 0)
            continue
        if byte == _OPEN_TAG and _tag(text, i, end)[0] != _NO_TAG:
            break
        if byte >= 128 and _wide_blank(text, i, end):
            i += _wide_blank(text, i, end)
            continue
        after = i + (byte == _DOLLAR)
        while after < end and _ZERO <= text[after] <= _NINE:
            after += 1
        numbered = after > i and after < end and byte != _ZERO
        if byte == _DOLLAR or (numbered and text[after] == _DOT):
            i = after
            continue
        if depth == 0 and (after > i or byte == _STAR or byte >= 128):
            result, stop = _result(text, i, end)
            if result >= 0:
                return stop, n, result, fault
        if numbered and (_ENDS_WORD[text[after]] or _wide_blank(text, after, end)):
            i = after
            continue
        start, i = i, i + 1
        while i < end and not _ENDS_WORD[text[i]]:
            # A byte that follows another wide one may be the middle of a character.
            if text[i] >= 128 and (text[i] >= 0xC0 or text[i - 1] < 128) and _wide_blank(text, i, end):
                break
            i += 1
        if depth == 0:
            words[n, 0], words[n, 1] = start, min(i, start + _MAX_WORD)
            n += 1
    return i, n, -1, fault if fault or not depth else UNBALANCED if i < end else CUT_SHORT


@kernel
def _scan(
    text: np.ndarray,
    i: int,
    until: int,
    mid_line: bool,
    by_line: bool,
    games: np.ndarray,
    tags: np.ndarray,
    words: np.ndarray,
) -> tuple[int, int, bool]:
    count = n = int64(0)
    unclosed_until = 0  # spares a text of many open braces one long search for each
    while i < until and count < len(games):
        byte, end = text[i], min(len(text), i + MAX_GAME_BYTES)
        if mid_line:
            i = _line_end(text, i, until)
            mid_line = i == until
        elif byte <= _SPACE or _wide_blank(text, i, end):
            i += max(1, _wide_blank(text, i, end))
        elif byte in (_HASH, _PERCENT, _SEMICOLON):
            mid_line = True
        elif not by_line and byte == _OPEN_COMMENT and i >= unclosed_until:
            after, closed = _comment(text, i, end)
            i, unclosed_until = (after, 0) if closed else (i, after)
        elif (
            by_line
            or (byte == _OPEN_TAG and _tag(text, i, end)[0] != _NO_TAG)
            or _starts_movetext(text, i, end)
        ):
            start, result, fault, limit = i, -1, CUT_SHORT, end
            if by_line:
                end, has_moves = min(end, _line_end(text, i, end) + 1), True
            else:
                i, has_moves = _header(text, i, end, tags[count])
            if has_moves:
                i, n, result, fault = _movetext(text, i, end, by_line, words, n)
            if result < 0 and i >= limit and limit - start == MAX_GAME_BYTES:
                fault = TOO_LONG
            elif result < 0 and not by_line and fault == WHOLE:
                fault = CUT_SHORT
            mid_line = (by_line or fault == TOO_LONG) and text[i - 1] != _NEWLINE
            games[count, 0], games[count, 1], games[count, 2], games[count, 3] = start, n, result, fault
            count += 1
        else:
            mid_line = True
    return count, i, mid_line
