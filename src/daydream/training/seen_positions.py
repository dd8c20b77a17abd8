"""The positions that a model met in training, so that the exam can leave them out.

Training does not record its positions. A batch depends only on the corpus, the settings and the seed, so
every batch can be made again.
"""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from daydream.game.games import Game, GeneratorGame
from daydream.game.movegen.generator import generate, play
from daydream.game.movegen.jit import bare_kernel, boxed, kernel, wide
from daydream.game.movegen.moves import origin_of
from daydream.game.movegen.tables import MAX_MOVES, POSITION, Record
from daydream.game.rules import Backend
from daydream.model.dreamer import Dreamer
from daydream.results.model import PastTraining
from daydream.settings import TrainingSettings
from daydream.training.data.dataset import GameDataset
from daydream.training.data.synthetic_games import find_move
from daydream.training.history import history_of
from daydream.training.trainer import batch_stream
from daydream.util.files import sha256

# The size of the Bloom filter, and how many of its bits each position sets.
BITS_PER_POSITION = 32
MIN_BITS = 64
MAX_BITS = 1 << 33  # 1 GiB
HASH_FUNCTIONS = 4

# Positions are hashed in chunks, so that memory stays bounded.
STEPS_PER_CHUNK = 50
GAMES_PER_CHUNK = 1000


class TrainingPositionFilter:
    """A set of positions, each known by its board and its side to move, held as a Bloom filter.

    It never misses a position that was added. Rarely, it claims to hold one that was not.
    """

    def __init__(self, capacity: int = 0) -> None:
        """Make an empty filter with room for about `capacity` positions."""
        next_power_of_two = 1 << (BITS_PER_POSITION * capacity).bit_length()
        bit_count = min(MAX_BITS, max(MIN_BITS, next_power_of_two))
        self.bits = np.zeros(bit_count // 8, np.uint8)
        self.plies = 0  # the number of positions added, counting repeats
        self.is_complete = False  # whether it holds every position that the model trained on

    def add(self, hashes: np.ndarray) -> None:
        """Add positions by their 64-bit hashes."""
        _set_bits(self.bits, hashes)
        self.plies += len(hashes)

    def __contains__(self, game: Game) -> bool:
        """Tell whether the game's current position is in the set."""
        if not self.plies:
            return False
        compiled_game = game if isinstance(game, GeneratorGame) else GeneratorGame(game.rules, game.fen)
        return self.has(boxed(compiled_game.position))

    def has(self, position: np.ndarray) -> bool:
        """Tell whether a position is in the set. It is given as an array of one POSITION record."""
        return _are_bits_set(self.bits, position)


def seen_in_training(dreamer: Dreamer, corpus: Path, threads: int) -> TrainingPositionFilter:
    """Return the positions of each training that the dreamer had on this corpus.

    They are those of the corpus's training games, and of the synthetic games of every batch. The set is empty
    if `corpus` is missing, if the dreamer was not trained on it, or if only the engine can play the rule set.
    """
    if dreamer.rules.backend is Backend.ENGINE or not corpus.is_file():
        return TrainingPositionFilter()
    history = history_of(dreamer)
    corpus_hash = sha256(corpus)
    trainings = [training for training in history.trainings if training.corpus_sha256 == corpus_hash]
    if not trainings:
        return TrainingPositionFilter()

    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(threads))
        replays = [stack.enter_context(_replay(training, dreamer, corpus)) for training in trainings]
        corpus_games = replays[0].dataset
        seen = TrainingPositionFilter(corpus_games.store.total_plies + sum(each.plies for each in replays))
        for hashes in _hash_corpus(corpus_games):
            seen.add(hashes)
        for replay in replays:
            steps = replay.steps
            step_chunks = [steps[first : first + STEPS_PER_CHUNK] for first in steps[::STEPS_PER_CHUNK]]
            for hashes in pool.map(partial(_hash_batches, replay), step_chunks):
                seen.add(hashes)
    seen.is_complete = (
        history.is_complete and trainings == history.trainings and all(each.is_complete for each in replays)
    )
    return seen


class _Replay(NamedTuple):
    """What is needed to make the batches of one training again."""

    dataset: GameDataset
    settings: TrainingSettings
    plies_per_micro_batch: int
    steps: range  # the steps whose batches are made again
    is_complete: bool  # whether those batches and the corpus hold all the positions of the training

    @property
    def plies(self) -> int:
        return len(self.steps) * self.settings.micro_batches * self.plies_per_micro_batch


