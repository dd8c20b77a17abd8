"""The compiled lexer: where each game's tags and main-line words are. It knows no rules of chess."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba import int64

from daydream.corpus.pgn.tokens import (
    APOSTROPHE,
    CLOSE_LINE,
    CLOSE_TAG,
    COMMA,
    DOLLAR,
    DOT,
    ENDS_WORD,
    EVENT,
    HASH,
    NEWLINE,
    NINE,
    NO_TAG,
    OPEN_COMMENT,
    OPEN_LINE,
    OPEN_TAG,
    OTHER_TAG,
    PERCENT,
    QUOTE,
    RESULT_NAMES,
    SEMICOLON,
    SPACE,
    STAR,
    TAGS,
    ZERO,
    comment_end,
    find,
    is_first_move,
    noted_result,
    result_at,
    starts_movetext,
    starts_transcript,
    tag_at,
    wide_blank,
)
from daydream.game.movegen.jit import bare_kernel

MAX_GAME_BYTES, MAX_NESTING = 1 << 20, 100
_MAX_GAMES, _MAX_WORD = 8192, 32  # in one scan; bytes of a word worth reading
# UNENDED is a game that nothing in the text shows to be whole. Its last position still may.
WHOLE, UNENDED, CUT_SHORT, TOO_LONG, TOO_DEEP, UNBALANCED = range(6)
# A layout is the byte that ends a game, whether it has a result or not. PGN has none.
PGN, LINES, CELLS = -1, NEWLINE, 0x1E


class Scan(NamedTuple):
    """Arrays with a row per game, except `words`. A span is a start and an end in the text."""

    starts: np.ndarray
    word_ends: np.ndarray  # a game's words run from the previous game's end to its own
    results: np.ndarray  # the one that ends the moves, or None
    noted: np.ndarray  # the one in a comment after the moves, or None
    faults: np.ndarray
    tags: np.ndarray  # a span for each of TAGS, empty where absent
    words: np.ndarray  # spans
    stop: int  # where the next scan starts
    mid_line: bool  # the next scan starts within a line that is being passed over


def scan(text: bytes, start: int, mid_line: bool, last: bool, layout: int) -> Scan:
    """Find games from `start`. Unless the text is the `last`, its final MAX_GAME_BYTES start none.

    The last text ends in a newline, or in CELLS if that is its layout.
    """
    games = np.empty((_MAX_GAMES, 5), np.int64)
    tags = np.zeros((_MAX_GAMES, len(TAGS) + 1, 2), np.int32)
    words = np.empty((len(text), 2), np.int32)
    until = len(text) if last else len(text) - MAX_GAME_BYTES
    count, stop, mid_line = _scan(
        np.frombuffer(text, np.uint8), start, until, mid_line, layout, games, tags, words
    )
    starts, word_ends, results, noted, faults = np.ascontiguousarray(games[:count].T)
    used = words[: word_ends[-1] if count else 0]
    return Scan(
        starts,
        word_ends,
        RESULT_NAMES[results],
        RESULT_NAMES[noted],
        faults,
        tags[:count],
        used,
        stop,
        mid_line,
    )


def cut_out(text: bytes, spans: np.ndarray) -> pa.BinaryArray:
    """The text of each span."""
    offsets = np.zeros(len(spans) + 1, np.int32)
    np.cumsum(spans[:, 1] - spans[:, 0], out=offsets[1:])
    joined = np.empty(offsets[-1], np.uint8)
    _gather(np.frombuffer(text, np.uint8), np.ascontiguousarray(spans), joined)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(joined)]
    return pa.Array.from_buffers(pa.binary(), len(spans), buffers)


@bare_kernel
def _gather(text: np.ndarray, spans: np.ndarray, out: np.ndarray) -> None:
    n = 0
    for row in range(len(spans)):
        for i in range(spans[row, 0], spans[row, 1]):
            out[n] = text[i]
            n += 1


@bare_kernel
def _header(text: np.ndarray, i: int, end: int, tags: np.ndarray) -> tuple[int, bool]:
    """Read tags up to the movetext. False if the next game's tags come instead."""
    newlines = 0
    while i < end:
        byte = text[i]
        if byte <= SPACE:
            newlines += byte == NEWLINE
            i += 1
        elif byte >= 128 and wide_blank(text, i, end):
            i += wide_blank(text, i, end)
        elif byte in (SEMICOLON, PERCENT):
            i = find(text, i, end, NEWLINE)
        elif byte == OPEN_COMMENT:
            i, closed = comment_end(text, i, end)
            if not closed:
                return i, False
        elif byte == OPEN_TAG:
            which, start, stop, after = tag_at(text, i, end)
            if which == NO_TAG:
                i = find(text, i, end, NEWLINE)
                continue
            if which != OTHER_TAG and tags[which, 0] and (which == EVENT or newlines > 1):
                return i, False
            is_sound = text[start - 1] == QUOTE and stop < end and text[stop] == QUOTE
            if is_sound or not tags[which, 0]:
                tags[which, 0], tags[which, 1] = start, stop
            i, newlines = after, 0
        else:
            break
    return i, True


