"""The compiled lexer, which finds each game's tags and the words of its main line.

It knows no rules of chess. A *word* is anything in the main line that is not a move number, a comment, a
numeric annotation such as "$4", or the result. The lexer copies no text. It returns *spans*, each of which is
a start offset and an end offset.

In the kernels, `text` is an array of UTF-8 bytes, `i` is the current offset, and `end` is the offset at which
to stop reading.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba import int64

from daydream.corpus.pgn.tokens import (
    APOSTROPHE,
    CLOSE_TAG,
    CLOSE_VARIATION,
    COMMA,
    DOLLAR,
    DOT,
    ENDS_WORD,
    EVENT_TAG,
    FIRST_NON_ASCII,
    HASH,
    NEWLINE,
    NINE,
    NO_RESULT,
    NO_TAG,
    OPEN_COMMENT,
    OPEN_TAG,
    OPEN_VARIATION,
    OTHER_TAG,
    PERCENT,
    QUOTE,
    RESULT_BY_INDEX,
    SEMICOLON,
    SPACE,
    STAR,
    ZERO,
    find_byte,
    find_result_in_comment,
    read_result,
    read_tag,
    skip_comment,
    starts_first_move,
    starts_movetext,
    starts_transcript,
    unicode_blank_length,
)
from daydream.game.movegen.jit import bare_kernel
from daydream.game.movegen.tables import Record

MAX_GAME_BYTES = 1 << 20
MAX_VARIATION_DEPTH = 100
_MAX_GAMES_PER_CALL = 8192
_MAX_WORD_BYTES = 32  # No move is longer, so the rest of a word is not worth reading.

# A layout says how games are separated. Its value is the byte that ends a game, with or without a result.
PGN_LAYOUT = -1  # No byte does.
LINE_LAYOUT = NEWLINE  # A move list has one game on each line.
CELL_LAYOUT = 0x1E  # The cells of a table are joined with ASCII's record separator.

# What is wrong with a game's text.
WHOLE = 0  # Nothing is wrong.
UNENDED = 1  # Nothing in the text shows that the game is whole. Its last position still may.
CUT_SHORT = 2  # The text ends before the moves, or within a comment or a variation.
TOO_LONG = 3  # The text is longer than MAX_GAME_BYTES.
TOO_DEEP = 4  # Variations nest deeper than MAX_VARIATION_DEPTH.
UNBALANCED = 5  # The brackets of the variations do not pair up.

# What the kernels record about a game. `LexedGames` explains the fields.
_LEXED_GAME = np.dtype([(name, "i8") for name in ("start", "word_end", "result", "comment_result", "fault")])


class LexedGames(NamedTuple):
    """The games that one call of `lex_games` found."""

    starts: np.ndarray
    """[games] The offset of each game in the text."""
    word_ends: np.ndarray
    """[games] A game's words are the rows of `word_spans` from the previous game's end up to its own."""
    results: np.ndarray
    """[games] The result that ends the moves, or None."""
    comment_results: np.ndarray
    """[games] The result in a comment after the moves, or None."""
    faults: np.ndarray
    """[games] What is wrong with each game's text, or WHOLE."""
    tag_spans: np.ndarray
    """[games, tags, 2] The span of the value of each tag in TAG_NAMES. An absent tag's span is empty."""
    word_spans: np.ndarray
    """[words, 2] The span of every word, game after game."""
    stop: int
    """The offset at which the next call must start."""
    skip_line: bool
    """Whether the next call starts within a line, or a cell, whose rest it must skip."""


