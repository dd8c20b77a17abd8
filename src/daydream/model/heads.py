"""From a hidden state to a move: an origin, then a target given it, then a promotion given both.

Every square and every promotion has a logit, possible or not. An origin's or a target's logit is the sum of
two learned terms: how much the network likes it, and the log of how sure the network is that it is legal.
"""

import os
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daydream.game.notation import Grid
from daydream.model.layers import Table, X, linear
from daydream.settings import ModelSettings

SHAPES, NEAR = 24, 2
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


def neighbours(grid: Grid) -> tuple[Tensor, Tensor]:
    """For each square, the squares within `NEAR` of it, and whether each of those is on the board."""
    span = torch.arange(-NEAR, NEAR + 1)
    square = torch.arange(grid.squares)[:, None, None]
    rank, file = torch.broadcast_tensors(square // grid.files + span[:, None], square % grid.files + span)
    inside = (rank >= 0) & (rank < grid.ranks) & (file >= 0) & (file < grid.files)
    return ((rank * grid.files + file) * inside).flatten(1), inside.flatten(1).float()


class View(NamedTuple):
    """What the head reads at each position."""

    hidden: Tensor
    cells: Tensor  # learned features for each square: [positions, channels, squares]
    last: Tensor  # the target of the move just read
    side: Tensor

    def take(self, rows: Any) -> "View":
        return View(*(part[rows] for part in self))


class MoveHead(nn.Module):
    steps: Tensor
    near: Tensor
    inside: Tensor

    def __init__(self, grid: Grid, promotions: int, pieces: int, settings: ModelSettings) -> None:
        super().__init__()
        width, self.channels = settings.width, settings.memory
        self.squares, self.choices = grid.squares, promotions + 1
        near, inside = neighbours(grid)
        for name, table in {"steps": displacements(grid), "near": near, "inside": inside}.items():
            self.register_buffer(name, table, persistent=False)
        steps = int(self.steps.max()) + 1
        if "recurrence" not in settings.layers:
            self.cells = linear(width, self.channels * grid.squares)
        self.occupant = nn.Parameter(torch.empty(self.channels, pieces))
        self.danger = linear(width, 1)
        self.origin = linear(width, 2 * grid.squares)
        self.origin_query = linear(width, 2 * self.channels + 2)
        self.reply = nn.Parameter(torch.empty(2, self.channels, steps))
        self.read = linear(width, width)
        self.around = linear(self.channels * near.shape[1], width)
        self.by_origin = Table(grid.squares + steps, width)
        self.mix = linear(width, width)
        self.target = linear(width, grid.squares)
        self.details = linear(width, 2 * SHAPES + 2 * self.channels + 2 + self.choices)
        self.shapes = nn.Parameter(torch.empty(SHAPES, steps))
        self.lines = nn.Parameter(torch.empty(SHAPES, steps))
        self.by_target = Table(grid.squares, self.choices)

    def survey(self, hidden: Tensor) -> Tensor:
        return self.cells(hidden).unflatten(1, (self.channels, self.squares))

    def origins(self, view: View) -> Choice:
        query, reply = self.origin_query(view.hidden).split([2 * self.channels, 2], 1)
        logits = self.origin(view.hidden).unflatten(1, (2, -1)) + dot(query.unflatten(1, (2, -1)), view.cells)
        if "noreply" not in X:
            table = self.reply[:, :, self.steps].transpose(1, 2).flatten(0, 1)
            bearing = (table.index_select(0, view.side * self.squares + view.last) * view.cells).sum(1, keepdim=True)
            logits = logits + reply[:, :, None] * bearing
        return Choice(*logits.float().unbind(1))

    def targets(self, view: View, origins: Tensor) -> tuple[Choice, Tensor]:
        """For origins [positions, k]: the choice of target, and the origin's share of the promotion logits."""
        count = origins.shape[1]
        steps, from_last = F.embedding(origins, self.steps), F.embedding(view.last, self.steps)
        near = F.embedding(origins, self.near).flatten(1)[:, None].expand(-1, self.channels, -1)
        around = view.cells.gather(2, near).unflatten(2, (count, -1)).transpose(1, 2) * F.embedding(origins, self.inside)[:, :, None]
        rows = torch.stack([origins, self.squares + from_last.gather(1, origins)], 2).flatten(0, 1)
        inner = self.read(view.hidden)[:, None] + self.around(around.flatten(2)) + self.by_origin(rows).unflatten(0, origins.shape)
        inner = F.gelu(inner)
        inner = inner + F.gelu(self.mix(inner))
        shape, line, query, takes, promotion = self.details(inner).split([SHAPES, SHAPES, 2 * self.channels, 2, self.choices], -1)
        by_cell = dot(query.reshape(-1, 2 * count, self.channels), view.cells).unflatten(1, (count, 2))
        by_cell = by_cell + takes[..., None] * F.one_hot(view.last, self.squares)[:, None, None].float()
        by_step = (shape @ self.shapes).gather(2, steps)
        if "noline" not in X:
            by_step = by_step + (line @ self.lines).gather(2, from_last[:, None].expand(-1, count, -1))
        liking, legality = by_cell.unbind(2)
        return Choice((liking + self.target(inner)).float(), (legality + by_step).float()), promotion

    def promotions(self, from_origin: Tensor, targets: Tensor) -> Tensor:
        return (from_origin + self.by_target(targets.reshape(-1, 1)).view(from_origin.shape)).float()


def dot(queries: Tensor, cells: Tensor) -> Tensor:
    return queries @ cells
