"""The games of a training batch: corpus games, rollouts, sparring games and drills, laid end to end."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from daydream.game.movegen.moves import origin_of, promotion_of, target_of
from daydream.game.movegen.tables import build_position, build_tables, kind_of, pack
from daydream.game.rules import Rules
from daydream.settings import TrainingSettings
from daydream.training.data.engine_labels import OPENING_PLIES
from daydream.training.data.game_store import Store
from daydream.training.data.synthetic_games import (
    BLACK_HUNTS,
    DRILL,
    ROLLOUT,
    WHITE_HUNTS,
    piece_worths,
    play_fresh,
)
from daydream.util.errors import DaydreamError


class Games(NamedTuple):
    lengths: np.ndarray  # [games]
    packed: np.ndarray  # [plies], for the move generator
    moves: np.ndarray  # [plies, 3]: origin, target and promotion (0 for none)
    from_corpus: np.ndarray  # [plies]
    rows: np.ndarray | None = None  # [plies], where the engine's shards hold them


class GameDataset:
    """Each game starts at its first ply, and is cut after `longest`."""

    def __init__(
        self, corpus: Path, rules: Rules, longest: int, settings: TrainingSettings, folder: Path
    ) -> None:
        self._corpus = corpus
        self._rules = rules
        self._longest = longest
        self.store = Store(corpus, self._pack, folder)
        self.promotion_tokens = np.zeros(256, np.int64)
        for token, letter in enumerate(rules.promotions, 1):
            self.promotion_tokens[kind_of(rules, letter)] = token

        self.tables = build_tables(rules)
        self.start = build_position(rules, self.tables, rules.start_fen)[0]
        self._worth = piece_worths(self.tables)
        self._fresh = settings.rollouts + settings.sparring
        self._rollouts = settings.rollouts
        self._drills = settings.drills

    def draw(self, plies: int, random: Generator) -> Games:
        """The corpus has its share of every batch. The rest is all of one style, so that long games fit."""
        packed = np.zeros(plies, np.int32)
        from_corpus = max(1, round((1 - self._fresh) * plies))
        style = ROLLOUT if random.random() * self._fresh < self._rollouts else None
        if self._drills and random.random() < self._drills:
            style = DRILL
        lengths = []
        at = 0
        while at < plies:
            if at < from_corpus:
                length = self._recall(packed[at:from_corpus][: self._longest], random)
            else:
                length = self._play(packed[at:][: self._longest], style, random)
            lengths.append(length)
            at += length
        moves = np.stack(
            [origin_of(packed), target_of(packed), self.promotion_tokens[promotion_of(packed)]], 1
        )
        return Games(np.array(lengths), packed, moves, np.arange(plies) < from_corpus)

    def not_legal(self) -> DaydreamError:
        return DaydreamError(
            f"{self._corpus} holds a game that is not legal {self._rules.name}. Check the tier's rules."
        )

    def close(self) -> None:
        self.store.close()

    def _recall(self, room: np.ndarray, random: Generator) -> int:
        """Write a corpus game into `room`, and return its length."""
        game = self.store.game(int(random.integers(len(self.store))), len(room))
        room[: len(game)] = game
        return len(game)

    def _play(self, room: np.ndarray, style: int | None, random: Generator) -> int:
        """Write a fresh game into `room`, and return its length. With no `style`, it is sparring."""
        opening = self.store.game(
            int(random.integers(len(self.store))), int(random.integers(OPENING_PLIES + 1))
        )
        if style is None:
            style = WHITE_HUNTS if random.random() < 0.5 else BLACK_HUNTS
        length = play_fresh(self.tables, self.start, opening, style, self._worth, random, room)
        if length < 0:
            raise self.not_legal()
        return length

    def _pack(self, text: str) -> int:
        move = self._rules.grid.parse(text)
        if move is None or move.promotion not in self._rules.promotions:
            raise DaydreamError(
                f'{self._corpus} holds "{text}", which is no {self._rules.name} move. '
                "Check the tier's rules."
            )
        return pack(self._rules, move)