@bare_kernel
def _movetext(
    text: np.ndarray, i: int, end: int, listed: bool, words: np.ndarray, n: int
) -> tuple[int, int, int, int]:
    """Add the main line's words. Returns where it stopped, the words so far, the result and the fault."""
    depth, fault, first = 0, WHOLE, n
    while i < end:
        byte = text[i]
        if byte <= SPACE or byte in (DOT, COMMA, QUOTE):
            i += 1
            continue
        if byte == OPEN_TAG and tag_at(text, i, end)[0] != NO_TAG:
            break
        # In a list, ";" taken for a comment would turn "e2e4;e7e5" into a game of one move.
        if listed and byte in (SEMICOLON, OPEN_TAG, CLOSE_TAG, APOSTROPHE):
            if n > first and starts_transcript(text, i, end):
                break
            i += 1
            continue
        if depth == 0 and n > first + 1 and text[i - 1] == NEWLINE and is_first_move(text, i, end):
            break
        if byte == OPEN_COMMENT:
            i, closed = comment_end(text, i, end)
            if not closed:
                return i, n, -1, CUT_SHORT
            continue
        if byte == SEMICOLON or (byte == PERCENT and text[i - 1] == NEWLINE):
            i = find(text, i, end, NEWLINE)
            continue
        if byte in (OPEN_LINE, CLOSE_LINE):
            depth += 1 if byte == OPEN_LINE else -1
            fault = TOO_DEEP if depth > MAX_NESTING else UNBALANCED if depth < 0 else fault
            i, depth = i + 1, max(depth, 0)
            continue
        if byte >= 128 and wide_blank(text, i, end):
            i += wide_blank(text, i, end)
            continue
        after = i + (byte == DOLLAR)
        while after < end and ZERO <= text[after] <= NINE:
            after += 1
        numbered = after > i and after < end and byte != ZERO
        if byte == DOLLAR or (numbered and text[after] == DOT):
            i = after
            continue
        if depth == 0 and (after > i or byte == STAR or byte >= 128):
            result, stop = result_at(text, i, end)
            if result >= 0:
                return stop, n, result, fault
        if numbered and (ENDS_WORD[text[after]] or wide_blank(text, after, end)):
            i = after
            continue
        start, i = i, i + 1
        while i < end and not ENDS_WORD[text[i]]:
            if text[i] >= 128 and wide_blank(text, i, end):
                break
            i += 1
        if depth == 0:
            words[n, 0], words[n, 1] = start, min(i, start + _MAX_WORD)
            n += 1
    return i, n, -1, fault if fault or not depth else UNBALANCED if i < end else CUT_SHORT


@bare_kernel
def _starts_game(text: np.ndarray, i: int, end: int) -> bool:
    return (text[i] == OPEN_TAG and tag_at(text, i, end)[0] != NO_TAG) or starts_movetext(text, i, end)


@bare_kernel
def _another_in_cell(text: np.ndarray, i: int, end: int) -> bool:
    while i < end and text[i] <= SPACE:
        i += 1
    return i < end and (
        starts_transcript(text, i, end)
        or is_first_move(text, i, end)
        or (text[i] == OPEN_TAG and _starts_game(text, i, end))
    )


@bare_kernel
def _game(
    text: np.ndarray, i: int, layout: int, game: np.ndarray, tags: np.ndarray, words: np.ndarray, n: int
) -> tuple[int, bool]:
    """Fill in `game`, a row of `Scan`. Returns where it stopped, and whether to pass over what is left."""
    start, first, result, noted, fault = i, n, -1, -1, CUT_SHORT
    limit = min(len(text), i + MAX_GAME_BYTES)
    end = limit if layout == PGN else min(limit, find(text, i, limit, layout) + 1)
    listed = layout != PGN and not (text[i] == OPEN_TAG and _starts_game(text, i, end))
    has_moves = True
    if not listed:
        i, has_moves = _header(text, i, end, tags)
    if has_moves:
        i, n, result, fault = _movetext(text, i, end, listed, words, n)
    if n > first and fault == WHOLE:
        noted = noted_result(text, int64(words[n - 1, 1]), i)
    if result < 0 and i >= limit and limit - start == MAX_GAME_BYTES:
        fault = TOO_LONG
    # Tags in the middle of a word are those of a file that was joined to a cut one.
    elif layout == PGN and fault == WHOLE and result < 0 and noted < 0 and (i >= end or text[i - 1] > SPACE):
        fault = UNENDED
    game[0], game[1], game[2], game[3], game[4] = start, n, result, noted, fault
    if layout == PGN:
        return i, fault == TOO_LONG and text[i - 1] != NEWLINE
    return i, text[i - 1] != layout and not _another_in_cell(text, i, end)


@bare_kernel
def _scan(
    text: np.ndarray,
    i: int,
    until: int,
    mid_line: bool,
    layout: int,
    games: np.ndarray,
    tags: np.ndarray,
    words: np.ndarray,
) -> tuple[int, int, bool]:
    count = n = int64(0)
    unclosed_until = 0  # spares a text of many open braces one long search for each
    while i < until and count < len(games):
        byte, end = text[i], min(len(text), i + MAX_GAME_BYTES)
        if mid_line:
            i = find(text, i, until, NEWLINE if layout == PGN else layout)
            mid_line = i == until
        elif byte <= SPACE or wide_blank(text, i, end):
            i += max(1, wide_blank(text, i, end))
        elif layout == LINES and byte in (HASH, PERCENT, SEMICOLON) and not starts_transcript(text, i, end):
            mid_line = True
        elif layout == PGN and byte == OPEN_COMMENT and i >= unclosed_until:
            after, closed = comment_end(text, i, end)
            i, unclosed_until = (after, 0) if closed else (i, after)
        elif layout != PGN or _starts_game(text, i, end):
            i, mid_line = _game(text, i, layout, games[count], tags[count], words, n)
            n = games[count, 1]
            count += 1
        else:
            mid_line = True
    return count, i, mid_line
