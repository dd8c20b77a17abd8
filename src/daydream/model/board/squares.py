"""Operations on tensors that hold features for each square, which the sight head is made of.

In the shapes, P is positions, S squares and D the features of a square. Features come first and positions
last, as in [D, S, P]. Concatenating features then copies whole blocks of memory, and one walk along a line
serves all the positions at once.
"""

import torch
from torch import Tensor, nn

from daydream.game.notation import Grid
from daydream.model.board import geometry
from daydream.model.board.head import HeadInput
from daydream.model.layers.basic import Linear


def linear(weight: Tensor, features: Tensor) -> Tensor:
    """Apply a matrix [outputs, inputs] to every square of [inputs, S, P], which gives [outputs, S, P]."""
    return (weight @ features.flatten(1)).unflatten(1, features.shape[1:])


class SquareLinear(Linear):
    """A linear layer whose features come first: it maps [inputs, …] to [outputs, …], times a fixed scale."""

    def __init__(self, inputs: int, outputs: int, scale: float = 1) -> None:
        super().__init__(inputs, outputs)
        self.scale = scale

    def forward(self, features: Tensor, bias: Tensor | None = None) -> Tensor:
        """Apply the layer. It has no bias of its own, but the caller may give one, which is broadcast."""
        output = linear(self.weight if self.scale == 1 else self.scale * self.weight, features)
        return output if bias is None else output.add_(bias)


def features_at(features: Tensor, squares: Tensor) -> Tensor:
    """Select from features [D, S, P] those of some squares [P, k], which gives [P, k, D]."""
    return features.gather(1, squares.T.expand(len(features), -1, -1)).permute(2, 1, 0)


def slot_inputs(head_input: HeadInput, frame: Tensor) -> Tensor:
    """Return what the head is told of each square, as [2 · (channels + 3), S, P] in the mover's order.

    That is its slot, whether the last move left it, whether the last move reached it, and a constant. They
    are given twice, and zeroed in the copy of the side that is not to move. So one matrix product applies
    White's weights to some positions and Black's to the others.
    """
    slots = head_input.slots.gather(2, frame[:, None].expand_as(head_input.slots))  # [P, channels, S]
    in_last_move = frame[:, None] == head_input.last_move[:, :, None]  # [P, 2, S]
    constant = torch.ones_like(slots[:, :1])
    inputs = torch.cat([slots, in_last_move, constant], 1).permute(1, 2, 0).contiguous()  # [inputs, S, P]
    is_to_move = torch.stack([1 - head_input.side, head_input.side]).to(inputs.dtype)  # [2, P]
    return (is_to_move[:, None, None] * inputs).flatten(0, 1)


class StepTable(nn.Module):
    """Learned numbers for each pair of squares, which depend only on the step from the one to the other.

    A step's number is the sum of the weights of its `geometry.step_groups`. So what the model learns of one
    of a knight's leaps carries over to the other seven, and it can still learn that a pawn only goes forward.
    """

    step_groups: Tensor
    step_indices: Tensor

    def __init__(self, channels: int, grid: Grid) -> None:
        super().__init__()
        self.register_buffer("step_groups", geometry.step_groups(grid), persistent=False)
        self.register_buffer("step_indices", geometry.step_indices(grid), persistent=False)
        self.by_group = nn.Parameter(torch.empty(channels, len(self.step_groups)))

    def forward(self) -> Tensor:
        """Return the numbers, as [channels, from, to]."""
        by_step = self.by_group @ self.step_groups  # [channels, steps]
        return by_step.index_select(1, self.step_indices.flatten()).unflatten(1, self.step_indices.shape)
