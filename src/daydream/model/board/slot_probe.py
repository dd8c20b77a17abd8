"""Fits a linear probe that reads what stands on a square from its slot. One map serves every square.

It is a softmax regression, fitted by Newton's method. A good memory is read almost without error, and its few
hard cases, such as a promoted pawn, are too rare for a few hundred steps of gradient descent to fit.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

NEWTON_STEPS = 40
# The weight of an L2 penalty, beside a loss that is summed over the slots. Without one, the weights of a
# probe that makes no error would grow for ever.
PENALTY = 0.001
# The curvature is estimated from about this many slots. Most slots are read with certainty, and add none.
CURVATURE_SLOTS = 4096
MIN_IMPROVEMENT = 1e-3  # The fitting ends when a step lowers the loss by a smaller share than this.
MAX_HALVINGS = 12  # of a step that would raise the loss


def fit_slot_probe(slots: Tensor, occupants: Tensor, occupant_count: int) -> tuple[Tensor, Tensor]:
    """Return a weight [channels, occupants] and a bias [occupants].

    `slots` is [slots, channels]. `occupants` is [slots], and holds numbers below `occupant_count`.
    """
    mean = slots.mean(0)
    deviation = slots.std(0, correction=0) + 1e-6
    # The slots come last, which suits a CPU's vector registers. A last feature of 1 provides the bias.
    features = F.pad((slots - mean) / deviation, (0, 1), value=1).T.contiguous()  # [features, slots]

    def evaluate(weight: Tensor) -> tuple[float, Tensor]:
        """Return the loss, and the log-probabilities [occupants, slots]."""
        log_probs = (weight @ features).log_softmax(0)
        cross_entropy = -log_probs.gather(0, occupants[None]).sum(dtype=torch.float64)
        return float(cross_entropy + PENALTY / 2 * weight.square().sum()), log_probs

    weight = features.new_zeros(occupant_count, len(features))
    loss, log_probs = evaluate(weight)
    for _ in range(NEWTON_STEPS):
        step = _newton_step(weight, features, log_probs.exp(), occupants)
        for _ in range(MAX_HALVINGS):
            new_loss, new_log_probs = evaluate(weight - step)
            if new_loss < loss:
                break
            step = step / 2
        if new_loss > (1 - MIN_IMPROVEMENT) * loss:
            break
        weight = weight - step
        loss = new_loss
        log_probs = new_log_probs

    # Fold the centring and the scaling in, so that the probe applies to raw slots.
    raw_weight = weight[:, :-1] / deviation
    return raw_weight.T.contiguous(), weight[:, -1] - raw_weight @ mean


def _newton_step(weight: Tensor, features: Tensor, probs: Tensor, occupants: Tensor) -> Tensor:
    """Return the gradient divided by the curvature, in the shape of `weight`: [occupants, features]."""
    errors = probs.scatter_add(0, occupants[None], -torch.ones_like(probs[:1]))  # [occupants, slots]
    gradient = errors @ features.T + PENALTY * weight

    # Slots are picked at even intervals of the cumulative doubt, and weighted by 1 / their chance of that.
    doubt = (1 - probs.amax(0)).double() + 1e-9
    cumulative = doubt.cumsum(0)
    interval = cumulative[-1] / CURVATURE_SLOTS
    picked = torch.searchsorted(cumulative, interval * (torch.arange(CURVATURE_SLOTS) + 0.5))
    x = features[:, picked].double() * (interval / doubt[picked]).sqrt()  # [features, picked]
    p = probs[:, picked].double()
    p = p / p.sum(0)  # [occupants, picked]

    # The curvature of a softmax is diag(p) − p pᵀ, and each entry of that multiplies x xᵀ.
    weighted = p[:, None] * x  # [occupants, features, picked]
    flat = weighted.flatten(0, 1)
    curvature = torch.block_diag(*(weighted @ x.T)) - flat @ flat.T + PENALTY * torch.eye(len(flat))
    return torch.linalg.solve(curvature, gradient.flatten().double()).float().view_as(weight)
