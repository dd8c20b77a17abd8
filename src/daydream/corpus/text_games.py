"""Reads the games in a text, after working out whether it is PGN, a move list, CSV or JSON."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain

from daydream.corpus.batch import ImportedBatch, build_batch
from daydream.corpus.pgn.lexer import LINE_LAYOUT, PGN_LAYOUT, lex_games
from daydream.corpus.pgn.tags import GameTags, raw_tag_values
from daydream.corpus.sources import TextStream
from daydream.corpus.tables.csv import find_games_header
from daydream.corpus.tables.json import flatten_json_rows
from daydream.corpus.tables.reader import GameTableReader
from daydream.corpus.tables.rows import group_rows
from daydream.game.rules import Rules

# This matches a line that starts with a PGN tag, but not within a cell of CSV, where quotes are doubled.
_TAG_LINE_OUTSIDE_CSV = re.compile(r'^[ \t]*\[\w+ "[^"]', re.MULTILINE)
_ANY_TAG = re.compile(rb'\[[ \t]*(?:[A-Za-z]\w{0,40}[ \t]*"|Event )')
# A line may start with a byte order mark where files were joined.
_LINE_WITH_FIRST_MOVE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*1[ \t]?\.", re.MULTILINE)
_RESULT = re.compile(rb"\s(?:1-0|0-1|1/2-1/2|\*)\s")


def read_text_games(text: TextStream, origin: str, rules: Rules) -> Iterator[ImportedBatch]:
    """Yield the games of a text, including those that must be skipped.

    `origin` goes into the corpus's column of that name.
    """
    is_pgn = _TAG_LINE_OUTSIDE_CSV.search(text.head)
    rows = None if is_pgn else text.rows(find_games_header)
    if rows is None:
        yield from _read_pgn_or_move_list(text, origin, rules)
        return
    reader = GameTableReader(text.name, origin, rules)
    for group in group_rows(flatten_json_rows(rows)):
        for batch, _ in reader.read(group):
            yield batch


def _read_pgn_or_move_list(text: TextStream, origin: str, rules: Rules) -> Iterator[ImportedBatch]:
    layout = LINE_LAYOUT if _is_move_list(text.first_block) else PGN_LAYOUT
    window = b""  # the part of the text that is in memory
    window_line = 1  # the line on which the window starts
    offset = 0  # Everything in the window before this has been lexed.
    skip_line = False
    games_read = 0
    for block in chain(text.blocks, [None]):  # None marks the end.
        window_line += window.count(b"\n", 0, offset)
        window = window[offset:] + (b"\n" if block is None else block)  # The lexer needs a last newline.
        offset = 0
        while True:
            lexed = lex_games(window, offset, layout, skip_line=skip_line, is_last=block is None)
            offset = lexed.stop
            skip_line = lexed.skip_line
            if not len(lexed.starts):
                break
            tags = GameTags(partial(raw_tag_values, window, lexed))
            locate = partial(_locate_game, text.name, window, window_line, games_read)
            yield build_batch(rules, window, lexed, tags, origin, locate)
            games_read += len(lexed.starts)


def _locate_game(name: str, window: bytes, window_line: int, games_before: int, row: int, offset: int) -> str:
    """Say where in its file a batch's game is, by the game's number and the line that `offset` is on."""
    line = window_line + window.count(b"\n", 0, offset)
    return f"{name}, game {games_before + row + 1:,} (line {line:,})"


def _is_move_list(first_block: bytes) -> bool:
    """Return whether a text has one game on each line. If not, it is read as PGN."""
    if _ANY_TAG.search(first_block):
        return False
    numbered_lines = len(_LINE_WITH_FIRST_MOVE.findall(first_block))
    if numbered_lines == 0:
        return True
    # PGN without tags has games that run over several lines, or that end in a result.
    filled_lines = sum(bool(line.strip()) for line in first_block.splitlines())
    return numbered_lines == filled_lines and not _RESULT.search(first_block + b"\n")
