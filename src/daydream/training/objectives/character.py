"""Training a character model as the reference does: the next character, in random windows of text."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from daydream.game.rules import Rules
from daydream.model.gpt.character import CharacterNetwork
from daydream.model.layers.basic import NO_DROPOUT, Dropout, multiplies
from daydream.model.layers.packing import PackedBatch
from daydream.settings import TrainingSettings
from daydream.training.data.game_store import Store


class WindowObjective:
    def __init__(
        self,
        network: CharacterNetwork,
        corpus: Path,
        rules: Rules,
        settings: TrainingSettings,
        folder: Path,
        shards: Sequence[Path] = (),
    ) -> None:
        self._network = network
        self._context = network.settings.context
        self._dropout = settings.dropout
        codes: dict[str, int] = {}
        self._store = Store(corpus, lambda text: codes.setdefault(text, len(codes)), folder)
        self._spelt = list(codes)
        self.macs_per_position = multiplies(network)

    def batch(self, size: int, random: Generator) -> np.ndarray:
        """[windows, context + 1]"""
        return np.stack([self._window(random) for _ in range(max(1, size // self._context))])

    def loss_terms(self, batch: np.ndarray, random: Generator) -> dict[str, Tensor]:
        lengths = np.full(len(batch), self._context)
        dropout = Dropout(self._dropout, random)
        loss = self._next_character_loss(batch[:, :-1].flatten(), batch[:, 1:].flatten(), lengths, dropout)
        return {"next_character": loss}

    @torch.no_grad()
    def validation_loss(self, games: Sequence[list[str]]) -> float:
        text = self._network.tokenizer.encode("".join(" ".join(game) + "\n" for game in games))[:65_537]
        total = 0.0
        for at in range(0, len(text) - 1, 16 * self._context):
            part = text[at : at + 16 * self._context + 1]
            lengths = np.diff([*range(0, len(part) - 1, self._context), len(part) - 1])
            total += (len(part) - 1) * float(self._next_character_loss(part[:-1], part[1:], lengths))
        return total / (len(text) - 1)

    def close(self) -> None:
        self._store.close()

    def _next_character_loss(
        self, inputs: np.ndarray, targets: np.ndarray, lengths: np.ndarray, dropout: Dropout = NO_DROPOUT
    ) -> Tensor:
        network = self._network
        output = network(network.tensor(inputs), PackedBatch(lengths, network.device), dropout=dropout)
        return F.cross_entropy(network.logits(output.hidden), network.tensor(targets))

    def _window(self, random: Generator) -> np.ndarray:
        offsets = self._store.offsets
        ply = int(random.integers(offsets[-1]))
        game = int(np.searchsorted(offsets, ply, "right")) - 1
        skip = ply - int(offsets[game])
        text = ""
        while len(text) < self._context + 6:
            codes = self._store.game(game % len(self._store), 10**9)[skip:]
            text += " ".join(self._spelt[code] for code in codes.tolist()) + "\n"
            game += 1
            skip = 0
        cut = int(random.integers(5))
        return self._network.tokenizer.encode(text[cut : cut + self._context + 1])
