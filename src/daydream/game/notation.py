"""Squares, UCI moves and FEN placements, on boards of up to 12 files × 10 ranks.

A square is an integer that counts along the ranks: 0 is a1, and 1 is b1. A "board" is a string with one
character for each square, in that order. White's pieces are capitals, "." is empty and "*" is a wall.
A "placement" is the first field of a FEN.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

MAX_FILES = 12
MAX_RANKS = 10
FILE_LETTERS = "abcdefghijkl"

_SQUARE_NAME = re.compile(r"([a-l])(10|[1-9])")
_UCI_MOVE = re.compile(r"([a-l])(10|[1-9])([a-l])(10|[1-9])([a-z]?)")
# A FEN may list the pieces in hand in brackets, and mark promoted pieces with "+" or "~".
_POCKET_OR_PROMOTION_MARK = re.compile(r"\[.*\]|[+~]")


class Move(NamedTuple):
    """A move from one square to another, which need not be legal."""

    origin: int
    target: int
    promotion: str = ""  # the new piece's lower-case letter, or "" for none


@dataclass(frozen=True)
class Grid:
    """The size of a board. It converts squares and moves to their names and back."""

    files: int
    ranks: int

    @property
    def squares(self) -> int:
        """The number of squares."""
        return self.files * self.ranks

    def name(self, square: int) -> str:
        """Return the square's name, such as "e4"."""
        rank, file = divmod(square, self.files)
        return f"{FILE_LETTERS[file]}{rank + 1}"

    def square(self, file: str, rank: str) -> int | None:
        """Return the square with a file such as "e" and a rank such as "4", or None if there is none."""
        file_index = FILE_LETTERS.find(file)
        rank_index = int(rank) - 1
        if 0 <= file_index < self.files and 0 <= rank_index < self.ranks:
            return rank_index * self.files + file_index
        return None

    def named(self, name: object) -> int | None:
        """Return the square with a name such as "e4", or None for anything that names no square here."""
        match = _SQUARE_NAME.fullmatch(name) if isinstance(name, str) else None
        return self.square(match[1], match[2]) if match else None

    def offset(self, origin: int, target: int) -> tuple[int, int]:
        """Return how many files to the right and how many ranks up the target lies, as White sees it."""
        right = target % self.files - origin % self.files
        up = target // self.files - origin // self.files
        return right, up

    def parse(self, text: str) -> Move | None:
        """Return the move, legal or not, that `text` writes in UCI, or None if it writes none here."""
        match = _UCI_MOVE.fullmatch(text)
        if not match:
            return None
        origin = self.square(match[1], match[2])
        target = self.square(match[3], match[4])
        if origin is None or target is None:
            return None
        return Move(origin, target, match[5])

    def uci(self, move: Move) -> str:
        """Return the move in UCI, such as "e7e8q"."""
        return self.name(move.origin) + self.name(move.target) + move.promotion

    def placement(self, board: str) -> str:
        """Return the first field of a FEN, for a board that has one character for each square."""
        rows = [board[start : start + self.files] for start in range(0, self.squares, self.files)]
        placement = "/".join(reversed(rows))
        for gap in range(self.files, 0, -1):
            placement = placement.replace("." * gap, str(gap))
        return placement


def read_placement(fen: str) -> tuple[Grid, str]:
    """Return a FEN's grid, and its board with one character for each square, starting from a1.

    Only the first field is read. ValueError is raised if the ranks differ in length.
    """
    placement = fen.split()[0] if fen.strip() else ""
    placement = _POCKET_OR_PROMOTION_MARK.sub("", placement)
    expanded = re.sub(r"\d{1,2}", lambda gap: "." * int(gap[0]), placement)
    rows = expanded.split("/")[::-1]
    if not rows[0] or len({len(row) for row in rows}) != 1:
        raise ValueError("its ranks differ in length")
    return Grid(len(rows[0]), len(rows)), "".join(rows)
