"""Training a GPT: the cross-entropy of the next token, on the corpus and on fresh games alike."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from daydream.game.rules import Rules
from daydream.model.gpt.network import GPT
from daydream.model.layers.basic import NO_DROPOUT, Dropout, multiplies
from daydream.model.layers.packing import PackedBatch
from daydream.settings import TrainingSettings
from daydream.training.data.dataset import Games
from daydream.training.data.engine_dataset import open_dataset


def next_token_loss(
    network: GPT, moves: np.ndarray, plies: np.ndarray, dropout: Dropout = NO_DROPOUT
) -> Tensor:
    """For games of so many `plies` each, end to end in `moves`."""
    layout = PackedBatch(network.tokens_per_ply * plies, network.device)
    targets = network.tokenizer.from_plies(moves)
    inputs = np.roll(targets, 1)
    inputs[layout.offsets[:-1]] = network.tokenizer.START
    logits = network.logits(network(network.tensor(inputs), layout, dropout)[-1])
    return F.cross_entropy(logits, network.tensor(targets))


class GPTObjective:
    def __init__(
        self,
        network: GPT,
        corpus: Path,
        rules: Rules,
        settings: TrainingSettings,
        folder: Path,
        shards: Sequence[Path] = (),
    ) -> None:
        self._network = network
        self._dropout = settings.dropout
        self._longest = network.settings.context // network.tokens_per_ply
        self._games = open_dataset(corpus, shards, rules, self._longest, settings, folder)
        self.macs_per_position = multiplies(network) + network.unembedding.numel()

    def batch(self, size: int, random: Generator) -> Games:
        return self._games.draw(size // self._network.tokens_per_ply, random)

    def loss_terms(self, batch: Games, random: Generator) -> dict[str, Tensor]:
        dropout = Dropout(self._dropout, random)
        return {"next_token": next_token_loss(self._network, batch.moves, batch.lengths, dropout)}

    @torch.no_grad()
    def validation_loss(self, games: Sequence[list[str]]) -> float:
        network = self._network
        encoded = [network.tokenizer.plies.encode(game[: self._longest]) for game in games[:64]]
        loss = next_token_loss(network, np.concatenate(encoded), np.array([len(game) for game in encoded]))
        return network.tokens_per_ply * float(loss)

    def close(self) -> None:
        self._games.close()
