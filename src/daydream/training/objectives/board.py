"""The objective of a board model: the next move, and as the settings ask, the legal moves and the board.

The network's memory reads every ply of a batch. Its head, which scores moves, costs much more, so it reads
only the share `training.focus` of the positions. Those are the *focus*, in which telling positions are
favoured. In the shapes below, P counts the positions of the focus, and S the squares.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from daydream.game.movegen import situations
from daydream.game.movegen.situations import ALLOWS, FORBIDS, tag_of
from daydream.model.board.head import HeadInput, MoveLogits
from daydream.model.board.sight import SquareFeatures
from daydream.model.layers.basic import Dropout
from daydream.model.layers.trunk import TrunkOutput
from daydream.training.data.dataset import GameBatch
from daydream.training.data.engine_dataset import EngineDataset
from daydream.training.objectives.board_labels import (
    BoardLabels,
    compute_labels,
    look_up_labels,
    look_up_moved_pieces,
    replay_batch,
    situation_tags,
)
from daydream.training.objectives.board_losses import (
    LegalOptions,
    count_loss,
    imitation_loss,
    legal_mass_loss,
    legal_set_loss,
    occupant_loss,
    square_set_loss,
)
from daydream.training.objectives.next_move import (
    PlyObjective,
    decode_games,
    focus_size,
    pair_indices,
    read_before_each_move,
)

# A position's weight for being chosen for the focus is 1, plus each of these bonuses that applies to it.
CHECK_BONUS = 4
PROMOTION_BONUS = 4  # if the move that was played is a promotion
CORPUS_BONUS = 2
# These are for a position in which a rare rule allows or forbids some move. They apply only with drills.
BONUS_BY_TAG = {
    tag_of(situations.DOUBLE_CHECKS, ALLOWS): 30,
    tag_of(situations.EN_PASSANT, ALLOWS): 30,
    tag_of(situations.CASTLING_THROUGH_CHECK, ALLOWS): 30,
    tag_of(situations.CASTLING_THROUGH_CHECK, FORBIDS): 30,
    tag_of(situations.CASTLING_RIGHTS, FORBIDS): 30,
    tag_of(situations.PROMOTION, ALLOWS): 6,
    tag_of(situations.PINS, FORBIDS): 2,
}

# A synthetic game's move is imitated with this weight, where a corpus move has 1. More would teach random
# play. With none, the policy all but bans legal moves that the corpus lacks, such as Grand's promotions.
SYNTHETIC_MOVE_WEIGHT = 0.05

# The weights of the two parts of the loss on legal sets. The first is a sum over many more options.
PAIR_SET_WEIGHT = 0.25
PROMOTION_SET_WEIGHT = 4

# The weights of the parts of the loss on boards.
OCCUPANT_WEIGHT = 0.5  # At 0.1, some seeds never learn to carry a piece to the corners.
OPENNESS_WEIGHT = 5
ATTACK_WEIGHT = 0.2
COUNT_WEIGHT = 0.1
DOUBLE_CHECK_WEIGHT = 3


class BoardBatch(NamedTuple):
    """A board model's batch of games, with its labels."""

    games: GameBatch
    focus: np.ndarray  # [P]: the plies of the batch that the head reads, in order
    labels: BoardLabels  # for the positions of the focus
    moved_pieces: np.ndarray  # [plies]: the piece that the previous move left on its target