@contextmanager
def _replay(training: PastTraining, dreamer: Dreamer, corpus: Path) -> Iterator[_Replay]:
    settings = TrainingSettings(**training.training)
    plies_per_micro_batch = settings.batch // settings.micro_batches // dreamer.network.tokens_per_ply
    # Without synthetic games, the batches add nothing to the corpus. Those of format 1 cannot be made again.
    has_synthetic_games = settings.rollouts + settings.sparring > 0
    is_complete = training.format > 1 or not has_synthetic_games
    steps = range(settings.steps if has_synthetic_games and is_complete else 0)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(GameDataset(corpus, dreamer.rules, training.context_plies, settings, Path(folder))) as games,
    ):
        yield _Replay(games, settings, plies_per_micro_batch, steps, is_complete)


def _hash_corpus(dataset: GameDataset) -> Iterator[np.ndarray]:
    """Yield the hashes of the positions of all the training games, a chunk of games at a time."""
    indices = range(len(dataset.store))
    for first in indices[::GAMES_PER_CHUNK]:
        games = [dataset.store.read_game(index) for index in indices[first : first + GAMES_PER_CHUNK]]
        lengths = np.array([len(game) for game in games])
        yield _hash_games(dataset.tables, dataset.start, lengths, np.concatenate(games))


def _hash_batches(replay: _Replay, steps: range) -> np.ndarray:
    """Make the micro-batches of these steps again, and return the hashes of their positions."""
    dataset = replay.dataset
    batches = []
    for step in steps:
        for micro_batch in range(replay.settings.micro_batches):
            random = batch_stream(replay.settings.seed, step, micro_batch)
            batches.append(dataset.draw(replay.plies_per_micro_batch, random))
    lengths = np.concatenate([batch.lengths for batch in batches])
    packed_moves = np.concatenate([batch.packed for batch in batches])
    return _hash_games(dataset.tables, dataset.start, lengths, packed_moves)


@bare_kernel
def _scramble(value: np.uint64) -> np.uint64:
    """Mix the bits of a number by xor-shifts and a multiplication by 2⁶⁴ / golden ratio."""
    value = (value ^ (value >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return value ^ (value >> np.uint64(29))


@bare_kernel
def _hash_position(position: Record) -> np.uint64:
    """Hash the board and the side to move. Castling rights and the en passant square play no part."""
    value = np.uint64(position.side)
    for square in range(len(position.board)):
        if position.board[square]:
            square_and_piece = np.uint64(square << 8 | position.board[square])
            # Doubling keeps the first piece clear of the lowest bit, which holds the side to move.
            value = _scramble(value + square_and_piece * np.uint64(2))
    return value


@kernel
def _hash_games(tables: Record, start: Record, lengths: np.ndarray, packed_moves: np.ndarray) -> np.ndarray:
    """Return the hash of the position before each move, for games that lie end to end in `packed_moves`."""
    hashes = np.empty(len(packed_moves), np.uint64)
    move_buffer = np.empty(MAX_MOVES, np.int32)
    position_buffer = np.empty(1, POSITION)
    position = position_buffer[0]
    row = 0
    for length in lengths:
        position_buffer[0] = start
        for _ in range(length):
            hashes[row] = _hash_position(position)
            move = wide(packed_moves[row])
            # A stored move lacks the flag that marks a castling, and only the generator can supply it.
            may_be_castling = position.rights != 0 and origin_of(move) == position.kings[position.side]
            if may_be_castling:
                legal_moves = move_buffer[: generate(tables, position, move_buffer)]
                move = wide(move_buffer[find_move(legal_moves, packed_moves[row])])
            play(tables, position, move)
            row += 1
    return hashes


@bare_kernel
def _bit_index(bits: np.ndarray, value: np.uint64) -> int:
    """Return the bit of the filter that a hash selects. The number of bits is a power of two."""
    non_negative = wide(value >> np.uint64(1))
    return non_negative & (8 * len(bits) - 1)


@bare_kernel
def _set_bits(bits: np.ndarray, hashes: np.ndarray) -> None:
    for index in range(len(hashes)):
        value = hashes[index]
        for _ in range(HASH_FUNCTIONS):
            value = _scramble(value + np.uint64(1))
            bit = _bit_index(bits, value)
            bits[bit // 8] |= 1 << (bit % 8)


@bare_kernel
def _are_bits_set(bits: np.ndarray, position: np.ndarray) -> bool:
    value = _hash_position(position[0])
    for _ in range(HASH_FUNCTIONS):
        value = _scramble(value + np.uint64(1))
        bit = _bit_index(bits, value)
        if not bits[bit // 8] & (1 << (bit % 8)):
            return False
    return True
