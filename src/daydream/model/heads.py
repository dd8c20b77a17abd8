"""From the trunk's output to a move: an origin, then a target given it, then a promotion given both.

Every square and every promotion has a logit, possible or not. An origin's or a target's logit is the sum of
two learned terms: how much the network likes it, and the log of how sure the network is that it is legal.
The head shares weights between squares that lie alike. It is told nothing of pieces or rules.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daydream.game.notation import Grid
from daydream.model.layers import Table, linear
from daydream.settings import ModelSettings

SHAPES = 24  # learned patterns over the steps from one square to another
NEAR = 2  # how far around an origin the head looks at single squares


class Choice(NamedTuple):
    liking: Tensor
    legality: Tensor

    @property
    def logits(self) -> Tensor:
        return self.liking + F.logsigmoid(self.legality)


class View(NamedTuple):
    """What the head reads at each position."""

    hidden: Tensor
    cells: Tensor  # learned features for each square: [positions, channels, squares]
    last: Tensor  # the target of the move just read
    side: Tensor  # the parity of the ply

    def take(self, rows: list[int] | slice) -> "View":
        return View(*(part[rows] for part in self))


def displacements(grid: Grid) -> Tensor:
    """For each two squares, an index that depends only on the step from one to the other."""
    rank, file = torch.arange(grid.squares) // grid.files, torch.arange(grid.squares) % grid.files
    right, up = file - file[:, None] + grid.files - 1, rank - rank[:, None] + grid.ranks - 1
    return up * (2 * grid.files - 1) + right


def neighbours(grid: Grid) -> tuple[Tensor, Tensor]:
    """For each square, the squares within `NEAR` of it, and whether each of those is on the board."""
    span = torch.arange(-NEAR, NEAR + 1)
    square = torch.arange(grid.squares)[:, None, None]
    rank, file = square // grid.files + span[:, None], square % grid.files + span
    inside = (rank >= 0) & (rank < grid.ranks) & (file >= 0) & (file < grid.files)
    return ((rank * grid.files + file) * inside).flatten(1), inside.flatten(1).float()


class MoveHead(nn.Module):
    steps: Tensor
    near: Tensor
    inside: Tensor

    def __init__(self, grid: Grid, promotions: int, settings: ModelSettings) -> None:
        super().__init__()
        width, self.channels, self.squares = settings.width, settings.memory, grid.squares
        near, inside = neighbours(grid)
        for name, table in {"steps": displacements(grid), "near": near, "inside": inside}.items():
            self.register_buffer(name, table, persistent=False)
        steps = int(self.steps.max()) + 1

        self.origin = linear(width, 2 * grid.squares)
        self.origin_query = linear(width, 2 * self.channels + 2)
        self.reply = nn.Parameter(torch.empty(2, self.channels, steps))

        self.read = linear(width, width)
        self.around = linear(self.channels * near.shape[1], width)
        self.by_origin = Table(grid.squares + steps, width)
        self.mix = linear(width, width)
        self.target = linear(width, grid.squares)
        self.sizes = [SHAPES, SHAPES, 2 * self.channels, 2, promotions + 1]
        self.details = linear(width, sum(self.sizes))
        self.shapes = nn.Parameter(torch.empty(SHAPES, steps))
        self.lines = nn.Parameter(torch.empty(SHAPES, steps))
        self.by_target = Table(grid.squares, promotions + 1)

    def origins(self, view: View) -> Choice:
        """A square is scored by where it is, by its cell, and by how its cell bears on the last target."""
        query, weight = self.origin_query(view.hidden).split([2 * self.channels, 2], 1)
        by_last = self.reply[:, :, self.steps].transpose(1, 2).flatten(0, 1)
        bearing = (by_last.index_select(0, view.side * self.squares + view.last) * view.cells).sum(1)
        logits = self.origin(view.hidden).unflatten(1, (2, -1)) + query.unflatten(1, (2, -1)) @ view.cells
        return Choice(*(logits + weight[:, :, None] * bearing[:, None]).float().unbind(1))

    def targets(self, view: View, origins: Tensor) -> tuple[Choice, Tensor]:
        """For origins [positions, k]: the choice of target, and the origin's share of the promotion logits.

        A square is scored by its cell, and by its steps from the origin and from the last move's target.
        """
        count, from_last = origins.shape[1], F.embedding(view.last, self.steps)
        inner = self._consider(view, origins, from_last)
        shape, line, query, retakes, promotion = self.details(inner).split(self.sizes, -1)
        by_cell = (query.reshape(-1, 2 * count, self.channels) @ view.cells).unflatten(1, (count, 2))
        is_last = F.one_hot(view.last, self.squares)[:, None, None].float()
        liking, legality = (by_cell + retakes[..., None] * is_last).unbind(2)
        legality = legality + (shape @ self.shapes).gather(2, F.embedding(origins, self.steps))
        legality = legality + (line @ self.lines).gather(2, from_last[:, None].expand(-1, count, -1))
        return Choice((liking + self.target(inner)).float(), legality.float()), promotion

    def promotions(self, from_origin: Tensor, targets: Tensor) -> Tensor:
        return (from_origin + self.by_target(targets.reshape(-1, 1)).view(from_origin.shape)).float()

    def _consider(self, view: View, origins: Tensor, from_last: Tensor) -> Tensor:
        """A hidden state for each origin, from the position's and from the cells around that origin."""
        near = F.embedding(origins, self.near).flatten(1)[:, None].expand(-1, self.channels, -1)
        around = view.cells.gather(2, near).unflatten(2, (origins.shape[1], -1)).transpose(1, 2)
        around = (around * F.embedding(origins, self.inside)[:, :, None]).flatten(2)
        rows = torch.stack([origins, self.squares + from_last.gather(1, origins)], 2).flatten(0, 1)
        inner = self.read(view.hidden)[:, None] + self.around(around)
        inner = F.gelu(inner + self.by_origin(rows).unflatten(0, origins.shape))
        return inner + F.gelu(self.mix(inner))


class BoardHead(nn.Module):
    """Serves training's board targets. Sampling never reads it."""

    head_start: Tensor

    def __init__(self, kinds: int, settings: ModelSettings) -> None:
        super().__init__()
        self.occupant = nn.Parameter(torch.empty(settings.memory, 2 * kinds + 1))
        self.check = linear(settings.width, 1)
        # A cell of zeros reads as an empty square. Left free, it comes to mean "a piece that has moved".
        self.register_buffer("head_start", 7.0 * (torch.arange(2 * kinds + 1) == 0), persistent=False)

    def occupants(self, cells: Tensor) -> Tensor:
        """Logits over the empty square and each piece, for cells [..., channels]."""
        return (cells @ self.occupant).float() + self.head_start
