"""Tables of the board's geometry. They are all that a board model is told, and none of them is about chess.

Squares are numbered a1, b1, c1 and so on, rank by rank. A *step* is the offset from one square to another,
such as one file right and two ranks up. Weights that are indexed by the step are shared between all squares,
so the model need learn a knight's move only once.

Where a table has no square to give, it holds `grid.squares`, which is one past the last square.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from daydream.game.notation import Grid

# Each is (files to the right, ranks up). The ray kernels rely on the first four leading to lower squares.
DIRECTIONS = [(-1, -1), (0, -1), (1, -1), (-1, 0), (1, 0), (-1, 1), (0, 1), (1, 1)]
# The indices of the straight and of the diagonal directions. Reversing a list gives each one's opposite.
STRAIGHT = [1, 3, 4, 6]
DIAGONAL = [0, 2, 5, 7]


def _offsets(grid: Grid) -> tuple[Tensor, Tensor]:
    """Return how many files to the right, and how many ranks up, a target lies. Each is [origin, target]."""
    file = torch.arange(grid.squares) % grid.files
    rank = torch.arange(grid.squares) // grid.files
    return file - file[:, None], rank - rank[:, None]


def _steps(grid: Grid) -> tuple[Tensor, Tensor]:
    """Return how many files to the right, and how many ranks up, each numbered step goes. Each is [steps]."""
    row = torch.arange(step_count(grid)) // (2 * grid.files - 1)
    column = torch.arange(step_count(grid)) % (2 * grid.files - 1)
    return column - grid.files + 1, row - grid.ranks + 1


def step_count(grid: Grid) -> int:
    """Return the number of different steps on this board, including the step that goes nowhere."""
    return (2 * grid.files - 1) * (2 * grid.ranks - 1)


def step_indices(grid: Grid) -> Tensor:
    """Return a table [origin, target] that numbers the step between two squares, below `step_count`."""
    right, up = _offsets(grid)
    row = up + grid.ranks - 1
    column = right + grid.files - 1
    return row * (2 * grid.files - 1) + column


def step_groups(grid: Grid) -> Tensor:
    """Return a table [groups, steps] that holds 1 where a step belongs to a group of similar steps.

    Each step belongs to four groups: one of its own, one with its mirror image from left to right, one with
    all its reflections and rotations, and one with their multiples too.
    """
    right, up = _steps(grid)
    longer = torch.maximum(right.abs(), up.abs())
    shorter = torch.minimum(right.abs(), up.abs())
    hop_count = torch.gcd(right, up).clamp(min=1)
    groupings = [
        (right, up),
        (right.abs(), up),
        (longer, shorter),
        (longer // hop_count, shorter // hop_count),
    ]
    tables = []
    for shared_by_group in groupings:
        _, group_of_step = torch.stack(shared_by_group, 1).unique(dim=0, return_inverse=True)
        tables.append(F.one_hot(group_of_step).T)
    return torch.cat(tables).float()


def next_squares(grid: Grid) -> Tensor:
    """Return a table [directions, squares] of each square's neighbour in each of the `DIRECTIONS`."""
    right, up = _offsets(grid)
    is_neighbour = torch.stack([(right == x) & (up == y) for x, y in DIRECTIONS])  # [directions, from, to]
    return torch.where(is_neighbour.any(2), is_neighbour.long().argmax(2), grid.squares)


def squares_between(grid: Grid) -> Tensor:
    """Return a padded table [origin, target, longest line] of the squares between two squares.

    A square counts if its centre lies on the line. Lines of any slope count, such as a nightrider's: b3 and
    c5 lie between a1 and d7.
    """
    right, up = _offsets(grid)
    hop_count = torch.gcd(right, up).clamp(min=1)[..., None]  # The line is so many equal hops long.
    hop_size = (up * grid.files + right)[..., None] // hop_count  # as a difference of square numbers
    hop = torch.arange(1, max(grid.files, grid.ranks, 3) - 1)
    square = torch.arange(grid.squares)[:, None, None] + hop_size * hop
    return torch.where(hop < hop_count, square, grid.squares)


def squares_by_side(grid: Grid) -> Tensor:
    """Return a table [sides, squares] that renumbers the squares as each side sees them.

    White's row changes nothing, and Black's mirrors the ranks. Applying a row twice undoes it.
    """
    squares = torch.arange(grid.squares)
    mirrored = squares.view(grid.ranks, grid.files).flip(0).flatten()
    return torch.stack([squares, mirrored])
