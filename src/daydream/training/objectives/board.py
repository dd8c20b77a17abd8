"""The objective of a board model: the next move, and as the settings ask, the legal moves and the board.

The network's memory reads every ply of a batch. Its head, which scores moves, costs much more, so it reads
only the share `training.focus` of the positions. Those are the *focus*, in which telling positions are
favoured. In the shapes below, P counts the positions of the focus, S the squares, and k the origins of a
position whose targets are scored.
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
from daydream.model.board.memory import HeadInput
from daydream.model.board.network import BoardNetwork
from daydream.model.board.sight import SquareFeatures
from daydream.model.layers.basic import NO_DROPOUT, Dropout, count_macs
from daydream.model.layers.packing import PackedBatch
from daydream.model.layers.trunk import TrunkOutput
from daydream.settings import TrainingSettings
from daydream.training.data.dataset import GameBatch
from daydream.training.data.engine_dataset import EngineDataset, open_dataset
from daydream.training.objectives.board_labels import (
    BoardLabels,
    compute_labels,
    look_up_labels,
    look_up_moved_pieces,
    replay_batch,
    shows_rare_rule,
)
from daydream.training.objectives.board_losses import (
    imitation_loss,
    legal_mass_loss,
    mask_illegal,
    occupant_loss,
    set_loss,
)

# A position's weight for being chosen for the focus is 1, plus each of these bonuses that applies to it.
CHECK_BONUS = 4
PROMOTION_BONUS = 4
CORPUS_BONUS = 2
RARE_RULE_BONUS = 30  # only when training has drills
FOCUS_MULTIPLE = (
    8  # The size of the focus is rounded up to a multiple of this, to fill a CPU's vector registers.
)

SCORED_ORIGINS = 4  # Targets are scored for this many origins of a position.
ORIGIN_LOGIT_SCALE = 0.3  # The logits are flattened by this factor when those origins are sampled.

# The weights of the parts of the loss on boards.
OCCUPANT_WEIGHT = 0.5  # At 0.1, some seeds never learn to carry a piece to the corners.
OPENNESS_WEIGHT = 5
ATTACK_WEIGHT = 0.2

MAX_VALIDATION_GAMES = 64


class BoardBatch(NamedTuple):
    """A board model's batch of games, with its labels."""

    games: GameBatch
    focus: np.ndarray  # [P]: the plies of the batch that the head reads, in order
    labels: BoardLabels  # for the positions of the focus
    moved_pieces: np.ndarray  # [plies]: the piece that the previous move left on its target


