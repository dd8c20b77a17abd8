"""Batches of games for a rule set that only the engine can play, taken from the shards that it labelled."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from daydream.game.movegen.moves import origin_of, promotion_of, target_of
from daydream.game.movegen.piece_codes import symbols_by_code
from daydream.game.rules import Backend, Rules
from daydream.settings import LabelsSettings, TrainingSettings
from daydream.training.data.dataset import GameBatch, GameDataset, choose_rollouts, corpus_plies_in_batch
from daydream.training.data.engine_labels import write_label_shard
from daydream.util.errors import DaydreamError
from daydream.util.parquet import open_table


class EngineDataset:
    """The games in the shards of `engine_labels.py`, with the engine's labels, held in memory.

    The games lie end to end, and each array has a row for each of their plies. The labels in a row are about
    the position before the move. `GameBatch.shard_rows` says which rows a batch holds.
    """

    def __init__(
        self, shards: Sequence[Path], rules: Rules, max_game_plies: int, settings: TrainingSettings
    ) -> None:
        self.rules = rules
        self._max_game_plies = max_game_plies
        self._settings = settings
        games = pa.concat_tables(open_table(shard).read() for shard in shards)
        styles = games["style"].to_numpy()
        self._games_by_style = {style: np.flatnonzero(styles == style) for style in set(styles)}
        self._game_offsets = _list_offsets(games["moves"])  # [games + 1]

        self.packed = pc.list_flatten(games["moves"]).to_numpy()  # [rows]: the move that was played
        self.checks = pc.list_flatten(games["checks"]).to_numpy()  # [rows]
        self.boards = _encode_boards(rules, "".join(games["boards"].to_pylist()))  # [rows, squares]
        legal_by_row = pc.list_flatten(games["legal"])
        self._legal_moves = pc.list_flatten(legal_by_row).to_numpy()  # every row's, end to end
        self._legal_offsets = _list_offsets(legal_by_row)  # [rows + 1]

    def draw(self, plies: int, random: Generator) -> GameBatch:
        """Return a batch of exactly `plies` plies: the corpus's share first, and then synthetic games.

        The synthetic games of a batch are either all rollouts or all sparring games. There are no drills.
        """
        corpus_plies = corpus_plies_in_batch(plies, self._settings)
        style = "rollout" if choose_rollouts(self._settings, random) else "sparring"
        if style not in self._games_by_style:  # Shards with a single synthetic game have only a rollout.
            style = "rollout"

        rows_by_game = []
        filled = 0
        while filled < plies:
            if filled < corpus_plies:
                game_rows = self._rows_of_random_game("corpus", corpus_plies - filled, random)
            else:
                game_rows = self._rows_of_random_game(style, plies - filled, random)
            rows_by_game.append(game_rows)
            filled += len(game_rows)

        rows = np.concatenate(rows_by_game)
        packed = self.packed[rows]
        # In these rule sets the tokenizer lets a move promote to any kind, so a kind is its own token.
        moves = np.stack([origin_of(packed), target_of(packed), promotion_of(packed)], 1).astype(np.int64)
        lengths = np.array([len(game_rows) for game_rows in rows_by_game])
        return GameBatch(lengths, packed, moves, from_corpus=np.arange(plies) < corpus_plies, shard_rows=rows)

    def legal_moves(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return two arrays with an item for each legal move of these rows.

        The first gives the index in `rows` of the move's position, and the second gives the packed move.
        """
        starts = self._legal_offsets[rows]
        ends = self._legal_offsets[rows + 1]
        moves = [self._legal_moves[start:end] for start, end in zip(starts, ends, strict=True)]
        return np.repeat(np.arange(len(rows)), ends - starts), np.concatenate(moves)

    def close(self) -> None:
        """Do nothing. Unlike a `GameDataset`, this one holds no file open."""

    def _rows_of_random_game(self, style: str, max_plies: int, random: Generator) -> np.ndarray:
        candidates = self._games_by_style[style]
        game = candidates[random.integers(len(candidates))]
        rows = np.arange(self._game_offsets[game], self._game_offsets[game + 1])
        return rows[: min(self._max_game_plies, max_plies)]


def open_dataset(
    corpus: Path,
    shards: Sequence[Path],
    rules: Rules,
    max_game_plies: int,
    settings: TrainingSettings,
    folder: Path,
) -> GameDataset | EngineDataset:
    """Return the kind of dataset that suits the rule set. `folder` gets any file that the dataset needs."""
    if rules.backend is not Backend.ENGINE:
        return GameDataset(corpus, rules, max_game_plies, settings, folder)
    if not shards:
        # The workflow planned none, as it could not foresee that the generator would disagree with the
        # engine.
        shard = folder / "labels.parquet"
        defaults = LabelsSettings()
        games_to_fill_training = settings.steps * settings.batch // defaults.max_plies + 1
        games = range(min(defaults.games, games_to_fill_training))
        write_label_shard(rules, corpus, shard, games, defaults, rules.engine)
        shards = [shard]
    return EngineDataset(shards, rules, max_game_plies, settings)


def _encode_boards(rules: Rules, boards: str) -> np.ndarray:
    """Turn concatenated boards into [boards, squares] of numbers, with 0 for an empty square."""
    if "*" in boards and not rules.walls:
        raise DaydreamError(f'Walls arise in "{rules.name}", and its check met none. Put one in startFen.')
    square_contents = symbols_by_code(rules)[1:]  # The generator's list names the empty square twice.
    to_numbers = bytes.maketrans(square_contents.encode(), bytes(range(len(square_contents))))
    return np.frombuffer(boards.encode().translate(to_numbers), np.uint8).reshape(-1, rules.grid.squares)


def _list_offsets(lists: pa.ChunkedArray) -> np.ndarray:
    """Return where each list starts when all are laid end to end, and then where the last one ends."""
    return np.concatenate([[0], np.cumsum(pc.list_value_length(lists).to_numpy(), dtype=np.int64)])
