"""The positions that a model met in training, found by making its games again from its seed."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np

from daydream.game.games import Game, GeneratorGame
from daydream.game.movegen.generator import generate, play
from daydream.game.movegen.jit import bare_kernel, boxed, kernel, wide
from daydream.game.movegen.moves import origin_of
from daydream.game.movegen.tables import MAX_MOVES, POSITION, Record
from daydream.game.rules import Backend
from daydream.model.dreamer import Dreamer
from daydream.settings import TrainingSettings
from daydream.training.data.dataset import GameDataset
from daydream.training.data.synthetic_games import find_move
from daydream.util.files import sha256
from daydream.util.seeds import stream

BITS_A_POSITION = 32
MOST_BITS = 1 << 33
PROBES = 4
STEPS_AT_ONCE = 50


class TrainingPositionFilter:
    """A Bloom filter of boards with their side to move. Rarely, it takes a new position for a seen one."""

    def __init__(self, room: int = 0) -> None:
        bits = min(MOST_BITS, 1 << max(6, (BITS_A_POSITION * room).bit_length()))
        self.bits = np.zeros(bits // 8, np.uint8)
        self.plies = 0

    def add(self, keys: np.ndarray) -> None:
        _add(self.bits, keys)
        self.plies += len(keys)

    def __contains__(self, game: Game) -> bool:
        if not self.plies:
            return False
        compiled = game if isinstance(game, GeneratorGame) else GeneratorGame(game.rules, game.fen)
        return self.has(boxed(compiled.position))

    def has(self, position: np.ndarray) -> bool:
        """For an array of one."""
        return _has(self.bits, position)


def seen_in_training(dreamer: Dreamer, corpus: Path, threads: int) -> TrainingPositionFilter:
    """Empty where the corpus is another or is gone, or only the engine plays the rules."""
    notes, network = dreamer.metadata, dreamer.network
    if (
        dreamer.rules.backend is Backend.ENGINE
        or not corpus.is_file()
        or sha256(corpus) != notes.get("corpus_sha256")
    ):
        return TrainingPositionFilter()
    settings = TrainingSettings(**notes["training"])
    longest = network.settings.context // network.tokens_per_ply
    plies = settings.batch // settings.micro_batches // network.tokens_per_ply
    # With no fresh games a model reads its corpus alone. Those of format 1 cannot be made again.
    fresh = network.version > 1 and settings.rollouts + settings.sparring > 0
    steps = range(settings.steps if fresh else 0)

    def of_steps(first: int) -> np.ndarray:
        parts = [
            (step, part) for step in steps[first:][:STEPS_AT_ONCE] for part in range(settings.micro_batches)
        ]
        drawn = [dataset.draw(plies, stream(settings.seed, "batch", *part)) for part in parts]
        return _keys_of(dataset, [games.lengths for games in drawn], [games.packed for games in drawn])

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(threads) as pool:
        dataset = GameDataset(corpus, dreamer.rules, longest, settings, Path(scratch))
        try:
            seen = TrainingPositionFilter(
                len(steps) * settings.micro_batches * plies + int(dataset.store.offsets[-1])
            )
            for keys in _of_corpus(dataset):
                seen.add(keys)
            for keys in pool.map(of_steps, steps[::STEPS_AT_ONCE]):
                seen.add(keys)
        finally:
            dataset.close()
    return seen


def _of_corpus(dataset: GameDataset) -> Iterator[np.ndarray]:
    games = (dataset.store.game(index, 1 << 30) for index in range(len(dataset.store)))
    while some := list(islice(games, 1000)):
        yield _keys_of(dataset, [np.array([len(game) for game in some])], some)


def _keys_of(dataset: GameDataset, lengths: list[np.ndarray], packed: list[np.ndarray]) -> np.ndarray:
    return _keys(dataset.tables, dataset.start, np.concatenate(lengths), np.concatenate(packed))


@bare_kernel
def _mix(key: np.uint64) -> np.uint64:
    key = (key ^ key >> np.uint64(31)) * np.uint64(0x9E3779B97F4A7C15)
    return key ^ key >> np.uint64(29)


@bare_kernel
def _key(p: Record) -> np.uint64:
    key = np.uint64(p.side)
    for square in range(len(p.board)):
        if p.board[square]:
            key = _mix(key + np.uint64(square << 8 | p.board[square]) * np.uint64(2))
    return key


@kernel
def _keys(t: Record, start: Record, lengths: np.ndarray, played: np.ndarray) -> np.ndarray:
    """Of the position before each move."""
    keys = np.empty(len(played), np.uint64)
    current = np.empty(1, POSITION)
    legal = np.empty(MAX_MOVES, np.int32)
    p = current[0]
    row = 0
    for length in lengths:
        current[0] = start
        for _ in range(length):
            keys[row] = _key(p)
            move = wide(played[row])
            if p.rights and origin_of(move) == p.kings[p.side]:  # only the generator can tell castling
                move = wide(legal[find_move(legal[: generate(t, p, legal)], played[row])])
            play(t, p, move)
            row += 1
    return keys


@bare_kernel
def _add(bits: np.ndarray, keys: np.ndarray) -> None:
    for index in range(len(keys)):
        key = keys[index]
        for _ in range(PROBES):
            key = _mix(key + np.uint64(1))
            bit = wide(key >> np.uint64(1)) & 8 * len(bits) - 1
            bits[bit >> 3] |= 1 << (bit & 7)


@bare_kernel
def _has(bits: np.ndarray, position: np.ndarray) -> bool:
    key = _key(position[0])
    for _ in range(PROBES):
        key = _mix(key + np.uint64(1))
        bit = wide(key >> np.uint64(1)) & 8 * len(bits) - 1
        if not bits[bit >> 3] >> (bit & 7) & 1:
            return False
    return True
