"""A few thousand games as they were read, usable or not."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from daydream.corpus.pgn import compiled_replay as resolve
from daydream.corpus.pgn import lexer as scan
from daydream.corpus.pgn.replay import Replay, replay, spelling
from daydream.corpus.pgn.tags import Tags, columns, forfeit_result, has_bot
from daydream.corpus.pgn.time_controls import in_seconds
from daydream.corpus.pgn.variant_tags import is_other_variant, is_set_up
from daydream.corpus.schema import SCHEMA
from daydream.game.games import new_game
from daydream.game.rules import Rules
from daydream.util.limits import MAX_GAME_PLIES
from daydream.util.text import printable

OTHER_VARIANT, SET_UP, NO_MOVES = "another variant", "set-up position", "no moves"
FORFEIT, BAD_ROW = "forfeit", "unreadable row"
TOO_LONG = "too long"
_BAD_WORD = {
    resolve.NULL: ("null move", "is a null move"),
    resolve.UNREADABLE: ("unreadable move", "is not a move in {rules}"),
    resolve.ILLEGAL: ("illegal move", "is not legal at ply {ply} in {rules}"),
    resolve.AMBIGUOUS: ("ambiguous move", "fits more than one legal move at ply {ply}"),
}
_BAD_TEXT = {
    scan.UNENDED: ("cut short", "it is cut short: no result (1-0, 0-1, 1/2-1/2 or *) ends its moves."),
    scan.CUT_SHORT: ("cut short", "it is cut short, before its moves or within a comment or a variation."),
    scan.TOO_LONG: (TOO_LONG, f"it is longer than the limit of {scan.MAX_GAME_BYTES:,} bytes."),
    scan.TOO_DEEP: ("nested too deep", f"its variations nest deeper than the limit of {scan.MAX_NESTING}."),
    scan.UNBALANCED: ("unpaired bracket", "the brackets of its variations do not pair up."),
}
_LANGUAGES = {"S": "German", "L": "German or Dutch", "C": "French, Spanish or Italian"} | dict.fromkeys(
    "TDFA", "another language's"
)


class Batch(NamedTuple):
    games: pa.Table  # in the corpus's schema
    bots: np.ndarray
    reasons: np.ndarray  # why each game cannot be used; "" if it can
    explain: Callable[[int], str]  # one line on an unusable row: its file, its place and its fault
    tags: Tags


def build_batch(
    rules: Rules,
    text: bytes,
    found: scan.Scan,
    tags: Tags,
    origin: str,
    place: Callable[[int, int], str],
    bad_rows: Mapping[int, str] = {},
) -> Batch:
    """Replay scanned games. `place` names a game from its row and an offset in `text`."""
    count = len(found.starts)
    played = replay(rules, scan.cut_out(text, found.words).dictionary_encode(), found.word_ends)
    plies = played.moves.value_lengths().to_numpy()
    forfeits = _settle_forfeits(text, found, played, tags)
    _settle_mates(rules, found, played)
    # Later causes win: they are what makes the earlier ones appear.
    reasons = np.full(count, "", object)
    reasons[plies == 0] = NO_MOVES
    for faults, meanings in ((played.faults, _BAD_WORD), (found.faults, _BAD_TEXT)):
        for fault, (reason, _) in meanings.items():
            reasons[faults == fault] = reason
    reasons[plies > MAX_GAME_PLIES] = TOO_LONG
    reasons[forfeits] = FORFEIT
    reasons[is_set_up(tags, rules)] = SET_UP
    reasons[is_other_variant(tags, rules)] = OTHER_VARIANT
    reasons[list(bad_rows)] = BAD_ROW

    def explain(row: int) -> str:
        offset = found.starts[row]
        if row in bad_rows:
            cause = f"{bad_rows[row]}."
        elif reasons[row] == OTHER_VARIANT:
            cause = f'its variant is "{tags.get("variant")[row]}", not {rules.name}.'
        elif reasons[row] == SET_UP:
            cause = f"its FEN tag is not the start position of {rules.name}."
        elif reasons[row] == FORFEIT:
            cause = "it is a forfeit, with no moves."
        elif plies[row] > MAX_GAME_PLIES:
            cause = f"it is longer than the limit of {MAX_GAME_PLIES:,} plies."
        elif found.faults[row]:
            cause = _BAD_TEXT[found.faults[row]][1]
        elif played.faults[row]:
            offset, end = found.words[played.culprits[row]]
            cause = _bad_word(rules, spelling(text[offset:end]), played.faults[row], plies[row] + 1)
        else:
            cause = "it has no moves."
        return f"{place(row, int(offset))}: {cause}"

    known = {"moves": played.moves, "origin": pa.repeat(origin, count), **columns(tags, found)}
    known["time_control"] = in_seconds(known["time_control"], text, found)
    games = pa.table([known.get(field.name, pa.nulls(count, field.type)) for field in SCHEMA], schema=SCHEMA)
    return Batch(games, has_bot(tags), reasons, explain, tags)


def _settle_forfeits(text: bytes, found: scan.Scan, played: Replay, tags: Tags) -> np.ndarray:
    """Which games were forfeited unplayed. In one that has moves, the mark does for a result.

    After moves, "+/-" is an annotator's judgement unless the Result tag has such a mark too.
    """
    tagged = tags.test("result", lambda mark: bool(forfeit_result(mark)))
    plies = played.moves.value_lengths().to_numpy()
    words = np.diff(found.word_ends, prepend=0)
    unplayed = tagged & (words == 0)
    for row in np.flatnonzero((words > 0) & (tagged | (plies == 0))):
        last = found.word_ends[row] - 1
        start, end = found.words[last]
        sound = not played.faults[row] or played.culprits[row] == last
        if sound and forfeit_result(spelling(text[start:end])) and found.faults[row] <= scan.UNENDED:
            unplayed[row] = plies[row] == 0
            played.faults[row] = resolve.MOVE
            found.faults[row] = scan.WHOLE
    return unplayed


def _settle_mates(rules: Rules, found: scan.Scan, played: Replay) -> None:
    """A game that could not go on is whole, with or without a result."""
    for row in np.flatnonzero((found.faults == scan.UNENDED) & (played.faults == resolve.MOVE)):
        if not new_game(rules).extend(played.moves[row].as_py()).legal:
            found.faults[row] = scan.WHOLE


def _bad_word(rules: Rules, word: str, fault: int, ply: int) -> str:
    cause = f'"{printable(word)}" {_BAD_WORD[fault][1].format(rules=rules.name, ply=ply)}.'
    if word[0] in _LANGUAGES and word[0].lower() not in rules.pieces and re.match(r".\w?x?[a-h]\d", word):
        cause += f" The file seems to use {_LANGUAGES[word[0]]} piece letters; export it in English."
    return cause
