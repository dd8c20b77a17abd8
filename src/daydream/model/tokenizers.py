"""The three ways to turn a game's moves into tokens.

The move e7e8q is three numbers at one position for `PlyTokenizer`, the two tokens "e7" and "e8q " for
`SquareTokenizer`, and a token for each character for `CharacterTokenizer`. A vocabulary follows from the rule
set alone, never from a corpus, and can express every move on the board, legal or not.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, get_args

import numpy as np

from daydream.game.notation import FILE_LETTERS, Grid
from daydream.game.rules import Rules
from daydream.results.model import TokenizerFile
from daydream.util.errors import DaydreamError
from daydream.util.files import reading

_ASCII_CODES = 128


@dataclass(frozen=True)
class CharacterTokenizer:
    """The character model's tokenizer. A game is a line of UCI moves, and a token is a character."""

    kind: ClassVar[str] = "character"
    vocabulary: str

    def encode(self, text: str) -> np.ndarray:
        if unknown := set(text) - set(self.vocabulary):
            raise DaydreamError(
                f'"{min(unknown)}" is in no move on this board. Give moves in UCI, like "a2a3".'
            )
        return self._token_by_byte[np.frombuffer(text.encode(), np.uint8)]

    def check(self, moves: Sequence[str]) -> None:
        """Raise DaydreamError if a move cannot be encoded."""
        self.encode("".join(moves))

    def decode(self, tokens: Sequence[int]) -> str:
        return "".join(self.vocabulary[token] for token in tokens)

    @cached_property
    def _token_by_byte(self) -> np.ndarray:
        tokens = np.zeros(_ASCII_CODES, np.int64)
        tokens[list(self.vocabulary.encode())] = np.arange(len(self.vocabulary))
        return tokens


