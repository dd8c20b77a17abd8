"""The games of a training batch, and what the engine said of their positions, out of its shards."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from daydream.game.movegen.moves import origin_of, promotion_of, target_of
from daydream.game.movegen.tables import symbols
from daydream.game.rules import Backend, Rules
from daydream.settings import LabelsSettings, TrainingSettings
from daydream.training.data.dataset import GameDataset, Games
from daydream.training.data.engine_labels import write_shard
from daydream.util.errors import DaydreamError
from daydream.util.parquet import open_table


class LabelledDataset:
    """Arrays by position hold every game end to end. `Games.rows` indexes them."""

    def __init__(
        self, shards: Sequence[Path], rules: Rules, longest: int, settings: TrainingSettings
    ) -> None:
        self.rules = rules
        self._longest = longest
        self._settings = settings
        games = pa.concat_tables(open_table(shard).read() for shard in shards)
        self._offsets = _offsets(games["moves"])
        styles = games["style"].to_numpy()
        self._by_style = {style: np.flatnonzero(styles == style) for style in set(styles)}
        self.packed = pc.list_flatten(games["moves"]).to_numpy()
        self.checks = pc.list_flatten(games["checks"]).to_numpy()
        legal = pc.list_flatten(games["legal"])
        self._legal = pc.list_flatten(legal).to_numpy()
        self._legal_offsets = _offsets(legal)

        contents = symbols(rules)[1:]
        written = "".join(games["boards"].to_pylist())
        codes = bytes.maketrans(contents.encode(), bytes(range(len(contents))))
        if "*" in written and not rules.walls:
            raise DaydreamError(
                f'Walls arise in "{rules.name}", and its check met none. Put one in startFen.'
            )
        self.boards = np.frombuffer(written.encode().translate(codes), np.uint8).reshape(
            -1, rules.grid.squares
        )

    def draw(self, plies: int, random: Generator) -> Games:
        """As `GameDataset.draw` does. There are no drills."""
        fresh = self._settings.rollouts + self._settings.sparring
        from_corpus = max(1, round((1 - fresh) * plies))
        style = "rollout" if random.random() * fresh < self._settings.rollouts else "sparring"
        games = []
        at = 0
        while at < plies:
            among = (
                self._by_style["corpus"]
                if at < from_corpus
                else self._by_style.get(style, self._by_style["rollout"])
            )
            game = among[random.integers(len(among))]
            room = min(self._longest, (from_corpus if at < from_corpus else plies) - at)
            games.append(np.arange(*self._offsets[game : game + 2])[:room])
            at += len(games[-1])
        rows = np.concatenate(games)
        packed = self.packed[rows]
        # Every kind may be promoted to, so a kind is its own token.
        moves = np.stack([origin_of(packed), target_of(packed), promotion_of(packed)], 1).astype(np.int64)
        lengths = np.array([len(game) for game in games])
        return Games(lengths, packed, moves, np.arange(plies) < from_corpus, rows)

    def legal(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every legal move of these positions: its position's place among `rows`, and the move, packed."""
        starts, ends = self._legal_offsets[rows], self._legal_offsets[rows + 1]
        moves = [self._legal[start:end] for start, end in zip(starts, ends, strict=True)]
        return np.repeat(np.arange(len(rows)), ends - starts), np.concatenate(moves)

    def close(self) -> None:
        pass


def open_dataset(
    corpus: Path, shards: Sequence[Path], rules: Rules, longest: int, settings: TrainingSettings, folder: Path
) -> GameDataset | LabelledDataset:
    if rules.backend is not Backend.ENGINE:
        return GameDataset(corpus, rules, longest, settings, folder)
    if not shards:  # the plan did not foresee that the generator would disagree with the engine
        shards, usual = [folder / "labels.parquet"], LabelsSettings()
        games = range(min(usual.games, settings.steps * settings.batch // usual.max_plies + 1))
        write_shard(rules, corpus, shards[0], games, usual, rules.engine)
    return LabelledDataset(shards, rules, longest, settings)


def _offsets(lists: pa.ChunkedArray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(pc.list_value_length(lists).to_numpy(), dtype=np.int64)])
