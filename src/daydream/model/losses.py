"""What training minimises. Legal-move sets and boards appear here as targets, and never as inputs."""

import os

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from daydream.model.batches import Batch, Labels
from daydream.model.heads import MoveHead
from daydream.model.layers import NO_DROPOUT, Dropout, X
from daydream.model.layout import Layout
from daydream.model.network import CharacterNetwork, PlyNetwork
from daydream.settings import TrainingSettings

NEVER = -1e4  # a logit that softmax makes 0
BOARD_STRIDE = 4  # boards change little from ply to ply, and their loss is the dearest
CHECK_WEIGHT = float(os.environ.get("CHECKW", 2))


def losses(
    network: CharacterNetwork | PlyNetwork, batch: Batch, settings: TrainingSettings, random: Generator
) -> dict[str, Tensor]:
    """Each term, with its weight applied."""
    dropout = Dropout(settings.dropout, random)
    if batch.labels is None or isinstance(network, CharacterNetwork):
        return {"move": move_loss(network, batch, dropout)}
    return _labelled(network.head, *_read(network, batch, dropout), batch.labels, settings, random)


def move_loss(network: CharacterNetwork | PlyNetwork, batch: Batch, dropout: Dropout = NO_DROPOUT) -> Tensor:
    """The cross-entropy of the next character or move."""
    hidden, played = _read(network, batch, dropout)
    if isinstance(network, CharacterNetwork):
        return F.cross_entropy(network.logits(hidden), played)
    head = network.head
    target, promotion = head.targets(hidden, head.survey(hidden), played[:, :1])
    return (
        F.cross_entropy(head.origins(hidden).logits, played[:, 0])
        + F.cross_entropy(target.logits[:, 0], played[:, 1])
        + F.cross_entropy(head.promotions(promotion[:, 0], played[:, 1]), played[:, 2])
    )


def _read(network: CharacterNetwork | PlyNetwork, batch: Batch, dropout: Dropout) -> tuple[Tensor, Tensor]:
    inputs, targets = (
        torch.from_numpy(array).long().to(network.device) for array in (batch.inputs, batch.targets)
    )
    return network(inputs, Layout(batch.lengths, network.device), dropout=dropout).hidden, targets


def _surprise(logits: Tensor, chosen: Tensor) -> Tensor:
    return F.cross_entropy(logits, chosen, reduction="none")


def _labelled(
    head: MoveHead,
    hidden: Tensor,
    played: Tensor,
    labels: Labels,
    settings: TrainingSettings,
    random: Generator,
) -> dict[str, Tensor]:
    def load(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(hidden.device)

    bits, imitated = load(labels.legal), load(np.flatnonzero(labels.imitated))
    may_move = (bits.amax(2) > 0).float()
    origin, cells = head.origins(hidden), head.survey(hidden)
    origin_log = origin.logits.log_softmax(1)
    legal_origin_log = origin_log + NEVER * (1 - may_move)

    # Targets are scored for two origins a position: the one played, and a legal one that the network would pick.
    chance = legal_origin_log.detach().softmax(1).cumsum(1)
    own = (chance < load(random.uniform(1e-4, 1 - 1e-4, (len(chance), 1)).astype(np.float32))).sum(1)
    origins = torch.stack([played[:, 0], own], 1)
    target, promotion = head.targets(hidden, cells, origins)
    chosen_bits = bits.gather(1, origins[:, :, None].expand(-1, -1, bits.shape[2]))
    may_land = (
        (chosen_bits[..., None] >> torch.arange(8, dtype=torch.uint8, device=bits.device) & 1)
        .flatten(2)[..., : head.squares]
        .float()
    )
    target_log = target.logits.log_softmax(2)

    if "masked" in X:
        move = _surprise((origin.liking + NEVER * (1 - may_move))[imitated], played[imitated, 0]).mean()
        move = (
            move
            + _surprise(
                (target.liking[imitated, 0] + NEVER * (1 - may_land[imitated, 0])), played[imitated, 1]
            ).mean()
        )
    else:
        move = F.nll_loss(origin_log[imitated], played[imitated, 0]) + F.nll_loss(
            target_log[imitated, 0], played[imitated, 1]
        )
    move = move * float(os.environ.get("MOVEW", 0.5))
    terms = {"move": move + F.cross_entropy(head.promotions(promotion[:, 0], played[:, 1]), played[:, 2])}

    weight = 1 + (CHECK_WEIGHT - 1) * load(labels.checks)
    if settings.legal_sets:
        wrong = F.binary_cross_entropy_with_logits(origin.legality, may_move, reduction="none").sum(1)
        wrong = (
            wrong
            + F.binary_cross_entropy_with_logits(target.legality, may_land, reduction="none").sum((1, 2)) / 2
        )
        terms["legal_sets"] = settings.legal_sets * (weight * wrong).mean() * 0.25
    if settings.legal_mass:
        lands = (target_log + NEVER * (1 - may_land)).logsumexp(2)
        between = origin_log.gather(1, origins).log_softmax(1)
        mass = legal_origin_log.logsumexp(1) + (between + lands).logsumexp(1)
        terms["legal_mass"] = -settings.legal_mass * (weight * mass).mean()
    if settings.boards:
        seen = head.occupant.T @ cells[::BOARD_STRIDE]
        wrong = F.cross_entropy(seen.float(), load(labels.boards[::BOARD_STRIDE]).long())
        terms["boards"] = settings.boards * wrong * head.squares * 0.1
    return terms
