"""The game that a recorded attempt was made in, from its row's moves and FEN."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from daydream.corpus.pgn.compiled_replay import AMBIGUOUS, ILLEGAL, MOVE
from daydream.corpus.pgn.replay import replay
from daydream.game import san
from daydream.game.fen import BadFen, read_fen
from daydream.game.games import Game, GeneratorGame, new_game
from daydream.game.rules import Backend, Rules
from daydream.near_misses.answers import MOVE_NUMBER
from daydream.util.limits import MAX_GAME_PLIES
from daydream.util.text import printable, writable

GAMES_AT_ONCE = 5000

_FEN_TAG = re.compile(r'\[\s*FEN\s+"([^"]*)"\s*]', re.I)
# Tags, comments, move numbers, glyphs, a result, and the punctuation of a list that was saved as text.
_NO_MOVE = re.compile(
    rf"""\[\s*\w+\s+"[^"]*"\s*]|\{{[^}}]*}}|(?<![\w=/-]){MOVE_NUMBER}|\.\.\.|\$\d+"""
    r"""|(?:1-0|0-1|1/2-1/2|\*)\s*$|[;,\[\]'"]"""
)


class Transcript(NamedTuple):
    """A game as a row gives it."""

    words: str  # The moves, with a space between them.
    start_fen: str  # From a tag among the moves. It is empty for the rule set's own start.
    row_fen: str  # From the row's own column. It may be where the moves start or where they lead.

    @classmethod
    def of(cls, values: dict[str, Any]) -> "Transcript":
        moves = values.get("moves")
        text = writable(moves if isinstance(moves, str) else " ".join(moves or []))
        tag = _FEN_TAG.search(text)
        fen = (values.get("fen") or "").strip()
        return cls(" ".join(_NO_MOVE.sub(" ", text).split()), tag[1].strip() if tag else "", fen)


class Replayed(NamedTuple):
    game: Game
    fen: str | None = None  # Where its moves start, unless that is the rule set's own start.


def replayed(
    transcripts: Sequence[Transcript], rules: Rules, whole: bool = False
) -> Iterator[Replayed | str]:
    """Each game after its moves, or else what is wrong with it. Unless `whole`, it may lack its history."""
    for first in range(0, len(transcripts), GAMES_AT_ONCE):
        some = transcripts[first : first + GAMES_AT_ONCE]
        usual = ["" if each.start_fen or _is_too_long(each) else each.words for each in some]
        for transcript, from_start in zip(some, _from_the_start(usual, rules, whole), strict=True):
            if _is_too_long(transcript):
                yield f"its moves pass the limit of {MAX_GAME_PLIES:,} plies"
            else:
                yield _with_its_fens(transcript, from_start, rules)


def _is_too_long(transcript: Transcript) -> bool:
    return transcript.words.count(" ") >= MAX_GAME_PLIES


def _with_its_fens(transcript: Transcript, from_start: Replayed | str, rules: Rules) -> Replayed | str:
    """Many logs give the current position beside the moves that led to it. Any other FEN is the start."""
    words, start_fen, row_fen = transcript
    played = _from_fen(start_fen, words, rules) if start_fen else from_start
    if not row_fen or row_fen == "startpos":
        return played
    if words and not isinstance(played, str) and played.game.fen.split()[:2] == row_fen.split()[:2]:
        return played
    if start_fen and words and start_fen.split()[:2] != row_fen.split()[:2]:
        return (
            played if isinstance(played, str) else 'its "fen" is neither its FEN tag nor where its moves lead'
        )
    return _from_fen(row_fen, words, rules)


def _from_the_start(games: Sequence[str], rules: Rules, whole: bool) -> Iterator[Replayed | str]:
    """These games are replayed together, by compiled code."""
    listed = [text.encode().split() for text in games]
    words = [word for own in listed for word in own]
    ends = np.cumsum([len(own) for own in listed])
    played = replay(rules, pa.array(words, pa.binary()).dictionary_encode(), ends)
    for row, fault in enumerate(played.faults.tolist()):
        if fault != MOVE:
            what = {ILLEGAL: "is illegal", AMBIGUOUS: "is ambiguous"}.get(fault, "is no move")
            yield _bad_word(words[played.culprits[row]].decode(), what, len(played.moves[row]), rules)
        elif rules.backend is not Backend.ENGINE and not whole:
            yield Replayed(GeneratorGame(rules, position=played.reached[row : row + 1]))
        else:
            yield Replayed(new_game(rules).extend(played.moves[row].as_py()))


def _from_fen(fen: str, words: str, rules: Rules) -> Replayed | str:
    try:
        set_up = read_fen(rules, fen.split())
    except BadFen as fault:
        return f"its FEN is not a position of {rules.name}: {printable(str(fault))}"
    # A field that is passed over might have been the castling rights. EPD's operations follow all the fields.
    if set_up.unread and len(fen.split()) - len(set_up.unread) < 4:
        return f'its FEN has "{printable(set_up.unread[0][:20])}", which is no field of a FEN'
    game = new_game(rules, fen=set_up.fen).extend(set_up.moves)
    for word in (word for word in words.split() if not san.is_remark(word)):
        pattern = san.parse(rules, word)
        moves = (
            (san.matching_moves(game, pattern) or san.castlings_spelt_otherwise(game, pattern))
            if pattern
            else []
        )
        if len(moves) != 1:
            what = "is ambiguous" if moves else "is illegal" if pattern else "is no move"
            return f"{_bad_word(word, what, len(game.moves) - len(set_up.moves), rules)}, from its FEN"
        game.push(moves[0])
    return Replayed(game, set_up.fen)


def _bad_word(word: str, what: str, plies_before: int, rules: Rules) -> str:
    return f'"{printable(word[:20])}" {what} at ply {plies_before + 1} of its moves, in {rules.name}'