def lex_games(text: bytes, start: int, layout: int, *, skip_line: bool, is_last: bool) -> LexedGames:
    """Find some games from the offset `start` on. Call it again from the result's `stop` until it finds none.

    `is_last` says that no more text follows. Such a text must end in a newline, or under CELL_LAYOUT in that
    layout's byte. In any other text, no game is started within the last MAX_GAME_BYTES, because the game
    might go on in the text that follows.
    """
    games = np.empty(_MAX_GAMES_PER_CALL, _LEXED_GAME)
    tag_spans = np.zeros((_MAX_GAMES_PER_CALL, OTHER_TAG + 1, 2), np.int32)
    word_spans = np.empty((len(text), 2), np.int32)
    start_limit = len(text) if is_last else len(text) - MAX_GAME_BYTES
    game_count, stop, skip_line = _read_games(
        np.frombuffer(text, np.uint8), start, start_limit, skip_line, layout, games, tag_spans, word_spans
    )
    games = games[:game_count]
    word_count = games["word_end"][-1] if game_count else 0
    return LexedGames(
        starts=games["start"].copy(),
        word_ends=games["word_end"].copy(),
        results=RESULT_BY_INDEX[games["result"]],
        comment_results=RESULT_BY_INDEX[games["comment_result"]],
        faults=games["fault"].copy(),
        tag_spans=tag_spans[:game_count],
        word_spans=word_spans[:word_count],
        stop=stop,
        skip_line=skip_line,
    )


def extract_spans(text: bytes, spans: np.ndarray) -> pa.BinaryArray:
    """Return the text of each span. `spans` has the shape [count, 2]."""
    offsets = np.zeros(len(spans) + 1, np.int32)
    np.cumsum(spans[:, 1] - spans[:, 0], out=offsets[1:])
    joined = np.empty(offsets[-1], np.uint8)
    _copy_spans(np.frombuffer(text, np.uint8), np.ascontiguousarray(spans), joined)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(joined)]  # The first would mark nulls.
    return pa.Array.from_buffers(pa.binary(), len(spans), buffers)


@bare_kernel
def _copy_spans(text: np.ndarray, spans: np.ndarray, out: np.ndarray) -> None:
    copied = 0
    for row in range(len(spans)):
        for i in range(spans[row, 0], spans[row, 1]):
            out[copied] = text[i]
            copied += 1


@bare_kernel
def _read_games(
    text: np.ndarray,
    i: int,
    start_limit: int,
    skip_line: bool,
    layout: int,
    games: np.ndarray,
    tag_spans: np.ndarray,
    word_spans: np.ndarray,
) -> tuple[int, int, bool]:
    """Fill the three arrays with the games that start before `start_limit`, and skip the text between them.

    Return the number of games, the offset reached, and whether the rest of its line is still to be skipped.
    """
    game_count = int64(0)
    word_count = int64(0)
    # No "{" before this offset is closed. That spares a text of many open braces a long search for each.
    unclosed_until = 0
    while i < start_limit and game_count < len(games):
        byte = text[i]
        end = min(len(text), i + MAX_GAME_BYTES)
        if skip_line:
            i = find_byte(text, i, start_limit, NEWLINE if layout == PGN_LAYOUT else layout)
            skip_line = i == start_limit
        elif byte <= SPACE or unicode_blank_length(text, i, end):
            i += max(1, unicode_blank_length(text, i, end))
        elif (
            layout == LINE_LAYOUT
            and byte in (HASH, PERCENT, SEMICOLON)
            and not starts_transcript(text, i, end)
        ):
            skip_line = True  # The line is a comment.
        elif layout == PGN_LAYOUT and byte == OPEN_COMMENT and i >= unclosed_until:
            after_comment, is_closed = skip_comment(text, i, end)
            if is_closed:
                i = after_comment
            else:
                unclosed_until = after_comment
        elif layout != PGN_LAYOUT or _starts_tag(text, i, end) or starts_movetext(text, i, end):
            game = games[game_count]
            i, skip_line = _read_game(text, i, layout, game, tag_spans[game_count], word_spans, word_count)
            word_count = game.word_end
            game_count += 1
        else:
            skip_line = True  # The line is prose between the games.
    return game_count, i, skip_line


