"""From a hidden state to a move: an origin, then a target given it, then a promotion given both.

Every square and every promotion has a logit, possible or not. An origin's or a target's logit is the sum of
two learned terms: how much the network likes it, and the log of how sure the network is that it is legal.
"""

import os
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daydream.game.notation import Grid
from daydream.model.layers import Table, X, linear

CELL, SHAPES = 8, 16
CAUTION = float(os.environ.get("CAUTION", 2))


class Choice(NamedTuple):
    liking: Tensor
    legality: Tensor

    @property
    def logits(self) -> Tensor:
        return self.liking + CAUTION * F.logsigmoid(self.legality)


def displacements(grid: Grid) -> Tensor:
    """For each origin and target, an index that depends only on the step between them."""
    rank, file = torch.arange(grid.squares) // grid.files, torch.arange(grid.squares) % grid.files
    right, up = file - file[:, None] + grid.files - 1, rank - rank[:, None] + grid.ranks - 1
    return up * (2 * grid.files - 1) + right


class MoveHead(nn.Module):
    steps: Tensor

    def __init__(self, grid: Grid, promotions: int, pieces: int, width: int) -> None:
        super().__init__()
        self.squares, self.choices = grid.squares, promotions + 1
        inner = int(os.environ.get("INNER", 128))
        self.register_buffer("steps", displacements(grid), persistent=False)
        self.origin = linear(width, 2 * grid.squares)
        self.cells = linear(width, grid.squares * CELL)
        self.occupant = nn.Parameter(torch.empty(CELL, pieces))
        self.read = linear(width, inner)
        self.mover = nn.Parameter(torch.empty(CELL, inner))
        self.by_origin = Table(grid.squares, 2 * inner)
        self.target = linear(inner, 2 * grid.squares)
        self.details = linear(inner, 2 * SHAPES + 2 * CELL + self.choices)
        self.shapes = nn.Parameter(torch.empty(SHAPES, int(self.steps.max()) + 1))
        self.by_target = Table(grid.squares, self.choices)

    def origins(self, hidden: Tensor) -> Choice:
        return Choice(*self.origin(hidden).float().chunk(2, -1))

    def survey(self, hidden: Tensor) -> Tensor:
        """A few features for each square: [positions, CELL, squares]."""
        return self.cells(hidden).unflatten(1, (CELL, self.squares))

    def targets(self, hidden: Tensor, cells: Tensor, origins: Tensor) -> tuple[Choice, Tensor]:
        """For origins [positions, k]: the choice of target, and the origin's share of the promotion logits."""
        count = origins.shape[1]
        scale, shift = self.by_origin(origins.reshape(-1, 1)).unflatten(0, origins.shape).chunk(2, -1)
        mover = cells.gather(2, origins[:, None].expand(-1, CELL, -1)).mT
        inner = F.gelu(self.read(hidden)[:, None] * (1 + scale) + shift + mover @ self.mover)
        shape, query, promotion = self.details(inner).split([2 * SHAPES, 2 * CELL, self.choices], -1)
        by_step = (shape.unflatten(2, (2, SHAPES)) @ self.shapes).gather(
            3, self.steps[origins][:, :, None].expand(-1, -1, 2, -1)
        )
        by_cell = (query.reshape(-1, 2 * count, CELL) @ cells).unflatten(1, (count, 2))
        logits = self.target(inner).unflatten(2, (2, self.squares)) + by_step + by_cell
        return Choice(*logits.float().unbind(2)), promotion

    def promotions(self, from_origin: Tensor, targets: Tensor) -> Tensor:
        return (from_origin + self.by_target(targets.reshape(-1, 1)).view(from_origin.shape)).float()
