"""The terms of a board model's loss. Each is a mean over positions. `legal` is 1 or 0 for each option."""

from torch import Tensor
from torch.nn import functional as F

NEVER = -60.0  # far enough down for softmax, and short of the slow path that exp takes on underflow


def among_legal(logits: Tensor, legal: Tensor) -> Tensor:
    return logits + NEVER * (1 - legal)


def imitation_loss(logits: Tensor, played: Tensor, imitated: Tensor) -> Tensor:
    """The cross-entropy of what was played, at the positions where `imitated` is 1.

    The others are fresh games', which must teach the rules without teaching random play.
    """
    return (F.cross_entropy(logits, played, reduction="none") * imitated).sum() / imitated.sum().clamp(min=1)


def set_loss(logits: Tensor, members: Tensor) -> Tensor:
    """The binary cross-entropy of whether each square is in a set, such as the legal origins, summed."""
    return F.binary_cross_entropy_with_logits(logits, members, reduction="none").sum(-1).mean()


def legal_mass_loss(logits: Tensor, legal: Tensor) -> Tensor:
    """Minus the logarithm of the probability that a sample is legal, wherever any option is."""
    possible = legal.amax(-1)
    return -(((logits.softmax(-1) * legal).sum(-1) + 1e-9).log() * possible).sum() / possible.sum()


def occupant_loss(logits: Tensor, boards: Tensor) -> Tensor:
    """For logits [positions, contents, squares]: the cross-entropy of what stands on each square, summed."""
    return F.cross_entropy(logits, boards, reduction="sum") / len(logits)
