"""The two ways to show a transcript to a network. Both follow from the rule set alone."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from daydream._errors import DaydreamError
from daydream._files import read_json, write_json
from daydream.game.notation import FILE_LETTERS, Grid
from daydream.game.rules import Rules


@dataclass(frozen=True)
class CharacterTokenizer:
    """The reference's: a game is a line of UCI moves, and a token is a character."""

    kind: ClassVar[str] = "character"
    vocabulary: str

    def encode(self, text: str) -> np.ndarray:
        if unknown := set(text) - set(self.vocabulary):
            raise DaydreamError(
                f'"{min(unknown)}" is in no move on this board. Give moves in UCI, like "a2a3".'
            )
        return self._ids[np.frombuffer(text.encode(), np.uint8)]

    def decode(self, ids: Sequence[int]) -> str:
        return "".join(self.vocabulary[token] for token in ids)

    @cached_property
    def _ids(self) -> np.ndarray:
        ids = np.zeros(128, np.int64)
        ids[list(self.vocabulary.encode())] = np.arange(len(self.vocabulary))
        return ids


@dataclass(frozen=True)
class PlyTokenizer:
    """A move is one position of three tokens: origin, target and promotion (0 for none)."""

    kind: ClassVar[str] = "ply"
    files: int
    ranks: int
    promotions: str

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.files, self.ranks)

    def tokens(self, text: str) -> tuple[int, int, int] | None:
        move = self.grid.parse(text)
        if move is None or move.promotion not in self.promotions:
            return None
        return move.origin, move.target, self.promotions.find(move.promotion) + 1 if move.promotion else 0

    def encode(self, moves: Sequence[str]) -> np.ndarray:
        rows = [self.tokens(move) for move in moves]
        if None in rows:
            raise DaydreamError(
                f'"{moves[rows.index(None)]}" is not a move on a {self.files}×{self.ranks} board. '
                'Give moves in UCI, like "a2a3".'
            )
        return np.array(rows, np.int64).reshape(-1, 3)

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        names, suffixes = self._names, ["", *self.promotions]
        return [names[origin] + names[target] + suffixes[promotion] for origin, target, promotion in rows]

    @cached_property
    def _names(self) -> list[str]:
        return [self.grid.name(square) for square in range(self.grid.squares)]


Tokenizer = CharacterTokenizer | PlyTokenizer


def build_tokenizer(kind: str, rules: Rules) -> Tokenizer:
    grid = rules.grid
    if kind == "ply":
        return PlyTokenizer(grid.files, grid.ranks, rules.promotions)
    digits = "".join(str(rank) for rank in range(1, grid.ranks + 1))
    return CharacterTokenizer(
        "".join(sorted(set("\n " + digits + FILE_LETTERS[: grid.files] + rules.promotions)))
    )


def write_tokenizer(tokenizer: Tokenizer, path: Path) -> None:
    write_json(path, {"kind": tokenizer.kind, **asdict(tokenizer)})


def read_tokenizer(path: Path) -> Tokenizer:
    content = read_json(path)
    return PlyTokenizer(**content) if content.pop("kind") == "ply" else CharacterTokenizer(**content)
