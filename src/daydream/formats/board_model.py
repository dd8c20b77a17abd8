"""The board model of format 1, whose head cannot look along a line. It plays, and is not trained."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daydream.game.notation import Grid
from daydream.model.board.geometry import displacements, step_count
from daydream.model.board.memory import BoardHead, BoardMemory, HeadInput, MoveLogits
from daydream.model.layers.basic import Embedding, Linear
from daydream.settings import ModelSettings

SHAPES = 24  # learned patterns over the steps from one square to another
NEAR = 2  # how far around an origin the head looks at single squares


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
        width = settings.width
        self.channels = settings.memory
        self.squares = grid.squares
        near, inside = neighbours(grid)
        for name, table in {"steps": displacements(grid), "near": near, "inside": inside}.items():
            self.register_buffer(name, table, persistent=False)
        steps = step_count(grid)

        self.origin = Linear(width, 2 * grid.squares)
        self.origin_query = Linear(width, 2 * self.channels + 2)
        self.reply = nn.Parameter(torch.empty(2, self.channels, steps))

        self.fc = Linear(width, width)
        self.around = Linear(self.channels * near.shape[1], width)
        self.by_origin = Embedding(grid.squares + steps, width)
        self.mix = Linear(width, width)
        self.target = Linear(width, grid.squares)
        self.sizes = [SHAPES, SHAPES, 2 * self.channels, 2, promotions + 1]
        self.details = Linear(width, sum(self.sizes))
        self.shapes = nn.Parameter(torch.empty(SHAPES, steps))
        self.lines = nn.Parameter(torch.empty(SHAPES, steps))
        self.by_target = Embedding(grid.squares, promotions + 1)

    def look(self, view: HeadInput) -> HeadInput:
        return view

    def origins(self, view: HeadInput) -> MoveLogits:
        """A square is scored by where it is, by its cell, and by how its cell bears on the last target."""
        query, weight = self.origin_query(view.hidden).split([2 * self.channels, 2], 1)
        by_last = self.reply[:, :, self.steps].transpose(1, 2).flatten(0, 1)
        bearing = (by_last.index_select(0, view.side * self.squares + view.last[:, 1]) * view.cells).sum(1)
        logits = self.origin(view.hidden).unflatten(1, (2, -1)) + query.unflatten(1, (2, -1)) @ view.cells
        return MoveLogits(*(logits + weight[:, :, None] * bearing[:, None]).float().unbind(1))

    def targets(self, view: HeadInput, origins: Tensor) -> MoveLogits:
        """A square is scored by its cell, and by its steps from the origin and from the last target."""
        count = origins.shape[1]
        from_last = self.steps[view.last[:, 1]]  # [positions, squares]
        inner = self._consider(view, origins)  # [positions, count, width]
        shape, line, query, retakes, _ = self.details(inner).split(self.sizes, -1)
        by_cell = (query.reshape(-1, 2 * count, self.channels) @ view.cells).unflatten(1, (count, 2))
        is_last = F.one_hot(view.last[:, 1], self.squares)[:, None, None].float()
        policy, legality = (by_cell + retakes[..., None] * is_last).unbind(2)
        legality = legality + (shape @ self.shapes).gather(2, F.embedding(origins, self.steps))
        legality = legality + (line @ self.lines).gather(2, from_last[:, None].expand(-1, count, -1))
        return MoveLogits((policy + self.target(inner)).float(), legality.float())

    def every_move(self, view: HeadInput) -> tuple[MoveLogits, MoveLogits]:
        every_square = torch.arange(self.squares, device=view.side.device).expand(len(view.side), -1)
        return self.origins(view), self.targets(view, every_square)

    def promotions(self, view: HeadInput, origins: Tensor, targets: Tensor) -> Tensor:
        from_origin = self.details(self._consider(view, origins)).split(self.sizes, -1)[-1]
        return (from_origin + self.by_target(targets.reshape(-1, 1)).view(from_origin.shape)).float()

    def _consider(self, view: HeadInput, origins: Tensor) -> Tensor:
        """A hidden state for each origin, from the position's and from the cells around that origin."""
        near = F.embedding(origins, self.near).flatten(1)[:, None].expand(-1, self.channels, -1)
        around = view.cells.gather(2, near).unflatten(2, (origins.shape[1], -1)).transpose(1, 2)
        around = (around * F.embedding(origins, self.inside)[:, :, None]).flatten(2)
        rows = torch.stack(
            [origins, self.squares + self.steps[view.last[:, 1]].gather(1, origins)], 2
        ).flatten(0, 1)
        inner = self.fc(view.hidden)[:, None] + self.around(around)
        inner = F.gelu(inner + self.by_origin(rows).unflatten(0, origins.shape))
        return inner + F.gelu(self.mix(inner))


class Format1Network(BoardMemory):
    version = 1
    gated_promotions = False

    def add_heads(self, kinds: int) -> None:
        self.head = MoveHead(self.tokenizer.grid, len(self.tokenizer.promotions), self.settings)
        self.board_head = BoardHead(kinds, self.settings)
        self.board_head.check = Linear(self.settings.width, 1)  # stored, though only training read it
