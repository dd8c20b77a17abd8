"""Rebuilds the game in which a recorded attempt was made, from the moves and the FEN in its row.

A game that cannot be rebuilt raises no error, since the other rows must still be judged. In its place comes a
string that says what is wrong with the row, such as '"Ke9" is no move at ply 3 of its moves, in chess'.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from daydream.corpus.pgn.compiled_replay import AMBIGUOUS, ILLEGAL, MOVE
from daydream.corpus.pgn.replay import replay
from daydream.game import san
from daydream.game.fen import BadFen
from daydream.game.games import Game, GeneratorGame, new_game
from daydream.game.given_games import read_set_up
from daydream.game.movetext import push_written_move, quote_word, read_movetext
from daydream.game.rules import Backend, Rules
from daydream.near_misses.recorded.reading import RowValues
from daydream.util.limits import MAX_GAME_PLIES
from daydream.util.text import printable, writable

_GAMES_PER_BATCH = 5000


class Transcript(NamedTuple):
    """A game as a row gives it. Rows with equal transcripts share one replay."""

    moves: str  # The moves alone, as they were written, with one space between them.
    tag_fen: str  # The FEN in a [FEN] tag among the moves, or "". The moves start there.
    column_fen: str  # The row's "fen", or "". It may be where the moves start or where they lead.

    @classmethod
    def of(cls, cells: RowValues) -> "Transcript":
        """Make a transcript from a row's cells. Its "moves" may be text, a list of moves, or absent."""
        moves = cells.get("moves")
        text = writable(moves if isinstance(moves, str) else " ".join(moves or []))
        words, tag_fen = read_movetext(text)
        return cls(" ".join(words), tag_fen, column_fen=(cells.get("fen") or "").strip())


class ReplayedGame(NamedTuple):
    """A game that stands in the position in which the attempt was made."""

    game: Game
    fen: str | None = None  # Where the game's moves start, or None for the rule set's own start.


def replay_transcripts(
    transcripts: Sequence[Transcript], rules: Rules, whole: bool = False
) -> Iterator[ReplayedGame | str]:
    """Replay each transcript, and yield its game or else what is wrong with it.

    With `whole`, each game has all its moves. Otherwise it may have only its last position, which is faster.
    """
    for start in range(0, len(transcripts), _GAMES_PER_BATCH):
        batch = transcripts[start : start + _GAMES_PER_BATCH]
        # An empty game holds the place of each one that must not be replayed from the usual start.
        move_texts = ["" if each.tag_fen or _is_too_long(each) else each.moves for each in batch]
        games = _replay_from_usual_start(move_texts, rules, whole)
        for transcript, from_usual_start in zip(batch, games, strict=True):
            if _is_too_long(transcript):
                yield f"its moves pass the limit of {MAX_GAME_PLIES:,} plies"
            else:
                yield _apply_fens(transcript, from_usual_start, rules)


def _is_too_long(transcript: Transcript) -> bool:
    return transcript.moves.count(" ") >= MAX_GAME_PLIES


def _apply_fens(
    transcript: Transcript, from_usual_start: ReplayedGame | str, rules: Rules
) -> ReplayedGame | str:
    """Decide what a transcript's FENs mean, and replay its moves from one of them if need be.

    Many logs give the current position beside the moves that led to it. So the row's "fen" is taken as the
    current position if the moves lead to it, and as the start otherwise.
    """
    moves, tag_fen, column_fen = transcript
    result = _replay_from_fen(tag_fen, moves, rules) if tag_fen else from_usual_start
    if column_fen in ("", "startpos"):
        return result
    if moves and isinstance(result, ReplayedGame) and _is_same_position(result.game.fen, column_fen):
        return result
    if moves and tag_fen and not _is_same_position(tag_fen, column_fen):
        if isinstance(result, str):
            return result
        return 'its "fen" is neither its FEN tag nor where its moves lead'
    return _replay_from_fen(column_fen, moves, rules)


def _is_same_position(fen: str, other_fen: str) -> bool:
    """Return whether two FENs have the same placement and the same side to move."""
    return fen.split()[:2] == other_fen.split()[:2]


def _replay_from_usual_start(
    move_texts: Sequence[str], rules: Rules, with_history: bool
) -> Iterator[ReplayedGame | str]:
    """Replay many games in one call, which uses compiled code if the rule set allows it."""
    words_by_game = [text.encode().split() for text in move_texts]
    words = [word for game_words in words_by_game for word in game_words]
    game_ends = np.cumsum([len(game_words) for game_words in words_by_game])
    batch = replay(rules, pa.array(words, pa.binary()).dictionary_encode(), game_ends)
    for row, fault in enumerate(batch.faults.tolist()):
        if fault != MOVE:
            bad_word = words[batch.culprits[row]].decode()
            problem = {ILLEGAL: "is illegal", AMBIGUOUS: "is ambiguous"}.get(fault, "is no move")
            yield _describe_bad_move(bad_word, problem, len(batch.moves[row]), rules)
        elif with_history or rules.backend is Backend.ENGINE:
            yield ReplayedGame(new_game(rules).extend(batch.moves[row].as_py()))
        else:
            yield ReplayedGame(GeneratorGame(rules, position=batch.reached[row : row + 1]))


def _replay_from_fen(fen: str, move_text: str, rules: Rules) -> ReplayedGame | str:
    try:
        set_up = read_set_up(rules, fen)
    except BadFen as error:
        return f"its FEN is not a position of {rules.name}: {printable(str(error))}"

    game = new_game(rules, fen=set_up.fen).extend(set_up.moves)
    words = [word for word in move_text.split() if not san.is_remark(word)]
    for plies_before, word in enumerate(words):
        if problem := push_written_move(game, word):
            return f"{_describe_bad_move(word, problem, plies_before, rules)}, from its FEN"
    return ReplayedGame(game, set_up.fen)


def _describe_bad_move(word: str, problem: str, plies_before: int, rules: Rules) -> str:
    return f"{quote_word(word)} {problem} at ply {plies_before + 1} of its moves, in {rules.name}"
