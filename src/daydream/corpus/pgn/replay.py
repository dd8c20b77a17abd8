"""Turns the words of games, such as "Nf3", "g1f3" and "!?", into UCI moves under any rule set.

The kernels of `compiled_replay.py` do the work wherever the move generator knows the rule set's moves.
Otherwise the engine is asked at every ply, which is far slower.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from daydream.corpus.pgn.compiled_replay import (
    AMBIGUOUS,
    ILLEGAL,
    MOVE,
    NULL_MOVE,
    PARSED_WORD,
    REPLAY_STATUS,
    UNREADABLE,
    replay_words,
)
from daydream.corpus.pgn.origin_tables import build_attack_lines, build_routes
from daydream.game import san
from daydream.game.engine.pool import shared_engine
from daydream.game.games import Game, new_game
from daydream.game.movegen.moves import origin_of, promotion_of, target_of
from daydream.game.movegen.piece_codes import kind_of_letter
from daydream.game.movegen.tables import POSITION, Record, build_position, build_tables
from daydream.game.notation import Move
from daydream.game.rules import Backend, Rules


class ReplayedGames(NamedTuple):
    """Games that have been played up to their first bad word. Each field has one entry for each game."""

    moves: pa.ListArray
    """The UCI moves that were played."""
    faults: np.ndarray
    """What is wrong with the first bad word, as one of the faults in `compiled_replay.py`."""
    culprits: np.ndarray
    """The index of that word among the words of all the games. It has no meaning without a fault."""
    reached: np.ndarray
    """The move generator's position after the moves. It is all zeros if the engine lists the moves."""


class _WordMeaning(NamedTuple):
    """What a word says, whatever the position. `pattern` counts only if it is no remark and has no fault."""

    pattern: san.MovePattern = san.MovePattern()
    fault: int = MOVE
    is_remark: bool = False


def replay(rules: Rules, words: pa.DictionaryArray, word_ends: np.ndarray) -> ReplayedGames:
    """Play games from the rule set's start position.

    `words` holds the words of all the games as bytes, and `word_ends` says where each game's words end.
    """
    if rules.backend is Backend.ENGINE:
        return _replay_on_engine(rules, words, word_ends)
    replayed = _replay_on_generator(rules, words, word_ends)
    if rules.backend is Backend.MIXED:
        return _cut_at_engine_endings(rules, replayed, words, word_ends)
    return replayed


def decode_word(word: bytes) -> str:
    return word.decode(errors="replace")  # The lexer may cut a long word in the middle of a character.


def _parse_word(rules: Rules, word: bytes) -> _WordMeaning:
    text = decode_word(word)
    if pattern := san.parse(rules, text):
        return _WordMeaning(pattern)
    if san.is_null(text):
        return _WordMeaning(fault=NULL_MOVE)
    if san.is_remark(text):
        return _WordMeaning(is_remark=True)
    return _WordMeaning(fault=UNREADABLE)


def _word_indices(word_ends: np.ndarray, game_index: int) -> range:
    first_word = word_ends[game_index - 1] if game_index else 0
    return range(first_word, word_ends[game_index])


def _split_into_games(moves: pa.Array, statuses: np.ndarray, final_positions: np.ndarray) -> ReplayedGames:
    """Build the result from the moves of all the games in one array, and a REPLAY_STATUS for each game."""
    offsets = np.concatenate([[0], statuses["move_end"]]).astype(np.int32)
    move_lists = pa.ListArray.from_arrays(offsets, moves)
    return ReplayedGames(move_lists, statuses["fault"], statuses["bad_word"], final_positions)


def _replay_on_generator(rules: Rules, words: pa.DictionaryArray, word_ends: np.ndarray) -> ReplayedGames:
    tables, routes, attack_lines = _kernel_tables(rules)
    records = b"".join([_word_record(rules, word) for word in words.dictionary.to_pylist()])
    packed_moves = np.empty(len(words), np.int32)
    statuses = np.zeros(len(word_ends), REPLAY_STATUS)
    final_positions = np.zeros(len(word_ends), POSITION)
    replay_words(
        tables,
        routes,
        attack_lines,
        build_position(rules, tables, rules.start_fen),
        np.frombuffer(records, PARSED_WORD).copy(),
        words.indices.to_numpy().copy(),
        word_ends,
        packed_moves,
        statuses,
        final_positions,
    )
    # Python spells each distinct move only once.
    encoded = pa.array(packed_moves[: statuses["move_end"][-1]]).dictionary_encode()
    distinct_moves = [_packed_to_uci(rules, move) for move in encoded.dictionary.to_pylist()]
    moves = pa.array(distinct_moves, pa.string()).take(encoded.indices)
    return _split_into_games(moves, statuses, final_positions)


