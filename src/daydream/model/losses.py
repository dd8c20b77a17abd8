"""What training minimises. Legal-move sets and boards appear here as targets, and never as inputs."""

import os, sys

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from daydream.model.batches import Batch, Labels
from daydream.model.heads import MoveHead, View
from daydream.model.layers import NO_DROPOUT, Dropout, X
from daydream.model.layout import Layout
from daydream.model.network import CharacterNetwork, Pass, PlyNetwork
from daydream.settings import TrainingSettings

NEVER = -60.0  # far enough down for softmax, and short of the slow path that exp takes on underflow
BOARD_STRIDE = 8  # boards change little from ply to ply, and their loss is the dearest
CHECK_WEIGHT = float(os.environ.get("CHECKW", 2))


def losses(
    network: CharacterNetwork | PlyNetwork, batch: Batch, settings: TrainingSettings, random: Generator
) -> dict[str, Tensor]:
    """Each term, with its weight applied."""
    dropout = Dropout(settings.dropout, random)
    if batch.labels is None or isinstance(network, CharacterNetwork):
        return {"move": move_loss(network, batch, dropout)}
    whole, played = _read(network, batch, dropout)
    terms = _labelled(network.head, network.view(whole), played, batch.labels, settings, random)
    if random.random() < 0.01:
        print({k: round(float(v.detach()), 2) for k, v in terms.items()}, file=sys.stderr)
    return terms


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
    inputs, targets = (torch.from_numpy(array).long().to(network.device) for array in (batch.inputs, batch.targets))
    return network(inputs, Layout(batch.lengths, network.device), dropout=dropout), targets


def _surprise(logits: Tensor, chosen: Tensor) -> Tensor:
    return F.cross_entropy(logits, chosen, reduction="none")


def _labelled(
    head: MoveHead,
    view: View,
    played: Tensor,
    labels: Labels,
    settings: TrainingSettings,
    random: Generator,
) -> dict[str, Tensor]:
    def load(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(played.device)

    bits, imitated = load(labels.legal), load(np.flatnonzero(labels.imitated))
    may_move = (bits.amax(2) > 0).float()
    origin = head.origins(view)
    origin_log = origin.logits.log_softmax(1)
    legal_origin_log = origin_log + NEVER * (1 - may_move)

    # Targets are scored for two origins a position: the one played, and a legal one that the network would pick.
    chance = legal_origin_log.detach().softmax(1).cumsum(1)
    own = (chance < load(random.uniform(1e-4, 1 - 1e-4, (len(chance), 1)).astype(np.float32))).sum(1)
    origins = torch.stack([played[:, 0], own], 1)
    target, promotion = head.targets(view, origins)
    chosen_bits = bits.gather(1, origins[:, :, None].expand(-1, -1, bits.shape[2]))
    may_land = (
        (chosen_bits[..., None] >> torch.arange(8, dtype=torch.uint8, device=bits.device) & 1)
        .flatten(2)[..., : head.squares]
        .float()
    )
    target_logits = target.logits

    if "masked" in X:
        move = _surprise((origin.liking + NEVER * (1 - may_move))[imitated], played[imitated, 0]).mean()
        move = (
            move
            + _surprise(
                (target.liking[imitated, 0] + NEVER * (1 - may_land[imitated, 0])), played[imitated, 1]
            ).mean()
        )
    else:
        move = F.nll_loss(origin_log[imitated], played[imitated, 0]) + F.cross_entropy(
            target_logits[imitated, 0], played[imitated, 1]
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
        lands = ((target_logits.softmax(2) * may_land).sum(2) + 1e-9).log()
        between = origin_log.gather(1, origins).log_softmax(1)
        mass = ((origin_log.exp() * may_move).sum(1) + 1e-9).log() + (between + lands).logsumexp(1)
        terms["legal_mass"] = -settings.legal_mass * (weight * mass).mean()
    if settings.boards:
        seen = view.cells[::BOARD_STRIDE].mT.flatten(0, 1) @ head.occupant
        wrong = F.cross_entropy(seen.float(), load(labels.boards[::BOARD_STRIDE]).long().flatten())
        terms["boards"] = settings.boards * wrong * head.squares * 0.1
        terms["check"] = 2 * F.binary_cross_entropy_with_logits(head.danger(view.hidden)[:, 0], load(labels.checks).float())
    return terms
