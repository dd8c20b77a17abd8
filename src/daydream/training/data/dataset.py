"""Batches of games for a rule set that the compiled move generator can play.

A batch is part corpus games and part synthetic games. Four settings under `training` decide the mix:

- `rollouts` is the share of plies from games of uniformly random moves.
- `sparring` is the share of plies from games in which an attacker chases a careless player.
- `drills` is the share of batches whose synthetic games instead steer towards the rarest rules.
- `chases` is the share of the remaining batches whose synthetic games instead favour checks and pins.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from daydream.game.movegen.moves import origin_of, promotion_of, target_of
from daydream.game.movegen.piece_codes import kind_of_letter
from daydream.game.movegen.tables import build_position, build_tables, pack
from daydream.game.rules import Rules
from daydream.settings import TrainingSettings
from daydream.training.data.game_store import GameStore
from daydream.training.data.synthetic_games import (
    BLACK_ATTACKS,
    CHASE,
    DRILL,
    ILLEGAL_OPENING,
    MAX_OPENING_PLIES,
    ROLLOUT,
    WHITE_ATTACKS,
    estimate_piece_values,
    play_synthetic_game,
)
from daydream.util.errors import DaydreamError


class GameBatch(NamedTuple):
    """Games that lie end to end. Each begins at the start position, and may be cut short."""

    lengths: np.ndarray  # [games]: the plies of each game
    packed: np.ndarray  # [plies]: each move as the move generator packs it into an integer
    moves: np.ndarray  # [plies, 3]: each move's origin, target and promotion token, which is 0 for none
    from_corpus: np.ndarray  # [plies]: whether the ply is from a corpus game, as against a synthetic one
    shard_rows: np.ndarray | None = None  # [plies]: the ply's row in an `EngineDataset`, if it came from one


class GameDataset:
    """Samples batches from a corpus's training games, and plays new synthetic games for each batch."""

    def __init__(
        self, corpus: Path, rules: Rules, max_game_plies: int, settings: TrainingSettings, folder: Path
    ) -> None:
        """Games are cut after `max_game_plies`. `folder` gets a temporary copy of the corpus's moves."""
        self._corpus = corpus
        self._rules = rules
        self._max_game_plies = max_game_plies
        self._settings = settings
        self.store = GameStore(corpus, self._pack_move, folder)
        self.tables = build_tables(rules)
        self.start = build_position(rules, self.tables, rules.start_fen)[0]
        self._piece_values = estimate_piece_values(self.tables)

        # A packed move names its promotion by the kind of piece, in one byte. The tokenizer numbers only the
        # kinds that can be promoted to.
        self.promotion_token_by_kind = np.zeros(256, np.int64)
        for token, letter in enumerate(rules.promotions, 1):
            self.promotion_token_by_kind[kind_of_letter(rules, letter)] = token

    def draw(self, plies: int, random: Generator) -> GameBatch:
        """Return a batch of exactly `plies` plies: the corpus's share first, and then synthetic games.

        The synthetic games of a batch are all of one style, so that even a rare style has room for long
        games.
        """
        settings = self._settings
        corpus_plies = corpus_plies_in_batch(plies, settings)
        style = ROLLOUT if choose_rollouts(settings, random) else None  # None stands for sparring.
        if settings.drills and random.random() < settings.drills:
            style = DRILL
        elif settings.chases and random.random() < settings.chases:
            style = CHASE

        packed = np.zeros(plies, np.int32)
        lengths = []
        filled = 0
        while filled < plies:
            if filled < corpus_plies:
                space = packed[filled:corpus_plies][: self._max_game_plies]
                length = self._write_corpus_game(space, random)
            else:
                space = packed[filled:][: self._max_game_plies]
                length = self._write_synthetic_game(space, style, random)
            lengths.append(length)
            filled += length

        promotions = self.promotion_token_by_kind[promotion_of(packed)]
        moves = np.stack([origin_of(packed), target_of(packed), promotions], 1)
        return GameBatch(np.array(lengths), packed, moves, from_corpus=np.arange(plies) < corpus_plies)

    def illegal_game_error(self) -> DaydreamError:
        """Return the error to raise when a corpus game turns out to hold an illegal move."""
        return DaydreamError(
            f"{self._corpus} holds a game that is not legal {self._rules.name}. Check the tier's rules."
        )

    def close(self) -> None:
        self.store.close()

    def _write_corpus_game(self, out: np.ndarray, random: Generator) -> int:
        """Write as much of a random corpus game as fits into `out`, and return the number of plies."""
        game = self.store.read_game(int(random.integers(len(self.store))), len(out))
        out[: len(game)] = game
        return len(game)

    def _write_synthetic_game(self, out: np.ndarray, style: int | None, random: Generator) -> int:
        """Play a game into `out` from the opening of a random corpus game, and return the number of plies.

        With no `style` it is a sparring game, in which a random side attacks.
        """
        opening_game = int(random.integers(len(self.store)))
        opening_plies = int(random.integers(MAX_OPENING_PLIES + 1))
        opening = self.store.read_game(opening_game, opening_plies)
        if style is None:
            style = WHITE_ATTACKS if random.random() < 0.5 else BLACK_ATTACKS
        length = play_synthetic_game(self.tables, self.start, opening, style, self._piece_values, random, out)
        if length == ILLEGAL_OPENING:
            raise self.illegal_game_error()
        return length

    def _pack_move(self, uci: str) -> int:
        move = self._rules.grid.parse(uci)
        if move is None or move.promotion not in self._rules.promotions:
            raise DaydreamError(
                f'{self._corpus} holds "{uci}", which is no {self._rules.name} move. Check the tier\'s rules.'
            )
        return pack(self._rules, move)


def corpus_plies_in_batch(plies: int, settings: TrainingSettings) -> int:
    """Return how many of a batch's plies come from corpus games."""
    synthetic_share = settings.rollouts + settings.sparring
    return max(1, round((1 - synthetic_share) * plies))


def choose_rollouts(settings: TrainingSettings, random: Generator) -> bool:
    """Decide at random whether a batch's synthetic games are rollouts, as against sparring games."""
    synthetic_share = settings.rollouts + settings.sparring
    return random.random() * synthetic_share < settings.rollouts
