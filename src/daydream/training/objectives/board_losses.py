"""The terms of a board model's loss. Each is a mean over positions.

A board model makes two choices for a move: a pair of an origin and a target, and then a promotion. In these
functions, the last dimension of the logits runs over the options of one such choice.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F


class LegalOptions(NamedTuple):
    """The legal options of a choice. They are listed, because few of the pairs of squares are legal."""

    indices: Tensor  # [positions, n]: indices of options
    is_counted: Tensor  # [positions, n]: it is true once for each legal option, and false for any padding

    def log_total(self, logits: Tensor) -> Tensor:
        """Return the logarithm of the sum of exp(logit) over the legal options, as [positions]."""
        return logits.gather(1, self.indices).masked_fill(~self.is_counted, -torch.inf).logsumexp(1)


def imitation_loss(logits: Tensor, played: Tensor, weights: Tensor, among: LegalOptions | None) -> Tensor:
    """Return the cross-entropy of the played option, as a mean over the positions with these weights.

    With `among`, the option competes only with the other legal ones.
    """
    log_total = logits.logsumexp(1) if among is None else among.log_total(logits)
    losses = log_total - logits.gather(1, played[:, None])[:, 0]  # [positions]
    return (losses * weights).sum() / weights.sum().clamp(min=1)


def legal_set_loss(logits: Tensor, legal: LegalOptions) -> Tensor:
    """Return the binary cross-entropy of whether each option is legal, summed over the options."""
    # An option costs softplus(logit) if it is illegal, and softplus(logit) − logit if it is legal.
    legal_logits = logits.gather(1, legal.indices) * legal.is_counted
    return (F.softplus(logits).sum(1) - legal_logits.sum(1)).mean()


def legal_mass_loss(logits: Tensor, legal: LegalOptions) -> Tensor:
    """Return the negative log-probability that a sample is legal."""
    return -legal.log_total(logits.log_softmax(1)).mean()


def square_set_loss(logits: Tensor, is_member: Tensor) -> Tensor:
    """Return the binary cross-entropy of whether each square is in a set, summed over the squares."""
    return F.binary_cross_entropy_with_logits(logits, is_member, reduction="none").sum(-1).mean()


def occupant_loss(logits: Tensor, boards: Tensor) -> Tensor:
    """Return the cross-entropy of what stands on each square, summed over the squares.

    `logits` is [positions, what a square can hold, squares], and `boards` is [positions, squares].
    """
    return F.cross_entropy(logits, boards, reduction="sum") / len(logits)


def count_loss(logits: Tensor, boards: Tensor, side: Tensor) -> Tensor:
    """Return the binary cross-entropy of whether each square holds the mover's piece of each type, summed.

    `logits` is [piece types, squares, positions], `boards` is [positions, squares], and `side` is
    [positions].
    """
    piece_types = torch.arange(len(logits), device=logits.device)
    movers_pieces = 1 + 2 * piece_types[:, None, None] + side  # [piece types, 1, positions]
    is_counted = (boards.T.contiguous() == movers_pieces).float()
    return F.binary_cross_entropy_with_logits(logits, is_counted, reduction="sum") / len(boards)
