"""The three ways to show a transcript to a network. Each follows from the rule set alone."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, get_args

import numpy as np

from daydream.game.notation import FILE_LETTERS, Grid
from daydream.game.rules import Rules
from daydream.util.errors import DaydreamError
from daydream.util.files import read_json, write_json

_FORMAT = 2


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

    def check(self, moves: Sequence[str]) -> None:
        self.encode("".join(moves))

    def decode(self, ids: Sequence[int]) -> str:
        return "".join(self.vocabulary[token] for token in ids)

    @cached_property
    def _ids(self) -> np.ndarray:
        ids = np.zeros(128, np.int64)
        ids[list(self.vocabulary.encode())] = np.arange(len(self.vocabulary))
        return ids


@dataclass(frozen=True)
class PlyTokenizer:
    """A board model's: a move is one position of three tokens: origin, target and promotion (0 for none)."""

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
        spelt = {move: self.tokens(move) for move in set(moves)}
        rows = [spelt[move] for move in moves]
        if None in rows:
            raise DaydreamError(
                f'"{moves[rows.index(None)]}" is not a move on a {self.files}×{self.ranks} board. '
                'Give moves in UCI, like "a2a3".'
            )
        return np.array(rows, np.int64).reshape(-1, 3)

    def check(self, moves: Sequence[str]) -> None:
        self.encode(moves)

    def table(self, candidates: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        """Lists of any text as padded tokens [lists, longest, 3], and which entries spell a move."""
        return _table(candidates, self.tokens, 3)

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        names, suffixes = self._names, ["", *self.promotions]
        return [names[origin] + names[target] + suffixes[promotion] for origin, target, promotion in rows]

    @cached_property
    def _names(self) -> list[str]:
        return [self.grid.name(square) for square in range(self.grid.squares)]


@dataclass(frozen=True)
class SquareTokenizer:
    """A GPT's: a move is two tokens, such as "e7" and "e8q ". Token 0 starts a game.

    The numbers say nothing of where a square lies.
    """

    kind: ClassVar[str] = "square"
    START: ClassVar[int] = 0
    files: int
    ranks: int
    promotions: str

    @cached_property
    def vocabulary(self) -> list[str]:
        grid = self.plies.grid
        names = [grid.name(square) for square in range(grid.squares)]
        return ["\n", *names, *(f"{name}{letter} " for letter in ["", *self.promotions] for name in names)]

    @cached_property
    def plies(self) -> PlyTokenizer:
        return PlyTokenizer(self.files, self.ranks, self.promotions)

    def encode(self, moves: Sequence[str]) -> np.ndarray:
        return self.from_plies(self.plies.encode(moves))

    def check(self, moves: Sequence[str]) -> None:
        self.encode(moves)

    def from_plies(self, plies: np.ndarray) -> np.ndarray:
        """[plies, 3] → [2 · plies]"""
        origin, target, promotion = plies.T
        return np.stack([1 + origin, 1 + target + (1 + promotion) * self.files * self.ranks], 1).flatten()

    def goes_on(self, firsts: np.ndarray) -> np.ndarray:
        """Whether an attempt that begins so has a second token. Only an origin leaves its word open."""
        return (firsts > self.START) & (firsts <= self.files * self.ranks)

    def attempt(self, first: int, second: int) -> str:
        """The text up to the first space. A word that two tokens have not ended is cut off with "…"."""
        if self.vocabulary[first][-1].isspace():
            return self.vocabulary[first].strip()
        text = self.vocabulary[first] + self.vocabulary[second]
        return text[:-1] if text.endswith(" ") else text.strip() + "…"

    def table(self, candidates: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        """Lists of any text as padded tokens [lists, longest, 2], and which entries an attempt can be."""
        return _table(candidates, self._attempts.get, 2)

    @cached_property
    def _attempts(self) -> dict[str, tuple[int, int]]:
        tokens = range(len(self.vocabulary))
        open_ended = self.goes_on(np.array(tokens))
        pairs = ((first, second) for first in tokens for second in (tokens if open_ended[first] else [0]))
        return {self.attempt(*pair): pair for pair in pairs}


def _table(
    candidates: Sequence[Sequence[str]], spell: Callable[[str], tuple[int, ...] | None], size: int
) -> tuple[np.ndarray, np.ndarray]:
    spelt = {text: spell(text) or (-1,) * size for text in set().union(*candidates)}
    tokens = np.full((len(candidates), max(1, *map(len, candidates)), size), -1)
    for row, texts in zip(tokens, candidates, strict=True):
        row[: len(texts)] = np.reshape([spelt[text] for text in texts], (-1, size))
    return tokens.clip(0), tokens[..., 0] >= 0


Tokenizer = CharacterTokenizer | PlyTokenizer | SquareTokenizer
_KINDS = {tokenizer.kind: tokenizer for tokenizer in get_args(Tokenizer)}


def build_tokenizer(kind: str, rules: Rules) -> Tokenizer:
    grid = rules.grid
    if kind != "character":
        return _KINDS[kind](grid.files, grid.ranks, rules.promotions)
    digits = "".join(str(rank) for rank in range(1, grid.ranks + 1))
    return CharacterTokenizer(
        "".join(sorted(set("\n " + digits + FILE_LETTERS[: grid.files] + rules.promotions)))
    )


def make_tokenizer(tokenizer: str, rules: Rules, out: Path) -> None:
    write_tokenizer(build_tokenizer(tokenizer, rules), out)


def write_tokenizer(tokenizer: Tokenizer, path: Path) -> None:
    write_json(path, {"kind": tokenizer.kind, **asdict(tokenizer)}, _FORMAT)


def read_tokenizer(path: Path) -> Tokenizer:
    content = read_json(path, _FORMAT)
    return _KINDS[content.pop("kind")](**content)
