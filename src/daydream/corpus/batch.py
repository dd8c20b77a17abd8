"""Builds a batch of games from the lexer's output, and decides which of them must be skipped, and why."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from daydream.corpus.pgn import lexer
from daydream.corpus.pgn.compiled_replay import AMBIGUOUS, ILLEGAL, MOVE, NULL_MOVE, UNREADABLE
from daydream.corpus.pgn.lexer import LexedGames, extract_spans
from daydream.corpus.pgn.replay import ReplayedGames, decode_word, replay
from daydream.corpus.pgn.tags import GameTags, forfeit_result, has_bot_player, tag_columns
from daydream.corpus.pgn.time_controls import convert_minutes_to_seconds
from daydream.corpus.pgn.variant_tags import has_set_up_position, is_other_variant
from daydream.corpus.schema import SCHEMA
from daydream.game.games import new_game
from daydream.game.rules import Rules
from daydream.util.limits import MAX_GAME_PLIES
from daydream.util.text import printable

# These are reasons for skipping a game, as an import's summary shows them.
OTHER_VARIANT = "another variant"
ILLEGAL_MOVE = "illegal move"
UNREADABLE_MOVE = "unreadable move"
_SET_UP_POSITION = "set-up position"
_NO_MOVES = "no moves"
_FORFEIT = "forfeit"
_UNREADABLE_ROW = "unreadable row"
_TOO_LONG = "too long"


class _FaultWording(NamedTuple):
    """How a fault is shown: as the reason that games are counted by, and as an explanation for one game."""

    reason: str
    explanation: str


# The faults that the replay finds in a word. Each explanation follows the word itself.
_WORD_FAULTS = {
    NULL_MOVE: _FaultWording("null move", "is a null move"),
    UNREADABLE: _FaultWording(UNREADABLE_MOVE, "is not a move in {rules}"),
    ILLEGAL: _FaultWording(ILLEGAL_MOVE, "is not legal at ply {ply} in {rules}"),
    AMBIGUOUS: _FaultWording("ambiguous move", "fits more than one legal move at ply {ply}"),
}
# The faults that the lexer finds in a game's text.
_TEXT_FAULTS = {
    lexer.UNENDED: _FaultWording(
        "cut short", "it is cut short: no result (1-0, 0-1, 1/2-1/2 or *) ends its moves."
    ),
    lexer.CUT_SHORT: _FaultWording(
        "cut short", "it is cut short, before its moves or within a comment or a variation."
    ),
    lexer.TOO_LONG: _FaultWording(
        _TOO_LONG, f"it is longer than the limit of {lexer.MAX_GAME_BYTES:,} bytes."
    ),
    lexer.TOO_DEEP: _FaultWording(
        "nested too deep", f"its variations nest deeper than the limit of {lexer.MAX_VARIATION_DEPTH}."
    ),
    lexer.UNBALANCED: _FaultWording("unpaired bracket", "the brackets of its variations do not pair up."),
}
_LANGUAGE_BY_PIECE_LETTER = {
    "S": "German",
    "L": "German or Dutch",
    "C": "French, Spanish or Italian",
    **dict.fromkeys("TDFA", "another language's"),
}
_PIECE_MOVE = re.compile(r".\w?x?[a-h]\d")


class ImportedBatch(NamedTuple):
    """Up to a few thousand games as they were read, including those that must be skipped."""

    games: pa.Table
    """The games, in the corpus's schema."""
    bots: np.ndarray
    """For each game, whether either player is a bot."""
    reasons: np.ndarray
    """For each game, the reason why it must be skipped, or "" if it is usable."""
    explain_skip: Callable[[int], str]
    """Given the row of a skipped game, this returns one line that says where it is and what is wrong."""
    tags: GameTags
    """The games' tags, including those that have no column in the corpus."""


