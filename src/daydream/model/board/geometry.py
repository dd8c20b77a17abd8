"""All that a board model is told about its board: steps, lines, and a mirror. None of it is about chess."""

import torch
from torch import Tensor

from daydream.game.notation import Grid

DIRECTIONS = [(right, up) for up in (-1, 0, 1) for right in (-1, 0, 1) if right or up]


def _offsets(grid: Grid) -> tuple[Tensor, Tensor]:
    """[from, to]: files to the right, and ranks up."""
    file = torch.arange(grid.squares) % grid.files
    rank = torch.arange(grid.squares) // grid.files
    return file - file[:, None], rank - rank[:, None]


def step_count(grid: Grid) -> int:
    return (2 * grid.files - 1) * (2 * grid.ranks - 1)


def displacements(grid: Grid) -> Tensor:
    """[from, to]: an index that depends only on the step from one square to the other."""
    right, up = _offsets(grid)
    return (up + grid.ranks - 1) * (2 * grid.files - 1) + right + grid.files - 1


def next_squares(grid: Grid) -> Tensor:
    """[directions, squares]: the neighbour on that side, or `grid.squares` past the edge."""
    right, up = _offsets(grid)
    neighbour = torch.stack([(right == x) & (up == y) for x, y in DIRECTIONS])
    return torch.where(neighbour.any(2), neighbour.long().argmax(2), grid.squares)


def squares_between(grid: Grid) -> Tensor:
    """[from, to, most]: the squares whose centres lie on the line between, padded with `grid.squares`.

    Lines of any slope count, such as a nightrider's.
    """
    right, up = _offsets(grid)
    hops = torch.gcd(right, up).clamp(min=1)[..., None]
    hop = torch.arange(1, max(grid.files, grid.ranks, 3) - 1)
    square = torch.arange(grid.squares)[:, None, None] + (up * grid.files + right)[..., None] // hops * hop
    return torch.where(hop < hops, square, grid.squares)


def frames(grid: Grid) -> Tensor:
    """[sides, squares]: the board as each side sees it, with Black's ranks mirrored. Each undoes itself."""
    squares = torch.arange(grid.squares)
    return torch.stack([squares, squares.view(grid.ranks, grid.files).flip(0).flatten()])
