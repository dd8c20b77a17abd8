"""A rule set as data: its board, its army and its options."""

import re
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from daydream._files import fingerprint, read_json, write_json
from daydream.game.notation import Grid, read_placement
from daydream.game.pieces import DOUBLE_STEP, NAMED, Stride, strides
from daydream.game.variants import BUILT_IN, OWN_OPTIONS, Definition

WHITE, BLACK = 0, 1
_COLOURS = ("White", "Black")


class Piece(NamedTuple):
    name: str  # "bishop"; an invented piece is "piece Z"
    option: str  # the ini option that declares it
    strides: list[Stride] | None  # None where only the engine knows


@dataclass(frozen=True, eq=False)
class Rules:
    definition: Definition
    start_fen: str
    served_by: Literal["generator", "engine"]  # who lists the legal moves
    own_endings: bool = False  # it ends by rules that the generator lacks, whoever lists its moves

    @classmethod
    def read(cls, path: Path) -> "Rules":
        return cls(**read_json(path))

    def write(self, path: Path) -> None:
        write_json(path, {key: value for key, value in asdict(self).items() if value})

    @property
    def name(self) -> str:
        return self.definition["name"]

    @cached_property
    def key(self) -> str:
        return fingerprint(self.definition)

    @cached_property
    def grid(self) -> Grid:
        return read_placement(self.start_fen)[0]

    @cached_property
    def options(self) -> dict[str, str]:
        """Every option that we know the value of. Empty under a built-in variant that we do not restate."""
        return BUILT_IN.get(self.definition["base"], {}) | self.definition["options"]

    @property
    def engine_knows(self) -> bool:
        """False if a `daydream.*` option adds a rule that the engine lacks."""
        return not OWN_OPTIONS.keys() & self.options.keys()

    @property
    def compiled(self) -> bool:
        """Whether the generator knows the endings as well as the moves, as the compiled players need."""
        return self.served_by == "generator" and not self.own_endings

    @property
    def is_standard_chess(self) -> bool:
        return self.definition["base"] == "chess" and not self.definition["options"]

    @cached_property
    def pieces(self) -> dict[str, Piece]:
        """The army, by lower-case letter, in alphabetical order."""
        on_board = {letter.lower() for letter in read_placement(self.start_fen)[1] if letter.isalpha()}
        if self.definition["base"] not in BUILT_IN:
            on_board |= set("nbrq")  # what such a variant promotes to is not ours to know
        army = {letter: Piece(f"piece {letter.upper()}", "", None) for letter in on_board}
        for option, value in self.options.items():
            letter, _, betza = value.lower()[:1], *value.partition(":")[1:]
            if option in NAMED and letter.isalpha():
                name = re.sub(r"[A-Z]", lambda capital: f" {capital[0].lower()}", option)
                army[letter] = Piece(name, option, strides(betza or NAMED[option]))
            elif option.startswith("customPiece") and letter.isalpha():
                name = "pawn" if letter == "p" and DOUBLE_STEP in betza else f"piece {letter.upper()}"
                army[letter] = Piece(name, option, strides(betza))
        return dict(sorted(army.items()))

    def letter(self, name: str) -> str:
        """The letter of the "pawn", "king" or other named piece, or "" if the army has none."""
        return next((letter for letter, piece in self.pieces.items() if piece.name == name), "")

    @cached_property
    def promotions(self) -> str:
        """Every letter that a move may end with."""
        listed = "".join(
            value for key, value in self.options.items() if key.startswith("promotionPieceTypes")
        )
        known = self.definition["base"] in BUILT_IN
        return "".join(letter for letter in self.pieces if not known or letter in listed.lower())

    def flag(self, option: str) -> bool:
        return self.options.get(option) == "true"

    def region(self, option: str, colour: int, piece: str = "") -> frozenset[int]:
        """The squares of an option such as "promotionRegion", for one side; all squares where it is unset."""
        text = self.options.get(f"{option}{_COLOURS[colour]}{piece[:1].upper()}{piece[1:]}", "**")
        wanted = set(text.split())
        names = (self.grid.name(square) for square in range(self.grid.squares))
        return frozenset(
            i for i, name in enumerate(names) if wanted & {name, f"*{name[1:]}", f"{name[0]}*", "**"}
        )
