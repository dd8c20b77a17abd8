"""Training batches. Each depends on its random stream alone, so a resumed run needs no state of theirs."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from daydream._errors import DaydreamError
from daydream.game.notation import Move
from daydream.game.rules import Rules
from daydream.game.tables import build_position, build_tables, kind_of, pack
from daydream.model.sparring import BLACK_HUNTS, CORPUS, ROLLOUT, WHITE_HUNTS, piece_worths, play_labelled
from daydream.model.store import Store
from daydream.model.tokenizers import CharacterTokenizer, PlyTokenizer
from daydream.settings import TrainingSettings

log = logging.getLogger(__name__)
OPENING_PLIES = 16  # at most this much of a training game starts a rollout or a sparring game


class Labels(NamedTuple):
    legal: np.ndarray  # [positions, origins, targets as bits]
    boards: np.ndarray  # [positions, squares]
    checks: np.ndarray
    imitated: np.ndarray  # whether the next move is a corpus game's


class Batch(NamedTuple):
    lengths: np.ndarray
    inputs: np.ndarray
    targets: np.ndarray
    labels: Labels | None = None


class PlySupply:
    """Games from their first ply, laid end to end: corpus games, random rollouts and sparring games."""

    def __init__(
        self,
        corpus: Path,
        rules: Rules,
        tokenizer: PlyTokenizer,
        context: int,
        settings: TrainingSettings,
        folder: Path,
    ) -> None:
        self.rules, self.tokenizer, self.context, self.corpus = rules, tokenizer, context, corpus
        self.store = Store(corpus, lambda text: pack(rules, self._move(text)), folder)
        self._promotion_tokens = np.zeros(256, np.int64)
        for token, letter in enumerate(tokenizer.promotions, 1):
            self._promotion_tokens[kind_of(rules, letter)] = token
        self.labelled = rules.served_by == "generator"
        if not self.labelled:
            log.warning(
                'The engine is too slow to label "%s", so training learns from the corpus moves alone.',
                rules.name,
            )
            return
        self._tables = build_tables(rules)
        self._start = build_position(rules, self._tables, rules.start_fen)[0]
        self._worth = piece_worths(self._tables)
        self._shares = np.array(
            [1 - settings.rollouts - settings.sparring, settings.rollouts, settings.sparring]
        )

    def batch(self, size: int, random: Generator) -> Batch:
        lengths, played, labels = self._labelled(size, random) if self.labelled else self._plain(size, random)
        moves = np.stack([played & 255, played >> 8 & 255, self._promotion_tokens[played >> 16 & 255]], 1)
        return Batch(np.array(lengths), np.roll(moves, 1, 0), moves, labels)

    def fixed(self, games: list[list[str]]) -> Iterator[Batch]:
        """These games as they are, for validation."""
        for at in range(0, min(len(games), 64), 16):
            some = [self.tokenizer.encode(game[: self.context]) for game in games[at : at + 16]]
            moves = np.concatenate(some)
            yield Batch(np.array([len(game) for game in some]), np.roll(moves, 1, 0), moves)

    def _move(self, text: str) -> Move:
        move = self.tokenizer.grid.parse(text)
        if move is None or move.promotion not in self.tokenizer.promotions:
            raise DaydreamError(
                f'{self.corpus} holds "{text}", which is no {self.rules.name} move. Check the tier\'s rules.'
            )
        return move

    def _plain(self, size: int, random: Generator) -> tuple[list[int], np.ndarray, None]:
        games: list[np.ndarray] = []
        while room := size - sum(map(len, games)):
            games.append(self.store.game(int(random.integers(len(self.store))), min(room, self.context)))
        return [len(game) for game in games], np.concatenate(games), None

    def _labelled(self, size: int, random: Generator) -> tuple[list[int], np.ndarray, Labels]:
        squares = self.rules.grid.squares
        played = np.zeros(size, np.int32)
        labels = Labels(
            np.zeros((size, squares, (squares + 7) // 8), np.uint8), np.zeros((size, squares), np.uint8),
            np.zeros(size, np.bool_), np.zeros(size, np.bool_),
        )  # fmt: skip
        lengths, spent, at = [], np.zeros(3), 0
        while at < size:
            # The source that is furthest behind its share goes next; the first game is always the corpus's.
            source = int(np.argmax(self._shares * at - spent - (self._shares == 0) * size))
            style = (CORPUS, ROLLOUT, WHITE_HUNTS if random.random() < 0.5 else BLACK_HUNTS)[source]
            limit = self.context if style == CORPUS else int(random.integers(OPENING_PLIES + 1))
            opening = self.store.game(int(random.integers(len(self.store))), limit)
            span = slice(at, at + self.context)
            length = play_labelled(
                self._tables, self._start, opening, style, self._worth, random,
                played[span], labels.legal[span], labels.boards[span], labels.checks[span],
            )  # fmt: skip
            if length < 0:
                raise DaydreamError(
                    f"{self.corpus} holds a game that is not legal {self.rules.name}. Check the tier's rules."
                )
            labels.imitated[at : at + length] = style == CORPUS
            lengths.append(length)
            spent[source] += length
            at += length
        return lengths, played, labels


class TextSupply:
    """The reference's batches: random windows of the games as lines of text."""

    def __init__(self, corpus: Path, tokenizer: CharacterTokenizer, context: int, folder: Path) -> None:
        self.context, self.tokenizer = context, tokenizer
        self._names: dict[str, int] = {}
        self.store = Store(corpus, lambda text: self._names.setdefault(text, len(self._names)), folder)
        self._spelt = list(self._names)

    def batch(self, size: int, random: Generator) -> Batch:
        windows = np.stack([self._window(random) for _ in range(max(1, size // self.context))])
        return Batch(np.full(len(windows), self.context), windows[:, :-1].flatten(), windows[:, 1:].flatten())

    def fixed(self, games: list[list[str]]) -> Iterator[Batch]:
        """These games' text cut into windows, for validation."""
        text = self.tokenizer.encode("".join(" ".join(game) + "\n" for game in games))[:65_537]
        for at in range(0, len(text) - 1, 16 * self.context):
            part = text[at : at + 16 * self.context + 1]
            lengths = np.diff([*range(0, len(part) - 1, self.context), len(part) - 1])
            yield Batch(lengths, part[:-1], part[1:])

    def _window(self, random: Generator) -> np.ndarray:
        offsets = self.store.offsets
        ply = int(random.integers(offsets[-1]))
        game = int(np.searchsorted(offsets, ply, "right")) - 1
        text, skip = "", ply - int(offsets[game])
        while len(text) < self.context + 6:
            codes = self.store.game(game % len(self.store), 10**9)[skip:]
            text += " ".join(self._spelt[code] for code in codes.tolist()) + "\n"
            game, skip = game + 1, 0
        cut = int(random.integers(5))
        return self.tokenizer.encode(text[cut : cut + self.context + 1])
