"""The objective of a GPT: predict the next token, in corpus games and in synthetic games alike."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from daydream.game.rules import Rules
from daydream.model.gpt.network import GPT
from daydream.model.layers.basic import NO_DROPOUT, Dropout, count_macs
from daydream.model.layers.packing import PackedBatch
from daydream.settings import TrainingSettings
from daydream.training.data.dataset import GameBatch
from daydream.training.data.engine_dataset import open_dataset
from daydream.training.objectives.next_move import decode_games

MAX_VALIDATION_GAMES = 64


def next_token_loss(
    network: GPT, moves: np.ndarray, lengths: np.ndarray, dropout: Dropout = NO_DROPOUT
) -> Tensor:
    """Return the mean cross-entropy of a token, over games that lie end to end.

    `moves` is [plies, 3], with each move's origin, target and promotion. `lengths` is [games], in plies.
    """
    packing = PackedBatch(network.tokens_per_ply * lengths, network.device)
    targets = network.tokenizer.from_plies(moves)  # [tokens]
    inputs = np.roll(targets, 1)
    inputs[packing.offsets[:-1]] = network.tokenizer.START  # in place of the previous game's last token
    last_layer = network.run_layers(network.tensor(inputs), packing, dropout).layers[-1]  # [tokens, width]
    return F.cross_entropy(network.logits(last_layer), network.tensor(targets))


class GPTObjective:
    """Makes a GPT's batches of whole games, and computes its next-token loss on them."""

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
        self._dropout_rate = settings.dropout
        self._max_game_plies = network.settings.context // network.tokens_per_ply
        self._dataset = open_dataset(corpus, shards, rules, self._max_game_plies, settings, folder)
        self.macs_per_position = count_macs(network) + network.unembedding.numel()

    def batch(self, size: int, random: Generator) -> GameBatch:
        """Return games that add up to `size` tokens."""
        return self._dataset.draw(size // self._network.tokens_per_ply, random)

    def loss_terms(self, batch: GameBatch, random: Generator) -> dict[str, Tensor]:
        dropout = Dropout(self._dropout_rate, random)
        return {"next_token": next_token_loss(self._network, batch.moves, batch.lengths, dropout)}

    def games_in(self, batch: GameBatch) -> list[list[str]]:
        return decode_games(self._network.tokenizer.plies, batch.moves, batch.lengths)

    @torch.no_grad()
    def validation_loss(self, games: Sequence[list[str]]) -> float:
        """Return the mean cross-entropy of a whole move, so that it compares with a board model's."""
        network = self._network
        encode = network.tokenizer.plies.encode
        encoded = [encode(game[: self._max_game_plies]) for game in games[:MAX_VALIDATION_GAMES]]
        lengths = np.array([len(moves) for moves in encoded])
        return network.tokens_per_ply * float(next_token_loss(network, np.concatenate(encoded), lengths))

    def close(self) -> None:
        self._dataset.close()
