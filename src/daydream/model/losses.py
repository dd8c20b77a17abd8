"""What training minimises. Legal-move sets and boards appear here as targets, and never as inputs."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from daydream.model.batches import Batch, Labels
from daydream.model.heads import Choice, View
from daydream.model.layers import NO_DROPOUT, Dropout
from daydream.model.layout import Layout
from daydream.model.network import CharacterNetwork, Pass, PlyNetwork
from daydream.settings import TrainingSettings

NEVER = -60.0  # far enough down for softmax, and short of the slow path that exp takes on underflow
CHECK_WEIGHT = 2  # positions in check are where most near-misses are
BOARD_STRIDE = 8  # boards change little from ply to ply, and their loss is the dearest
IGNORED = -100  # torch's label for "no label"


def training_loss(
    network: CharacterNetwork | PlyNetwork, batch: Batch, settings: TrainingSettings, random: Generator
) -> Tensor:
    dropout = Dropout(settings.dropout, random)
    if batch.labels is None or isinstance(network, CharacterNetwork):
        return move_loss(network, batch, dropout)
    whole, played = _read(network, batch, dropout)
    view = network.view(whole)
    loss = _choice_loss(network, view, played, batch.labels, settings, random)
    return (
        loss + settings.boards * _board_loss(network, whole, view, batch, batch.labels)
        if settings.boards
        else loss
    )


def move_loss(network: CharacterNetwork | PlyNetwork, batch: Batch, dropout: Dropout = NO_DROPOUT) -> Tensor:
    """The cross-entropy of the next character or move."""
    whole, played = _read(network, batch, dropout)
    if isinstance(network, CharacterNetwork):
        return F.cross_entropy(network.logits(whole.hidden), played)
    head, view = network.head, network.view(whole)
    target, promotion = head.targets(view, played[:, :1])
    return (
        F.cross_entropy(head.origins(view).logits, played[:, 0])
        + F.cross_entropy(target.logits[:, 0], played[:, 1])
        + F.cross_entropy(head.promotions(promotion[:, 0], played[:, 1]), played[:, 2])
    )


def _read(network: CharacterNetwork | PlyNetwork, batch: Batch, dropout: Dropout) -> tuple[Pass, Tensor]:
    inputs, targets = (_load(network, array).long() for array in (batch.inputs, batch.targets))
    return network(inputs, Layout(batch.lengths, network.device), dropout=dropout), targets


def _load(network: CharacterNetwork | PlyNetwork, array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(network.device)


def _choice_loss(
    network: PlyNetwork,
    view: View,
    played: Tensor,
    labels: Labels,
    settings: TrainingSettings,
    random: Generator,
) -> Tensor:
    """Liking is learned from corpus moves alone, so that random games teach the rules and not random play."""
    head, bits = network.head, _load(network, labels.legal)
    may_move, origin = (bits.amax(2) > 0).float(), head.origins(view)
    origin_log = origin.logits.log_softmax(1)

    # Targets are scored for two origins: the one played, and a legal one that the network would pick.
    ladder = (origin_log.detach() + NEVER * (1 - may_move)).softmax(1).cumsum(1)
    own = (ladder < _load(network, random.uniform(1e-4, 1 - 1e-4, (len(ladder), 1)).astype(np.float32))).sum(
        1
    )
    origins = torch.stack([played[:, 0], own.clamp(max=head.squares - 1)], 1)
    target, promotion = head.targets(view, origins)
    may_land = _unpack(bits.gather(1, origins[:, :, None].expand(-1, -1, bits.shape[2])), head.squares)

    def imitation(choice: Choice, legal: Tensor, chosen: Tensor) -> Tensor:
        # Where legality has a loss of its own, liking need only rank the legal moves.
        logits = choice.liking + NEVER * (1 - legal) if settings.legal_sets else choice.logits
        return F.cross_entropy(logits, chosen)

    rows = _load(network, np.flatnonzero(labels.imitated))
    loss = (
        imitation(Choice(*(part[rows] for part in origin)), may_move[rows], played[rows, 0])
        + imitation(Choice(*(part[rows, 0] for part in target)), may_land[rows, 0], played[rows, 1])
        + F.cross_entropy(head.promotions(promotion[:, 0], played[:, 1]), played[:, 2])
    )
    weight = 1 + (CHECK_WEIGHT - 1) * _load(network, labels.checks)
    if settings.legal_sets:
        wrong = F.binary_cross_entropy_with_logits(origin.legality, may_move, reduction="none").sum(1)
        wrong += (
            F.binary_cross_entropy_with_logits(target.legality, may_land, reduction="none").sum(2).mean(1)
        )
        loss = loss + settings.legal_sets * (weight * wrong).mean()
    if settings.legal_mass:
        moves = ((origin_log.exp() * may_move).sum(1) + 1e-9).log()
        lands = ((target.logits.softmax(2) * may_land).sum(2) + 1e-9).log()
        mass = moves + (origin_log.gather(1, origins).log_softmax(1) + lands).logsumexp(1)
        loss = loss - settings.legal_mass * (weight * mass).mean()
    return loss


def _unpack(bits: Tensor, count: int) -> Tensor:
    places = torch.arange(8, dtype=torch.uint8, device=bits.device)
    return (bits[..., None] >> places & 1).flatten(-2)[..., :count].float()


def _board_loss(network: PlyNetwork, whole: Pass, view: View, batch: Batch, labels: Labels) -> Tensor:
    """What stands on each square, whether the mover is in check, and which piece has just moved."""
    head = network.board_head
    seen = head.occupants(view.cells[::BOARD_STRIDE].mT.flatten(0, 1))
    loss = (
        F.cross_entropy(seen, _load(network, labels.boards[::BOARD_STRIDE]).long().flatten())
        * network.head.squares
        / 10
    )
    checks = _load(network, labels.checks).float()
    loss = loss + 2 * F.binary_cross_entropy_with_logits(head.check(view.hidden)[:, 0].float(), checks)
    if whole.memories:
        # Writing is useless until what is written means something, so without this the gates never open.
        moved = labels.boards[np.arange(len(checks)), batch.inputs[:, 1]].astype(np.int64)
        moved[np.cumsum(batch.lengths) - batch.lengths] = IGNORED
        loss = loss + F.cross_entropy(head.occupants(whole.memories[0].written), _load(network, moved))
    return loss