@lru_cache(maxsize=8)
def _kernel_tables(rules: Rules) -> tuple[Record, np.ndarray, np.ndarray]:
    tables = build_tables(rules)
    return tables, build_routes(tables), build_attack_lines(tables)


@lru_cache(maxsize=1 << 15)
def _word_record(rules: Rules, word: bytes) -> bytes:
    """Return the bytes of the word's PARSED_WORD record."""
    meaning = _parse_word(rules, word)
    piece, file, rank, target, promotion, castling_side = meaning.pattern
    fields = (
        meaning.fault,
        meaning.is_remark,
        kind_of_letter(rules, piece),
        file,
        rank,
        target,
        kind_of_letter(rules, promotion),
        castling_side,
    )
    return np.array(fields, PARSED_WORD).tobytes()


@lru_cache(maxsize=1 << 15)
def _packed_to_uci(rules: Rules, move: int) -> str:
    letter_by_kind = ["", *rules.pieces]
    return rules.grid.uci(Move(origin_of(move), target_of(move), letter_by_kind[promotion_of(move)]))


def _cut_at_engine_endings(
    rules: Rules, replayed: ReplayedGames, words: pa.DictionaryArray, word_ends: np.ndarray
) -> ReplayedGames:
    """Mark as illegal any move that follows an ending which only the engine knows.

    The generator plays on after such an ending. The engine stops reading moves there, so the position that it
    reports shows how many plies the game really had.
    """
    engine = shared_engine(rules)
    move_lists = replayed.moves.to_pylist()
    for game_index, moves in enumerate(move_lists):
        final_fen = engine.describe(rules.start_fen, moves)[0]
        plies = _ply_of_fen(final_fen) - _ply_of_fen(rules.start_fen)
        if plies < len(moves):
            move_words = [
                word_index
                for word_index in _word_indices(word_ends, game_index)
                if not _parse_word(rules, words[word_index].as_py()).is_remark
            ]
            replayed.culprits[game_index] = move_words[plies]
            replayed.faults[game_index] = ILLEGAL
            del moves[plies:]
    return replayed._replace(moves=pa.array(move_lists, replayed.moves.type))


def _ply_of_fen(fen: str) -> int:
    """Return the number of plies before the position, by its move number and its side to move."""
    fields = fen.split()
    whole_moves = int(fields[-1]) - 1
    return 2 * whole_moves + (1 if fields[1] == "b" else 0)


def _replay_on_engine(rules: Rules, words: pa.DictionaryArray, word_ends: np.ndarray) -> ReplayedGames:
    meanings = [_parse_word(rules, word) for word in words.dictionary.to_pylist()]
    word_ids = words.indices.to_numpy()
    statuses = np.zeros(len(word_ends), REPLAY_STATUS)
    moves: list[str] = []
    for game_index, status in enumerate(statuses):
        game = new_game(rules)
        for word_index in _word_indices(word_ends, game_index):
            fault = _play_word(game, meanings[word_ids[word_index]])
            if fault != MOVE:
                status["fault"] = fault
                status["bad_word"] = word_index
                break
        moves += game.moves
        status["move_end"] = len(moves)
    return _split_into_games(pa.array(moves, pa.string()), statuses, np.zeros(len(word_ends), POSITION))


def _play_word(game: Game, meaning: _WordMeaning) -> int:
    """Make the word's move if exactly one legal move fits it. Return the word's fault."""
    if meaning.is_remark or meaning.fault != MOVE:
        return meaning.fault
    pattern = meaning.pattern
    matches = san.matching_moves(game, pattern) or san.castlings_written_otherwise(game, pattern)
    if not matches:
        return ILLEGAL
    if len(matches) > 1:
        return AMBIGUOUS
    game.push(matches[0])
    return MOVE