class BoardObjective(PlyObjective):
    """Makes a board model's labelled batches, and computes the terms of its loss on them."""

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
            tags = situation_tags(replayed, dataset)
            for tag, bonus in BONUS_BY_TAG.items():
                weights = weights + bonus * (tags & (1 << tag) != 0)
        focus = self._sample_focus(weights + CHECK_BONUS * replayed.checks, random)
        labels = compute_labels(replayed, focus, dataset)
        return BoardBatch(games, focus, labels, replayed.moved_pieces)

    def loss_terms(self, batch: BoardBatch, random: Generator) -> dict[str, Tensor]:
        """Return the weighted terms "next_move", "legal_sets", "legal_mass" and, if it is on, "boards"."""
        network = self._network
        games = batch.games
        dropout = Dropout(self._settings.dropout, random)
        output = read_before_each_move(network, games.moves, games.lengths, dropout)
        head_input = network.head_input(output, network.tensor(batch.focus))
        features = network.head(head_input)
        terms = self._move_terms(features, batch, random)
        if self._settings.boards:
            board_loss = self._board_loss(head_input, features, batch.labels)
            moved_piece_loss = self._moved_piece_loss(output, batch.moved_pieces)
            terms["boards"] = self._settings.boards * (board_loss + moved_piece_loss)
        return terms

    def games_in(self, batch: BoardBatch) -> list[list[str]]:
        return decode_games(self._network.tokenizer, batch.games.moves, batch.games.lengths)

    def _sample_focus(self, weights: np.ndarray, random: Generator) -> np.ndarray:
        """Return the sorted indices of a weighted sample of a batch's plies, without replacement."""
        count = focus_size(len(weights), self._settings.focus)
        # Each ply waits for an exponential time whose rate is its weight, and the first to finish are taken.
        waiting_times = random.exponential(1 / weights)
        return np.sort(np.argsort(waiting_times)[:count])

    def _move_terms(
        self, features: SquareFeatures, batch: BoardBatch, random: Generator
    ) -> dict[str, Tensor]:
        """Return the weighted terms of the loss that concern the choice of a move."""
        head = self._network.head
        to_tensor = self._network.tensor
        settings = self._settings
        labels = batch.labels
        played = batch.games.moves[batch.focus]  # [P, 3]

        pairs = MoveLogits(*(logits.flatten(1) for logits in features.pairs))  # each [P, S · S]
        legal_pairs = self._legal_pairs(features, labels)

        # Promotions are scored for two moves of each position, which gives 2 · P choices. One is the move
        # that was played. Few of those promote, so the other is a legal promotion if there is any.
        asked = np.stack([played, _draw_promoting_moves(labels, random)], 1)  # [P, 2, 3]
        origins, targets, _ = to_tensor(asked).unbind(2)
        promotions = MoveLogits(
            *(part.flatten(0, 1) for part in head.score_promotions(features, origins, targets))
        )
        legal_promotions = self._legal_promotions(labels, asked)

        weights = to_tensor(batch.games.from_corpus[batch.focus]).float().clamp(min=SYNTHETIC_MOVE_WEIGHT)
        played_pair = pair_indices(features, to_tensor(played)[:, None])[:, 0]
        pair_logits = pairs.logits
        promotion_logits = promotions.logits
        if settings.legal_sets:  # Legality is then learned apart, so the policy need only rank legal moves.
            pair_loss = imitation_loss(pairs.policy_logits, played_pair, weights, among=legal_pairs)
        else:
            pair_loss = imitation_loss(pair_logits, played_pair, weights, among=None)
        # A corpus has too few promotions to learn a choice of piece from, so every game's are imitated.
        promotion_loss = F.cross_entropy(promotion_logits[::2], to_tensor(played[:, 2]))

        legal_sets = PAIR_SET_WEIGHT * legal_set_loss(pairs.legality_logits, legal_pairs)
        legal_sets += PROMOTION_SET_WEIGHT * legal_set_loss(promotions.legality_logits, legal_promotions)
        legal_mass = legal_mass_loss(pair_logits, legal_pairs) + legal_mass_loss(
            promotion_logits, legal_promotions
        )
        return {
            "next_move": pair_loss + promotion_loss,
            "legal_sets": settings.legal_sets * legal_sets,
            "legal_mass": settings.legal_mass * legal_mass,
        }

    def _legal_pairs(self, features: SquareFeatures, labels: BoardLabels) -> LegalOptions:
        """Return the legal pairs of squares, as indices into the flattened `features.pairs`."""
        indices = pair_indices(features, self._network.tensor(labels.legal_moves))  # [P, moves]
        # A pair is listed once for each of its promotions. Sorting puts those side by side.
        indices, _ = indices.masked_fill(~self._network.tensor(labels.is_move), -1).sort(1)
        is_first_of_pair = indices != F.pad(indices[:, :-1], (1, 0), value=-1)
        return LegalOptions(indices.clamp(min=0), is_first_of_pair)

    def _legal_promotions(self, labels: BoardLabels, asked: np.ndarray) -> LegalOptions:
        """Return the promotion tokens that are legal with the squares of each move in `asked` [P, 2, 3]."""
        legal = labels.legal_moves[:, None]  # [P, 1, moves, 3]
        has_same_squares = (legal[..., 0] == asked[..., :1]) & (legal[..., 1] == asked[..., 1:2])
        is_counted = (has_same_squares & labels.is_move[:, None]).reshape(2 * len(asked), -1)
        tokens = labels.legal_moves[..., 2].repeat(2, 0)  # [2 · P, moves]
        return LegalOptions(self._network.tensor(tokens), self._network.tensor(is_counted))

    def _board_loss(self, head_input: HeadInput, features: SquareFeatures, labels: BoardLabels) -> Tensor:
        """Return the loss on each square's occupant, on whether it is open, and on the king's dangers.

        A square is *open* if lines of attack pass through it, which is to say that it is empty.
        """
        network = self._network
        boards = network.tensor(labels.boards)  # [P, S]
        # The head numbers the squares as the side to move sees them.
        movers_boards = boards.gather(1, features.frame)
        is_empty = (movers_boards == 0).float()  # [P, S]
        attack_logits, check_logits = network.head.score_threats(features)  # [P, S] and [P, 2]

        loss = OCCUPANT_WEIGHT * occupant_loss(network.board_head(head_input.slots), boards)
        loss = loss + OPENNESS_WEIGHT * F.binary_cross_entropy_with_logits(features.openness_logits, is_empty)
        loss = loss + COUNT_WEIGHT * count_loss(features.counted_logits, movers_boards, head_input.side)
        if labels.double_checks is not None:
            double_checks = network.tensor(labels.double_checks).float()
            loss = loss + DOUBLE_CHECK_WEIGHT * F.binary_cross_entropy_with_logits(
                check_logits[:, 1], double_checks
            )
        if labels.attacks is not None:
            loss = loss + ATTACK_WEIGHT * square_set_loss(
                attack_logits, network.tensor(labels.attacks).float()
            )
        checks = network.tensor(labels.checks).float()
        return loss + F.binary_cross_entropy_with_logits(check_logits[:, 0], checks)

    def _moved_piece_loss(self, output: TrunkOutput, moved_pieces: np.ndarray) -> Tensor | float:
        """Return the loss on naming the piece that has just moved, from what the first recurrence wrote.

        This is what makes the recurrence's gates open. It is 0 for a network that has no recurrence.
        """
        if not output.memories:
            return 0.0
        # The board head reads a slot for each square, so the plies are passed as the squares of one board.
        written = output.memories[0].written.T[None]  # [1, channels, plies]
        logits = self._network.board_head(written)
        return F.cross_entropy(logits, self._network.tensor(moved_pieces)[None])


def _draw_promoting_moves(labels: BoardLabels, random: Generator) -> np.ndarray:
    """Return a random legal promotion of each position, or else any legal move, as [positions, 3]."""
    is_promotion = labels.legal_moves[..., 2] > 0  # [positions, moves]
    priorities = labels.is_move * (1 + is_promotion + random.random(is_promotion.shape))
    return labels.legal_moves[np.arange(len(priorities)), priorities.argmax(1)]
