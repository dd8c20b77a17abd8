"""The terms of a board model's loss. Each is a mean over positions.

A board model chooses a move in three parts: an origin, a target and a promotion. In these functions, the last
dimension of `logits` runs over the options of one such choice, and `legal` holds 1 or 0 for each option.
"""

from torch import Tensor
from torch.nn import functional as F

# This is low enough for softmax to give about 0, but not so low that exp underflows and takes its slow path.
ILLEGAL_LOGIT_OFFSET = -60.0


def mask_illegal(logits: Tensor, legal: Tensor) -> Tensor:
    """Return logits under which only the legal options have any probability to speak of."""
    return logits + ILLEGAL_LOGIT_OFFSET * (1 - legal)


def imitation_loss(logits: Tensor, played: Tensor, is_imitated: Tensor) -> Tensor:
    """Return the mean cross-entropy of the played option, over the positions where `is_imitated` is 1.

    The other positions are from synthetic games, which must teach the rules without teaching random play.
    """
    losses = F.cross_entropy(logits, played, reduction="none")  # [positions]
    return (losses * is_imitated).sum() / is_imitated.sum().clamp(min=1)


def set_loss(logits: Tensor, is_member: Tensor) -> Tensor:
    """Return the binary cross-entropy of whether each square is in a set, summed over the squares.

    Such a set is the legal origins, or the squares on which the king would be attacked.
    """
    return F.binary_cross_entropy_with_logits(logits, is_member, reduction="none").sum(-1).mean()


def legal_mass_loss(logits: Tensor, legal: Tensor) -> Tensor:
    """Return the negative log-probability that a sample is legal, over the choices with a legal option."""
    has_legal_option = legal.amax(-1)
    legal_mass = (logits.softmax(-1) * legal).sum(-1)
    return -((legal_mass + 1e-9).log() * has_legal_option).sum() / has_legal_option.sum()


def occupant_loss(logits: Tensor, boards: Tensor) -> Tensor:
    """Return the cross-entropy of what stands on each square, summed over the squares.

    `logits` is [positions, what a square can hold, squares], and `boards` is [positions, squares].
    """
    return F.cross_entropy(logits, boards, reduction="sum") / len(logits)
