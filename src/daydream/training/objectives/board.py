"""Training a board model. The memory reads every ply of a batch, and the costlier head a share of them."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from daydream.game.movegen.situations import ALLOWS, CASTLING_THROUGH_CHECK, DOUBLE_CHECKS, EN_PASSANT
from daydream.game.rules import Rules
from daydream.model.board.memory import HeadInput
from daydream.model.board.network import BoardNetwork
from daydream.model.board.sight import SquareFeatures
from daydream.model.layers.basic import NO_DROPOUT, Dropout, multiplies
from daydream.model.layers.packing import PackedBatch
from daydream.model.layers.trunk import Output
from daydream.settings import TrainingSettings
from daydream.training.data.dataset import Games
from daydream.training.data.engine_dataset import LabelledDataset, open_dataset
from daydream.training.objectives.board_labels import (
    Labels,
    label,
    look_up,
    look_up_moved,
    replay,
    situations,
)
from daydream.training.objectives.board_losses import (
    among_legal,
    imitation_loss,
    legal_mass_loss,
    occupant_loss,
    set_loss,
)

# How much likelier than another position the head is to read one of these.
IN_CHECK = 4
PROMOTING = 4
FROM_CORPUS = 2
DRILLED = 30  # with drills, where one of the rarest situations stands
_RAREST = sum(1 << 2 * rule + ALLOWS for rule in (DOUBLE_CHECKS, EN_PASSANT, CASTLING_THROUGH_CHECK))
ORIGINS = 4  # of a position, whose targets are scored
# Weights within the board loss.
OCCUPANT = 0.5  # at 0.1, some seeds never learn to carry a piece to the corners
OPENNESS = 5
DANGER = 0.2


class Batch(NamedTuple):
    games: Games
    focus: np.ndarray  # the positions that the head reads
    labels: Labels  # at those positions
    moved: np.ndarray  # at every position: `Replay.moved`


class BoardObjective:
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
        self._games = open_dataset(corpus, shards, rules, network.settings.context, settings, folder)
        trunk = multiplies(network) - multiplies(network.head)
        self.macs_per_position = trunk + round(settings.focus * network.head.multiplies)

    def batch(self, size: int, random: Generator) -> Batch:
        games = self._games.draw(size, random)
        weight = 1 + PROMOTING * (games.moves[:, 2] > 0) + FROM_CORPUS * games.from_corpus
        if isinstance(self._games, LabelledDataset):
            assert games.rows is not None
            focus = self._focus(weight + IN_CHECK * self._games.checks[games.rows], random)
            moved = look_up_moved(games.rows, games.lengths, self._games)
            return Batch(games, focus, look_up(games.rows[focus], self._games), moved)
        replayed = replay(games, self._games)
        if self._settings.drills:
            weight = weight + DRILLED * (situations(replayed, self._games) & _RAREST > 0)
        focus = self._focus(weight + IN_CHECK * replayed.checks, random)
        return Batch(games, focus, label(games, replayed, focus, self._games), replayed.moved)

    def _focus(self, weight: np.ndarray, random: Generator) -> np.ndarray:
        """A weighted draw without replacement: the first of exponential clocks to ring."""
        count = 8 * math.ceil(self._settings.focus * len(weight) / 8)  # fills a CPU's vector registers
        return np.sort(np.argsort(random.exponential(1 / weight))[:count])

    def loss_terms(self, batch: Batch, random: Generator) -> dict[str, Tensor]:
        network = self._network
        games = batch.games
        output = self._read(games.moves, games.lengths, Dropout(self._settings.dropout, random))
        view = network.view(output, network.tensor(batch.focus))
        scene = network.head.look(view)
        played = network.tensor(games.moves[batch.focus])
        labels = batch.labels
        terms = self._choice_terms(scene, played, games.from_corpus[batch.focus], labels, random)
        if self._settings.boards:
            board_loss = self._board_loss(view, scene, labels) + self._moved_loss(output, batch.moved)
            terms["boards"] = self._settings.boards * board_loss
        return terms

    @torch.no_grad()
    def validation_loss(self, games: Sequence[list[str]]) -> float:
        network = self._network
        encoded = [network.tokenizer.encode(game[: network.settings.context]) for game in games[:64]]
        total = 0.0
        for moves in encoded:
            output = self._read(moves, np.array([len(moves)]))
            scene = network.head.look(network.view(output, network.tensor(np.arange(len(moves)))))
            total += len(moves) * float(self._next_move_loss(scene, network.tensor(moves)))
        return total / sum(map(len, encoded))

    def close(self) -> None:
        self._games.close()

    def _read(self, moves: np.ndarray, lengths: np.ndarray, dropout: Dropout = NO_DROPOUT) -> Output:
        """The position before each move."""
        network = self._network
        return network(
            network.tensor(np.roll(moves, 1, 0)), PackedBatch(lengths, network.device), dropout=dropout
        )

    def _next_move_loss(self, scene: SquareFeatures, played: Tensor) -> Tensor:
        head = self._network.head
        return (
            F.cross_entropy(head.origins(scene).logits, played[:, 0])
            + F.cross_entropy(head.targets(scene, played[:, :1]).logits[:, 0], played[:, 1])
            + F.cross_entropy(head.promotions(scene, played[:, :1], played[:, 1:2])[:, 0], played[:, 2])
        )

    def _choice_terms(
        self,
        scene: SquareFeatures,
        played: Tensor,
        from_corpus: np.ndarray,
        labels: Labels,
        random: Generator,
    ) -> dict[str, Tensor]:
        head = self._network.head
        tensor = self._network.tensor
        settings = self._settings
        may_move = tensor(labels.legal.max(2)).float()  # [P, S]
        # The legal sets teach each origin its best target. Without them, only scoring all pairs can.
        origin = head.glance(scene) if settings.legal_sets else head.origins(scene)

        # Targets are scored for the origin played, and for a few that tempt the network, legal or not.
        keys = 0.3 * origin.logits.detach() + tensor(random.gumbel(size=may_move.shape).astype(np.float32))
        keys.scatter_(1, played[:, :1], torch.inf)
        origins = keys.topk(min(ORIGINS, keys.shape[1])).indices  # [P, k]
        target = head.targets(scene, origins)
        may_land = tensor(labels.legal).take_along_dim(origins[..., None], 1).float()  # [P, k, S]
        promotion = head.promotions(scene, played[:, :1], played[:, 1:2])[:, 0]

        if settings.legal_sets:  # then the policy need only rank the legal moves
            origin_logits = among_legal(origin.policy_logits, may_move)
            target_logits = among_legal(target.policy_logits[:, 0], may_land[:, 0])
        else:
            origin_logits = origin.logits
            target_logits = target.logits[:, 0]
        imitated = tensor(from_corpus).float()
        loss = (
            imitation_loss(origin_logits, played[:, 0], imitated)
            + imitation_loss(target_logits, played[:, 1], imitated)
            + imitation_loss(promotion, played[:, 2], imitated)
        )
        sets = set_loss(origin.legality_logits, may_move) + set_loss(target.legality_logits, may_land)
        mass = (
            legal_mass_loss(origin.logits, may_move)
            + legal_mass_loss(target.logits, may_land)
            + legal_mass_loss(promotion, tensor(labels.promotions).float())
        )
        return {
            "next_move": loss,
            "legal_sets": settings.legal_sets * sets,
            "legal_mass": settings.legal_mass * mass,
        }

    def _board_loss(self, view: HeadInput, scene: SquareFeatures, labels: Labels) -> Tensor:
        """What stands on each square, whether lines pass through it, and where the king is unsafe."""
        network = self._network
        boards = network.tensor(labels.boards)
        empty = (boards == 0).gather(1, scene.frame).float()
        danger_logits, check_logits = network.head.threats(scene)
        attacks = labels.attacks
        return (
            OCCUPANT * occupant_loss(network.board_head.occupants(view.cells), boards)
            + OPENNESS * F.binary_cross_entropy_with_logits(scene.openness_logits, empty)
            + (0 if attacks is None else DANGER * set_loss(danger_logits, network.tensor(attacks).float()))
            + F.binary_cross_entropy_with_logits(check_logits, network.tensor(labels.checks).float())
        )

    def _moved_loss(self, output: Output, moved: np.ndarray) -> Tensor | float:
        """Which piece has just moved, from what the first recurrence wrote. It makes the gates open."""
        if not output.memories:
            return 0.0
        logits = self._network.board_head.occupants(output.memories[0].written.T[None])
        return F.cross_entropy(logits, self._network.tensor(moved)[None])