@dataclass(frozen=True)
class PlyTokenizer:
    """The board model's tokenizer. A move takes one position, which has three tokens.

    They are the origin square, the target square and the promotion. Promotion 0 is none, and promotion 1 is
    the first letter of `promotions`.
    """

    kind: ClassVar[str] = "ply"
    files: int
    ranks: int
    promotions: str

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.files, self.ranks)

    @cached_property
    def square_names(self) -> list[str]:
        return [self.grid.name(square) for square in range(self.grid.squares)]

    def tokens(self, text: str) -> tuple[int, int, int] | None:
        """Return the three tokens of a UCI move, or None if the text is no move on this board."""
        if text in self._tokens_by_move:
            return self._tokens_by_move[text]
        move = self.grid.parse(text)
        if move is None or move.promotion not in self.promotions:
            return None
        promotion = self.promotions.find(move.promotion) + 1 if move.promotion else 0
        self._tokens_by_move[text] = (move.origin, move.target, promotion)
        return self._tokens_by_move[text]

    @cached_property
    def _tokens_by_move(self) -> dict[str, tuple[int, int, int]]:
        """The moves that have been parsed so far. Scoring asks for the same ones in every position."""
        return {}

    def encode(self, moves: Sequence[str]) -> np.ndarray:
        """Return the tokens of these moves as [moves, 3]."""
        tokens_by_move = {move: self.tokens(move) for move in set(moves)}
        rows = [tokens_by_move[move] for move in moves]
        if None in rows:
            raise DaydreamError(
                f'"{moves[rows.index(None)]}" is not a move on a {self.files}×{self.ranks} board. '
                'Give moves in UCI, like "a2a3".'
            )
        return np.array(rows, np.int64).reshape(-1, 3)

    def check(self, moves: Sequence[str]) -> None:
        """Raise DaydreamError if a move cannot be encoded."""
        self.encode(moves)

    def encode_candidates(self, candidates: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        """Encode lists of any text. Return padded tokens [lists, longest, 3], and which entries are moves."""
        return _encode_padded(candidates, self.tokens, 3)

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        """Return the UCI move for each row of three tokens."""
        names = self.square_names
        suffixes = ["", *self.promotions]
        return [names[origin] + names[target] + suffixes[promotion] for origin, target, promotion in rows]


@dataclass(frozen=True)
class SquareTokenizer:
    """The GPT's tokenizer. A move is two tokens, such as "e7" and "e8q ".

    The first is the origin. The second is the target, with any promotion and the space that ends the move.
    A token is only a number to the GPT, and tells it nothing of where a square lies.
    """

    kind: ClassVar[str] = "square"
    START: ClassVar[int] = 0  # the token that begins every game
    files: int
    ranks: int
    promotions: str

    @cached_property
    def vocabulary(self) -> list[str]:
        """The text of each token: the start, the origins, the plain targets, and each promotion's targets."""
        names = self.plies.square_names
        words = ["\n", *names]
        for letter in ["", *self.promotions]:
            words += [f"{name}{letter} " for name in names]
        return words

    @cached_property
    def plies(self) -> PlyTokenizer:
        """The `PlyTokenizer` of the same board, which parses moves for this one."""
        return PlyTokenizer(self.files, self.ranks, self.promotions)

    def encode(self, moves: Sequence[str]) -> np.ndarray:
        """Return the tokens of these moves as [2 · moves], without the start token."""
        return self.from_plies(self.plies.encode(moves))

    def check(self, moves: Sequence[str]) -> None:
        """Raise DaydreamError if a move cannot be encoded."""
        self.encode(moves)

    def from_plies(self, plies: np.ndarray) -> np.ndarray:
        """Convert a `PlyTokenizer`'s tokens [moves, 3] to this tokenizer's [2 · moves]."""
        origin, target, promotion = plies.T
        squares = self.files * self.ranks
        first = 1 + origin
        second = 1 + squares + promotion * squares + target
        return np.stack([first, second], 1).flatten()

    def takes_second_token(self, first_tokens: np.ndarray) -> np.ndarray:
        """Return whether an attempt goes on after each first token. Only an origin does not end its word."""
        return (first_tokens > self.START) & (first_tokens <= self.files * self.ranks)

    def decode_attempt(self, first: int, second: int) -> str:
        """Return the text of two tokens, up to the first space.

        Nothing makes a GPT draw an origin and then a target. If the two tokens do not end a word, the text is
        cut off with "…".
        """
        if self.vocabulary[first][-1].isspace():
            return self.vocabulary[first].strip()
        text = self.vocabulary[first] + self.vocabulary[second]
        return text[:-1] if text.endswith(" ") else text.strip() + "…"

    def encode_candidates(self, candidates: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        """Encode lists of any text. Return padded tokens [lists, longest, 2], and which can be attempts."""
        return _encode_padded(candidates, self._tokens_by_attempt.get, 2)

    @cached_property
    def _tokens_by_attempt(self) -> dict[str, tuple[int, int]]:
        """The inverse of `decode_attempt`. An attempt of one token has 0 as its second."""
        every_token = range(len(self.vocabulary))
        takes_second = self.takes_second_token(np.array(every_token))
        tokens_by_attempt = {}
        for first in every_token:
            seconds = every_token if takes_second[first] else [0]
            for second in seconds:
                tokens_by_attempt[self.decode_attempt(first, second)] = (first, second)
        return tokens_by_attempt


def _encode_padded(
    candidates: Sequence[Sequence[str]], encode: Callable[[str], tuple[int, ...] | None], size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return tokens [lists, longest, size], and a mask [lists, longest] of the entries that were encoded.

    Padding, and text for which `encode` returns None, gets token 0, so that every entry is a valid index.
    """
    missing = -1
    tokens_by_text = {text: encode(text) or (missing,) * size for text in set().union(*candidates)}
    longest = max(1, *map(len, candidates))
    tokens = np.full((len(candidates), longest, size), missing)
    for row, texts in zip(tokens, candidates, strict=True):
        row[: len(texts)] = np.reshape([tokens_by_text[text] for text in texts], (-1, size))
    return tokens.clip(0), tokens[..., 0] != missing


Tokenizer = CharacterTokenizer | PlyTokenizer | SquareTokenizer
_CLASS_BY_KIND = {tokenizer.kind: tokenizer for tokenizer in get_args(Tokenizer)}


def build_tokenizer(kind: str, rules: Rules) -> Tokenizer:
    """Return a rule set's tokenizer of this kind: "ply", "square" or "character"."""
    grid = rules.grid
    if kind != "character":
        return _CLASS_BY_KIND[kind](grid.files, grid.ranks, rules.promotions)
    digits = "".join(str(rank) for rank in range(1, grid.ranks + 1))
    characters = set("\n " + digits + FILE_LETTERS[: grid.files] + rules.promotions)
    return CharacterTokenizer("".join(sorted(characters)))


def make_tokenizer(tokenizer: str, rules: Rules, out: Path) -> None:
    """Run the workflow's stage that writes a tier's tokenizer.json to `out`. `tokenizer` is the kind."""
    write_tokenizer(build_tokenizer(tokenizer, rules), out)


def write_tokenizer(tokenizer: Tokenizer, path: Path) -> None:
    TokenizerFile.model_validate({"kind": tokenizer.kind, **asdict(tokenizer)}).write(path)


def read_tokenizer(path: Path) -> Tokenizer:
    fields = TokenizerFile.read(path).to_dict()
    tokenizer_class = _CLASS_BY_KIND[fields.pop("kind")]
    with reading(path):
        return tokenizer_class(**fields)
