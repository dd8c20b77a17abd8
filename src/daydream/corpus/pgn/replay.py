"""From games' words to their UCI moves, under any rule set."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from daydream.corpus.pgn import compiled_replay as resolve
from daydream.corpus.pgn.compiled_replay import AMBIGUOUS, ILLEGAL, MOVE, NULL, REMARK, UNREADABLE, WORD
from daydream.corpus.pgn.origin_tables import lines_of, sources_of
from daydream.game import san
from daydream.game.engine.pool import shared_engine
from daydream.game.games import new_game
from daydream.game.movegen.moves import origin_of, promotion_of, target_of
from daydream.game.movegen.tables import POSITION, Record, build_position, build_tables, kind_of
from daydream.game.notation import Move
from daydream.game.rules import Backend, Rules


class Replay(NamedTuple):
    """A row per game."""

    moves: pa.ListArray  # up to the first bad word
    faults: np.ndarray  # MOVE where there is none
    culprits: np.ndarray  # the index of the bad word
    reached: np.ndarray  # the position after the moves, where the generator serves the rule set


def replay(rules: Rules, words: pa.DictionaryArray, word_ends: np.ndarray) -> Replay:
    games = np.zeros((len(word_ends), 3), np.int32)
    reached = np.zeros(len(word_ends), POSITION)
    given = rules, words.dictionary.to_pylist(), words.indices.to_numpy(), word_ends, games
    moves = _on_generator(*given, reached) if rules.backend is not Backend.ENGINE else _on_engine(*given)
    offsets = np.concatenate([[0], games[:, 0]]).astype(np.int32)
    played = Replay(pa.ListArray.from_arrays(offsets, moves), games[:, 1], games[:, 2], reached)
    return _stopped_at_endings(rules, played, words, word_ends) if rules.backend is Backend.MIXED else played


def _stopped_at_endings(
    rules: Rules, played: Replay, words: pa.DictionaryArray, word_ends: np.ndarray
) -> Replay:
    """The generator plays on after an ending that it does not know. The engine stops reading there."""
    engine, games = shared_engine(rules), played.moves.to_pylist()
    for row, moves in enumerate(games):
        plies = _ply(engine.describe(rules.start_fen, moves)[0]) - _ply(rules.start_fen)
        if plies < len(moves):
            own = range(word_ends[row - 1] if row else 0, word_ends[row])
            played.culprits[row] = [at for at in own if _read(rules, words[at].as_py())[0] != REMARK][plies]
            played.faults[row] = ILLEGAL
            del moves[plies:]
    return played._replace(moves=pa.array(games, played.moves.type))


def _ply(fen: str) -> int:
    return 2 * int(fen.split()[-1]) + (fen.split()[1] == "b")


def spelling(word: bytes) -> str:
    return word.decode(errors="replace")  # The lexer may cut a long word within a character.


def _read(rules: Rules, raw: bytes) -> tuple[int, san.Pattern]:
    word = spelling(raw)
    if pattern := san.parse(rules, word):
        return MOVE, pattern
    return NULL if san.is_null(word) else REMARK if san.is_remark(word) else UNREADABLE, san.Pattern()


@lru_cache(maxsize=1 << 15)
def _packed(rules: Rules, raw: bytes) -> bytes:
    role, (piece, file, rank, target, promotion, wing) = _read(rules, raw)
    fields = role, kind_of(rules, piece), file, rank, target, kind_of(rules, promotion), wing
    return np.array(fields, WORD).tobytes()


@lru_cache(maxsize=1 << 15)
def _uci(rules: Rules, code: int) -> str:
    return rules.grid.uci(Move(origin_of(code), target_of(code), ["", *rules.pieces][promotion_of(code)]))


@lru_cache(maxsize=8)
def _tables(rules: Rules) -> tuple[Record, np.ndarray, np.ndarray]:
    tables = build_tables(rules)
    return tables, sources_of(tables), lines_of(tables)


def _on_generator(
    rules: Rules,
    vocabulary: list[bytes],
    words: np.ndarray,
    word_ends: np.ndarray,
    games: np.ndarray,
    reached: np.ndarray,
) -> pa.Array:
    tables, sources, lines = _tables(rules)
    start = build_position(rules, tables, rules.start_fen)
    packed = np.frombuffer(b"".join([_packed(rules, raw) for raw in vocabulary]), WORD).copy()
    moves = np.empty(len(words), np.int32)
    resolve.replay(tables, sources, lines, start, packed, words.copy(), word_ends, moves, games, reached)
    codes = pa.array(moves[: games[-1, 0]]).dictionary_encode()
    names = [_uci(rules, code) for code in codes.dictionary.to_pylist()]
    return pa.array(names, pa.string()).take(codes.indices)


def _on_engine(
    rules: Rules, vocabulary: list[bytes], words: np.ndarray, word_ends: np.ndarray, games: np.ndarray
) -> pa.Array:
    meanings = [_read(rules, raw) for raw in vocabulary]
    moves: list[str] = []
    for row, end in enumerate(word_ends):
        game = new_game(rules)
        for at in range(word_ends[row - 1] if row else 0, end):
            role, pattern = meanings[words[at]]
            fitting = (
                (san.matching_moves(game, pattern) or san.castlings_spelt_otherwise(game, pattern))
                if role == MOVE
                else []
            )
            if len(fitting) == 1:
                game.push(fitting[0])
            elif role != REMARK:
                games[row, 1:] = role if role != MOVE else AMBIGUOUS if fitting else ILLEGAL, at
                break
        moves += game.moves
        games[row, 0] = len(moves)
    return pa.array(moves, pa.string())
