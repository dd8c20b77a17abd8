"""Squares, UCI moves and FEN placements, on boards up to 12×10. Square 0 is a1 and square 1 is b1."""

import re
from dataclasses import dataclass
from typing import NamedTuple

MAX_FILES, MAX_RANKS = 12, 10
FILE_LETTERS = "abcdefghijkl"
_MOVE = re.compile(r"([a-l])(10|[1-9])([a-l])(10|[1-9])([a-z]?)")


class Move(NamedTuple):
    origin: int
    target: int
    promotion: str = ""


@dataclass(frozen=True)
class Grid:
    files: int
    ranks: int

    @property
    def squares(self) -> int:
        return self.files * self.ranks

    def name(self, square: int) -> str:
        rank, file = divmod(square, self.files)
        return f"{FILE_LETTERS[file]}{rank + 1}"

    def square(self, file: str, rank: str) -> int | None:
        x, y = FILE_LETTERS.find(file), int(rank) - 1
        return y * self.files + x if 0 <= x < self.files and 0 <= y < self.ranks else None

    def named(self, name: object) -> int | None:
        match = re.fullmatch(r"([a-l])(10|[1-9])", name) if isinstance(name, str) else None
        return self.square(match[1], match[2]) if match else None

    def offset(self, origin: int, target: int) -> tuple[int, int]:
        """Files to the right and ranks up, as White sees them."""
        return target % self.files - origin % self.files, target // self.files - origin // self.files

    def parse(self, text: str) -> Move | None:
        """The move that `text` spells, legal or not, or None if it is no move on this board."""
        match = _MOVE.fullmatch(text)
        if not match:
            return None
        origin, target = self.square(match[1], match[2]), self.square(match[3], match[4])
        return None if origin is None or target is None else Move(origin, target, match[5])

    def uci(self, move: Move) -> str:
        return self.name(move.origin) + self.name(move.target) + move.promotion

    def placement(self, board: str) -> str:
        """The first field of a FEN, for a board from `read_placement`."""
        rows = [board[start : start + self.files] for start in range(0, self.squares, self.files)]
        return re.sub(r"\.+", lambda gap: str(len(gap[0])), "/".join(reversed(rows)))


def read_placement(fen: str) -> tuple[Grid, str]:
    """A FEN's grid and its board: a character a square, White in capitals, "." where empty."""
    field = re.sub(r"\[.*\]|[+~]", "", fen.split()[0] if fen.strip() else "")
    rows = [re.sub(r"\d{1,2}", lambda gap: "." * int(gap[0]), row) for row in reversed(field.split("/"))]
    if not rows[0] or len({len(row) for row in rows}) != 1:
        raise ValueError("its ranks differ in length")
    return Grid(len(rows[0]), len(rows)), "".join(rows)