class BoardObjective:
    """Makes a board model's labelled batches, and computes the terms of its loss on them."""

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
        macs_without_head = count_macs(network) - count_macs(network.head)
        self.macs_per_position = macs_without_head + round(settings.focus * network.head.macs_per_position)

    def batch(self, size: int, random: Generator) -> BoardBatch:
        """Return games that add up to `size` plies, with a random focus and its labels."""
        dataset = self._dataset
        games = dataset.draw(size, random)
        is_promotion = games.moves[:, 2] > 0
        weights = 1 + PROMOTION_BONUS * is_promotion + CORPUS_BONUS * games.from_corpus  # [plies]

        if isinstance(dataset, EngineDataset):
            shard_rows = games.shard_rows
            assert shard_rows is not None
            focus = self._sample_focus(weights + CHECK_BONUS * dataset.checks[shard_rows], random)
            labels = look_up_labels(shard_rows[focus], dataset)
            return BoardBatch(games, focus, labels, look_up_moved_pieces(shard_rows, games.lengths, dataset))

        replayed = replay_batch(games, dataset)
        if self._settings.drills:
            weights = weights + RARE_RULE_BONUS * shows_rare_rule(replayed, dataset)
        focus = self._sample_focus(weights + CHECK_BONUS * replayed.checks, random)
        labels = compute_labels(games, replayed, focus, dataset)
        return BoardBatch(games, focus, labels, replayed.moved_pieces)

    def loss_terms(self, batch: BoardBatch, random: Generator) -> dict[str, Tensor]:
        """Return the weighted terms "next_move", "legal_sets", "legal_mass" and, if it is on, "boards"."""
        network = self._network
        games = batch.games
        output = self._read_games(games.moves, games.lengths, Dropout(self._settings.dropout, random))
        head_input = network.head_input(output, network.tensor(batch.focus))
        features = network.head.encode_squares(head_input)
        terms = self._move_terms(features, batch, random)
        if self._settings.boards:
            board_loss = self._board_loss(head_input, features, batch.labels)
            moved_piece_loss = self._moved_piece_loss(output, batch.moved_pieces)
            terms["boards"] = self._settings.boards * (board_loss + moved_piece_loss)
        return terms

    @torch.no_grad()
    def validation_loss(self, games: Sequence[list[str]]) -> float:
        """Return the mean cross-entropy of a move, among all the moves that the network can output."""
        network = self._network
        total_loss = 0.0
        total_plies = 0
        for game in games[:MAX_VALIDATION_GAMES]:
            moves = network.tokenizer.encode(game[: network.settings.context])  # [plies, 3]
            output = self._read_games(moves, np.array([len(moves)]))
            every_ply = network.tensor(np.arange(len(moves)))
            features = network.head.encode_squares(network.head_input(output, every_ply))
            total_loss += len(moves) * float(self._move_cross_entropy(features, network.tensor(moves)))
            total_plies += len(moves)
        return total_loss / total_plies

    def close(self) -> None:
        self._dataset.close()

    def _sample_focus(self, weights: np.ndarray, random: Generator) -> np.ndarray:
        """Return the sorted indices of a weighted sample of a batch's plies, without replacement."""
        count = FOCUS_MULTIPLE * math.ceil(self._settings.focus * len(weights) / FOCUS_MULTIPLE)
        # Each ply waits for an exponential time whose rate is its weight, and the first to finish are taken.
        waiting_times = random.exponential(1 / weights)
        return np.sort(np.argsort(waiting_times)[:count])

    def _read_games(
        self, moves: np.ndarray, lengths: np.ndarray, dropout: Dropout = NO_DROPOUT
    ) -> TrunkOutput:
        """Run games that lie end to end through the network, and return its state before each move."""
        network = self._network
        previous_moves = np.roll(moves, 1, 0)  # The network ignores what stands at a game's first ply.
        return network(network.tensor(previous_moves), PackedBatch(lengths, network.device), dropout=dropout)

    def _move_cross_entropy(self, features: SquareFeatures, played: Tensor) -> Tensor:
        """Return the mean cross-entropy of the moves `played`, [positions, 3], summed over the parts."""
        head = self._network.head
        origins, targets, promotions = played.unbind(1)  # [positions] each
        origin_logits = head.origins(features).logits
        target_logits = head.targets(features, origins[:, None]).logits[:, 0]
        promotion_logits = head.promotions(features, origins[:, None], targets[:, None])[:, 0]
        return (
            F.cross_entropy(origin_logits, origins)
            + F.cross_entropy(target_logits, targets)
            + F.cross_entropy(promotion_logits, promotions)
        )

    def _move_terms(
        self, features: SquareFeatures, batch: BoardBatch, random: Generator
    ) -> dict[str, Tensor]:
        """Return the weighted terms of the loss that concern the choice of a move."""
        head = self._network.head
        to_tensor = self._network.tensor
        settings = self._settings
        labels = batch.labels
        played = to_tensor(batch.games.moves[batch.focus])  # [P, 3]
        played_origin, played_target, played_promotion = played.unbind(1)  # [P] each

        # The loss on legal sets teaches an origin's own features whether it has a legal target. Without that
        # loss, the only way to tell is to score every pair of squares.
        origin_scores = (
            head.origin_logits(features) if settings.legal_sets else head.origins(features)
        )  # [P, S]
        scored_origins = self._sample_origins(origin_scores.logits.detach(), played_origin, random)  # [P, k]
        target_scores = head.targets(features, scored_origins)  # [P, k, S]
        promotion_logits = head.promotions(features, played_origin[:, None], played_target[:, None])[:, 0]

        legal_origins = to_tensor(labels.legal.max(2)).float()  # [P, S]
        legal_targets = (
            to_tensor(labels.legal).take_along_dim(scored_origins[..., None], 1).float()
        )  # [P, k, S]
        legal_promotions = to_tensor(labels.promotions).float()  # [P, promotion tokens]

        # Index 0 among the scored origins is the one that was played.
        if settings.legal_sets:  # Legality is then learned apart, so the policy need only rank legal moves.
            origin_logits = mask_illegal(origin_scores.policy_logits, legal_origins)
            target_logits = mask_illegal(target_scores.policy_logits[:, 0], legal_targets[:, 0])
        else:
            origin_logits = origin_scores.logits
            target_logits = target_scores.logits[:, 0]
        is_imitated = to_tensor(batch.games.from_corpus[batch.focus]).float()  # [P]
        next_move = (
            imitation_loss(origin_logits, played_origin, is_imitated)
            + imitation_loss(target_logits, played_target, is_imitated)
            + imitation_loss(promotion_logits, played_promotion, is_imitated)
        )

        origin_set_loss = set_loss(origin_scores.legality_logits, legal_origins)
        target_set_loss = set_loss(target_scores.legality_logits, legal_targets)
        legal_sets = origin_set_loss + target_set_loss
        legal_mass = (
            legal_mass_loss(origin_scores.logits, legal_origins)
            + legal_mass_loss(target_scores.logits, legal_targets)
            + legal_mass_loss(promotion_logits, legal_promotions)
        )
        return {
            "next_move": next_move,
            "legal_sets": settings.legal_sets * legal_sets,
            "legal_mass": settings.legal_mass * legal_mass,
        }

    def _sample_origins(self, origin_logits: Tensor, played_origin: Tensor, random: Generator) -> Tensor:
        """Return the origins whose targets are scored, [P, k].

        The first is the origin that was played. The others are squares that tempt the network, legal or not.
        """
        # Taking the largest logits after adding Gumbel noise samples without replacement.
        noise = self._network.tensor(random.gumbel(size=origin_logits.shape).astype(np.float32))
        priorities = ORIGIN_LOGIT_SCALE * origin_logits + noise  # [P, S]
        priorities.scatter_(1, played_origin[:, None], torch.inf)
        return priorities.topk(min(SCORED_ORIGINS, priorities.shape[1])).indices

    def _board_loss(self, head_input: HeadInput, features: SquareFeatures, labels: BoardLabels) -> Tensor:
        """Return the loss on each square's occupant, on whether it is open, and on where the king is unsafe.

        A square is *open* if lines of attack pass through it, which is to say that it is empty.
        """
        network = self._network
        boards = network.tensor(labels.boards)  # [P, S]
        # The head numbers the squares as the side to move sees them.
        is_empty = (boards == 0).gather(1, features.frame).float()  # [P, S]
        attack_logits, check_logits = network.head.score_threats(features)  # [P, S] and [P]

        loss = OCCUPANT_WEIGHT * occupant_loss(network.board_head.occupants(head_input.slots), boards)
        loss = loss + OPENNESS_WEIGHT * F.binary_cross_entropy_with_logits(features.openness_logits, is_empty)
        if labels.attacks is not None:
            loss = loss + ATTACK_WEIGHT * set_loss(attack_logits, network.tensor(labels.attacks).float())
        return loss + F.binary_cross_entropy_with_logits(check_logits, network.tensor(labels.checks).float())

    def _moved_piece_loss(self, output: TrunkOutput, moved_pieces: np.ndarray) -> Tensor | float:
        """Return the loss on naming the piece that has just moved, from what the first recurrence wrote.

        This is what makes the recurrence's gates open. It is 0 for a network that has no recurrence.
        """
        if not output.memories:
            return 0.0
        # The board head reads a slot for each square, so the plies are passed as the squares of one board.
        written = output.memories[0].written.T[None]  # [1, channels, plies]
        logits = self._network.board_head.occupants(written)
        return F.cross_entropy(logits, self._network.tensor(moved_pieces)[None])