@bare_kernel
def _read_game(
    text: np.ndarray,
    i: int,
    layout: int,
    game: Record,
    tag_spans: np.ndarray,
    word_spans: np.ndarray,
    word_count: int,
) -> tuple[int, bool]:
    """Read the game at `i` into `game` and `tag_spans`, and add its words after the first `word_count`.

    Return the offset reached, and whether to skip the rest of the line or the cell.
    """
    start = i
    first_word = word_count
    limit = min(len(text), start + MAX_GAME_BYTES)
    end = limit if layout == PGN_LAYOUT else min(limit, find_byte(text, start, limit, layout) + 1)

    is_move_list = layout != PGN_LAYOUT and not _starts_tag(text, i, end)
    has_movetext = True
    if not is_move_list:
        i, has_movetext = _read_header(text, i, end, tag_spans)
    result = NO_RESULT
    fault = CUT_SHORT
    if has_movetext:
        i, word_count, result, fault = _read_movetext(text, i, end, is_move_list, word_spans, word_count)
    comment_result = NO_RESULT
    if word_count > first_word and fault == WHOLE:
        last_word_end = int64(word_spans[word_count - 1, 1])
        comment_result = find_result_in_comment(text, last_word_end, i)

    has_result = result != NO_RESULT or comment_result != NO_RESULT
    if result == NO_RESULT and i >= limit and limit - start == MAX_GAME_BYTES:
        fault = TOO_LONG
    # The start of the next game shows that this one is whole, but only if a blank comes between them.
    # Tags in the middle of a word are those of a file that was joined to a cut one.
    elif layout == PGN_LAYOUT and fault == WHOLE and not has_result and (i >= end or text[i - 1] > SPACE):
        fault = UNENDED

    game.start = start
    game.word_end = word_count
    game.result = result
    game.comment_result = comment_result
    game.fault = fault
    if layout == PGN_LAYOUT:
        return i, fault == TOO_LONG and text[i - 1] != NEWLINE
    return i, text[i - 1] != layout and not _another_game_follows(text, i, end)


@bare_kernel
def _read_header(text: np.ndarray, i: int, end: int, tag_spans: np.ndarray) -> tuple[int, bool]:
    """Read one game's tags into `tag_spans`. Return the offset reached, and whether movetext may follow.

    None follows if the next game's tags come first, or if a comment is never closed.
    """
    newlines_since_tag = 0
    while i < end:
        byte = text[i]
        if byte <= SPACE:
            newlines_since_tag += byte == NEWLINE
            i += 1
        elif byte >= FIRST_NON_ASCII and unicode_blank_length(text, i, end):
            i += unicode_blank_length(text, i, end)
        elif byte in (SEMICOLON, PERCENT):
            i = find_byte(text, i, end, NEWLINE)
        elif byte == OPEN_COMMENT:
            i, is_closed = skip_comment(text, i, end)
            if not is_closed:
                return i, False
        elif byte == OPEN_TAG:
            tag, value_start, value_end, after_tag = read_tag(text, i, end)
            if tag == NO_TAG:
                i = find_byte(text, i, end, NEWLINE)
                continue
            is_repeat = tag != OTHER_TAG and tag_spans[tag, 0] != 0
            if is_repeat and (tag == EVENT_TAG or newlines_since_tag > 1):
                return i, False  # The tag belongs to the next game.
            is_quoted = text[value_start - 1] == QUOTE and value_end < end and text[value_end] == QUOTE
            if is_quoted or not is_repeat:  # A malformed tag never replaces an earlier one.
                tag_spans[tag, 0] = value_start
                tag_spans[tag, 1] = value_end
            i = after_tag
            newlines_since_tag = 0
        else:
            break
    return i, True


