"""The objective of a next-move model: predict the move that was played, and nothing else.

It imitates corpus games and synthetic games alike. Its batches hold only moves, so no board, set of legal
moves or check can reach the loss. The positions that the loss is taken on are chosen uniformly at random.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from daydream.game.rules import Rules
from daydream.model.board.network import BoardNetwork
from daydream.model.board.sight import SquareFeatures
from daydream.model.layers.basic import NO_DROPOUT, Dropout, count_macs
from daydream.model.layers.packing import PackedBatch
from daydream.model.layers.trunk import TrunkOutput
from daydream.model.tokenizers import PlyTokenizer
from daydream.settings import TrainingSettings
from daydream.training.data.engine_dataset import open_dataset

FOCUS_MULTIPLE = 8  # The focus is rounded up to a multiple of this size, to fill a CPU's vector registers.
MAX_VALIDATION_GAMES = 64


class NextMoveBatch(NamedTuple):
    """Games that lie end to end, and the plies on which the loss is taken."""

    moves: np.ndarray  # [plies, 3]: each move's origin, target and promotion token
    lengths: np.ndarray  # [games]: the plies of each game
    focus: np.ndarray  # the plies that the head reads, in order


class PlyObjective:
    """What the objectives of a next-move model and of a board model have in common."""

    def __init__(
        self,
        network: BoardNetwork,
        corpus: Path,
        rules: Rules,
        settings: TrainingSettings,
        folder: Path,
        shards: Sequence[Path] = (),
    ) -> None:
        self._network = network
        self._settings = settings
        self._dataset = open_dataset(corpus, shards, rules, network.settings.context, settings, folder)
        self.macs_per_position = macs_per_ply(network, settings.focus)

    def validation_loss(self, games: Sequence[list[str]]) -> float:
        return mean_move_loss(self._network, games)

    def close(self) -> None:
        self._dataset.close()


class NextMoveObjective(PlyObjective):
    """Makes a next-move model's batches, and computes the cross-entropy of their moves."""

    def batch(self, size: int, random: Generator) -> NextMoveBatch:
        """Return games that add up to `size` plies."""
        games = self._dataset.draw(size, random)
        focus = np.sort(random.permutation(size)[: focus_size(size, self._settings.focus)])
        return NextMoveBatch(games.moves, games.lengths, focus)

    def loss_terms(self, batch: NextMoveBatch, random: Generator) -> dict[str, Tensor]:
        return {"next_move": next_move_loss(self._network, batch, Dropout(self._settings.dropout, random))}

    def games_in(self, batch: NextMoveBatch) -> list[list[str]]:
        return decode_games(self._network.tokenizer, batch.moves, batch.lengths)


def next_move_loss(network: BoardNetwork, batch: NextMoveBatch, dropout: Dropout = NO_DROPOUT) -> Tensor:
    """Return the mean cross-entropy of the moves in the focus, among all that the network can output."""
    output = read_before_each_move(network, batch.moves, batch.lengths, dropout)
    encoded = network.head(network.head_input(output, network.tensor(batch.focus)))
    played = network.tensor(batch.moves[batch.focus])  # [positions, 3]
    if isinstance(encoded, SquareFeatures):
        pair_loss = F.cross_entropy(
            encoded.pairs.logits.flatten(1), pair_indices(encoded, played[:, None])[:, 0]
        )
    else:  # The head of a model of an earlier format, which is being fine-tuned, scores the two in turn.
        target_logits = network.head.targets(encoded, played[:, :1])[:, 0]
        pair_loss = F.cross_entropy(network.head.origins(encoded), played[:, 0])
        pair_loss = pair_loss + F.cross_entropy(target_logits, played[:, 1])
    promotion_logits = network.head.promotions(encoded, played[:, :1], played[:, 1:2])[:, 0]
    return pair_loss + F.cross_entropy(promotion_logits, played[:, 2])


@torch.no_grad()
def mean_move_loss(network: BoardNetwork, games: Sequence[list[str]]) -> float:
    """Return `next_move_loss` over every move of some games that lies within the network's context."""
    total_loss = 0.0
    total_plies = 0
    for game in games[:MAX_VALIDATION_GAMES]:
        moves = network.tokenizer.encode(game[: network.settings.context])
        batch = NextMoveBatch(moves, lengths=np.array([len(moves)]), focus=np.arange(len(moves)))
        total_loss += len(moves) * float(next_move_loss(network, batch))
        total_plies += len(moves)
    return total_loss / total_plies


def read_before_each_move(
    network: BoardNetwork, moves: np.ndarray, lengths: np.ndarray, dropout: Dropout
) -> TrunkOutput:
    """Run games that lie end to end through the memory, and return its state before each move."""
    previous_moves = np.roll(moves, 1, 0)  # The network ignores what stands at a game's first ply.
    return network.run_layers(
        network.tensor(previous_moves), PackedBatch(lengths, network.device), dropout=dropout
    )


def pair_indices(encoded: SquareFeatures, moves: Tensor) -> Tensor:
    """Return where each of the moves [positions, k, 3] lies in its position's flattened `encoded.pairs`."""
    origins = encoded.frame.gather(1, moves[..., 0])
    targets = encoded.frame.gather(1, moves[..., 1])
    return origins * encoded.frame.shape[1] + targets


def decode_games(tokenizer: PlyTokenizer, moves: np.ndarray, lengths: np.ndarray) -> list[list[str]]:
    """Return games in UCI, from moves [plies, 3] that lie end to end."""
    return [tokenizer.decode(game.tolist()) for game in np.split(moves, lengths.cumsum()[:-1])]


def focus_size(plies: int, share: float) -> int:
    """Return how many of a batch's plies the head reads, for this value of `training.focus`."""
    return FOCUS_MULTIPLE * math.ceil(share * plies / FOCUS_MULTIPLE)


def macs_per_ply(network: BoardNetwork, focus_share: float) -> int:
    """Return the mean multiply-adds for a ply of a batch, if the head reads only this share of the plies."""
    # The heads of earlier formats do not count their work, so theirs is only that of their linear layers.
    head_macs = getattr(network.head, "macs_per_position", count_macs(network.head))
    macs_without_head = count_macs(network) - count_macs(network.head)
    return macs_without_head + round(focus_share * head_macs)