def build_batch(
    rules: Rules,
    text: bytes,
    lexed: LexedGames,
    tags: GameTags,
    origin: str,
    locate: Callable[[int, int], str],
    row_faults: Mapping[int, str] = {},
) -> ImportedBatch:
    """Replay the games that the lexer found in `text`, and return them as a batch.

    `origin` goes into the corpus's column of that name. `locate` takes a game's index and an offset in
    `text`, and says where that is in the user's file. `row_faults` is for games from a table: by the game's
    index, it says why the game's row could not be read.
    """
    words = extract_spans(text, lexed.word_spans).dictionary_encode()
    replayed = replay(rules, words, lexed.word_ends)
    plies = replayed.moves.value_lengths().to_numpy()
    is_unplayed_forfeit = _accept_forfeit_marks(text, lexed, replayed, tags)
    _accept_finished_games(rules, lexed, replayed)

    # A later reason overwrites an earlier one, which it may have caused: another variant has illegal moves.
    reasons = np.full(len(plies), "", object)
    reasons[plies == 0] = _NO_MOVES
    for fault, wording in _WORD_FAULTS.items():
        reasons[replayed.faults == fault] = wording.reason
    for fault, wording in _TEXT_FAULTS.items():
        reasons[lexed.faults == fault] = wording.reason
    reasons[plies > MAX_GAME_PLIES] = _TOO_LONG
    reasons[is_unplayed_forfeit] = _FORFEIT
    reasons[has_set_up_position(tags, rules)] = _SET_UP_POSITION
    reasons[is_other_variant(tags, rules)] = OTHER_VARIANT
    reasons[list(row_faults)] = _UNREADABLE_ROW

    def explain_skip(row: int) -> str:
        offset = lexed.starts[row]
        if row in row_faults:
            cause = f"{row_faults[row]}."
        elif reasons[row] == OTHER_VARIANT:
            cause = f'its variant is "{tags.get("variant")[row]}", not {rules.name}.'
        elif reasons[row] == _SET_UP_POSITION:
            cause = f"its FEN tag is not the start position of {rules.name}."
        elif reasons[row] == _FORFEIT:
            cause = "it is a forfeit, with no moves."
        elif plies[row] > MAX_GAME_PLIES:
            cause = f"it is longer than the limit of {MAX_GAME_PLIES:,} plies."
        elif lexed.faults[row] != lexer.WHOLE:
            cause = _TEXT_FAULTS[lexed.faults[row]].explanation
        elif replayed.faults[row] != MOVE:
            offset, word_end = lexed.word_spans[replayed.culprits[row]]
            word = decode_word(text[offset:word_end])
            cause = _explain_bad_word(rules, word, replayed.faults[row], ply=plies[row] + 1)
        else:
            cause = "it has no moves."
        return f"{locate(row, int(offset))}: {cause}"

    games = _build_table(text, lexed, replayed, tags, origin)
    return ImportedBatch(games, has_bot_player(tags), reasons, explain_skip, tags)


def _build_table(
    text: bytes, lexed: LexedGames, replayed: ReplayedGames, tags: GameTags, origin: str
) -> pa.Table:
    """Return the games in the corpus's schema. A column that the text cannot fill is null."""
    game_count = len(lexed.starts)
    columns = {field.name: pa.nulls(game_count, field.type) for field in SCHEMA}
    columns |= tag_columns(tags, lexed)
    columns["moves"] = replayed.moves
    columns["origin"] = pa.repeat(origin, game_count)
    columns["time_control"] = convert_minutes_to_seconds(columns["time_control"], text, lexed)
    return pa.table(list(columns.values()), schema=SCHEMA)


def _accept_forfeit_marks(
    text: bytes, lexed: LexedGames, replayed: ReplayedGames, tags: GameTags
) -> np.ndarray:
    """Clear the faults of each game that ends in a forfeit's mark, such as "+/-", in place of a result.

    After moves, "+/-" is an annotator's judgement, unless the Result tag has such a mark too.
    Return for each game whether it was forfeited without a move.
    """
    tag_says_forfeit = tags.satisfies("result", lambda result: bool(forfeit_result(result)))
    plies = replayed.moves.value_lengths().to_numpy()
    has_words = np.diff(lexed.word_ends, prepend=0) > 0
    is_unplayed_forfeit = tag_says_forfeit & ~has_words
    for row in np.flatnonzero(has_words & (tag_says_forfeit | (plies == 0))):
        last_word = lexed.word_ends[row] - 1
        start, end = lexed.word_spans[last_word]
        earlier_words_are_good = replayed.faults[row] == MOVE or replayed.culprits[row] == last_word
        text_is_good = lexed.faults[row] in (lexer.WHOLE, lexer.UNENDED)
        if earlier_words_are_good and text_is_good and forfeit_result(decode_word(text[start:end])):
            is_unplayed_forfeit[row] = plies[row] == 0
            replayed.faults[row] = MOVE
            lexed.faults[row] = lexer.WHOLE
    return is_unplayed_forfeit


def _accept_finished_games(rules: Rules, lexed: LexedGames, replayed: ReplayedGames) -> None:
    """Mark as whole each game that lacks a result but has no legal move left, so that it cannot be cut."""
    for row in np.flatnonzero((lexed.faults == lexer.UNENDED) & (replayed.faults == MOVE)):
        game = new_game(rules).extend(replayed.moves[row].as_py())
        if not game.legal:
            lexed.faults[row] = lexer.WHOLE


def _explain_bad_word(rules: Rules, word: str, fault: int, ply: int) -> str:
    """Say why a word could not be played, with a hint if it seems to have a foreign piece letter."""
    explanation = _WORD_FAULTS[fault].explanation.format(rules=rules.name, ply=ply)
    sentence = f'"{printable(word)}" {explanation}.'
    language = _LANGUAGE_BY_PIECE_LETTER.get(word[0])
    if language and word[0].lower() not in rules.pieces and _PIECE_MOVE.match(word):
        sentence += f" The file seems to use {language} piece letters; export it in English."
    return sentence