@bare_kernel
def _read_movetext(
    text: np.ndarray, i: int, end: int, is_move_list: bool, word_spans: np.ndarray, word_count: int
) -> tuple[int, int, int, int]:
    """Add the words of one game's main line to `word_spans`, up to its result or the start of the next game.

    Return the offset reached, the new number of words, the index of the result's spelling, and the fault.
    """
    first_word = word_count
    depth = 0  # the number of open variations
    fault = WHOLE
    while i < end:
        byte = text[i]
        if byte <= SPACE or byte in (DOT, COMMA, QUOTE):
            i += 1
            continue

        # The next game may start here.
        if byte == OPEN_TAG and _starts_tag(text, i, end):
            break
        # In a move list these only separate moves. If ";" opened a comment, "e2e4;e7e5" would lose a move.
        if is_move_list and byte in (SEMICOLON, OPEN_TAG, CLOSE_TAG, APOSTROPHE):
            if word_count > first_word and starts_transcript(text, i, end):
                break
            i += 1
            continue
        is_past_first_move = depth == 0 and word_count > first_word + 1
        if is_past_first_move and text[i - 1] == NEWLINE and starts_first_move(text, i, end):
            break

        # Comments, the brackets of variations, and blanks from outside ASCII are skipped.
        if byte == OPEN_COMMENT:
            i, is_closed = skip_comment(text, i, end)
            if not is_closed:
                return i, word_count, NO_RESULT, CUT_SHORT
            continue
        if byte == SEMICOLON or (byte == PERCENT and text[i - 1] == NEWLINE):
            i = find_byte(text, i, end, NEWLINE)
            continue
        if byte in (OPEN_VARIATION, CLOSE_VARIATION):
            depth += 1 if byte == OPEN_VARIATION else -1
            if depth > MAX_VARIATION_DEPTH:
                fault = TOO_DEEP
            elif depth < 0:
                fault = UNBALANCED
                depth = 0
            i += 1
            continue
        if byte >= FIRST_NON_ASCII and unicode_blank_length(text, i, end):
            i += unicode_blank_length(text, i, end)
            continue

        # Digits may be an annotation ("$4"), a move number ("12." or "12"), a result, or castling ("0-0").
        after_digits = i + 1 if byte == DOLLAR else i
        while after_digits < end and ZERO <= text[after_digits] <= NINE:
            after_digits += 1
        may_be_move_number = i < after_digits < end and byte != ZERO
        if byte == DOLLAR or (may_be_move_number and text[after_digits] == DOT):
            i = after_digits
            continue
        may_be_result = after_digits > i or byte == STAR or byte >= FIRST_NON_ASCII  # "½" is not ASCII.
        if depth == 0 and may_be_result:
            result, after_result = read_result(text, i, end)
            if result != NO_RESULT:
                return after_result, word_count, result, fault
        if may_be_move_number and (
            ENDS_WORD[text[after_digits]] or unicode_blank_length(text, after_digits, end)
        ):
            i = after_digits
            continue

        # Anything else is a word.
        word_start = i
        i += 1
        while i < end and not ENDS_WORD[text[i]]:
            if text[i] >= FIRST_NON_ASCII and unicode_blank_length(text, i, end):
                break
            i += 1
        if depth == 0:
            word_spans[word_count, 0] = word_start
            word_spans[word_count, 1] = min(i, word_start + _MAX_WORD_BYTES)
            word_count += 1

    if fault == WHOLE and depth > 0:
        fault = UNBALANCED if i < end else CUT_SHORT
    return i, word_count, NO_RESULT, fault


@bare_kernel
def _starts_tag(text: np.ndarray, i: int, end: int) -> bool:
    return text[i] == OPEN_TAG and read_tag(text, i, end)[0] != NO_TAG


@bare_kernel
def _another_game_follows(text: np.ndarray, i: int, end: int) -> bool:
    """Return whether another game starts after the blanks at `i`. A line or a cell may hold several games."""
    while i < end and text[i] <= SPACE:
        i += 1
    if i >= end:
        return False
    return starts_transcript(text, i, end) or starts_first_move(text, i, end) or _starts_tag(text, i, end)
