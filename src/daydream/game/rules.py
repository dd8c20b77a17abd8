"""A rule set as data: its board, its army and its options."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from daydream.game.notation import Grid, read_placement
from daydream.game.pieces import DOUBLE_STEP, NAMED, ORTHODOX, MoveVector, name_by_moves, spaced, strides
from daydream.game.variants.definitions import (
    BUILT_IN,
    ENDING_OTHERWISE,
    OWN_OPTIONS,
    PIECE_NAMES,
    Definition,
    inherit,
)
from daydream.settings import BUNDLED_ENGINE, EngineSettings
from daydream.util.files import fingerprint, read_json, write_json

WHITE, BLACK = 0, 1
_COLOURS = ("White", "Black")


class Piece(NamedTuple):
    name: str  # "bishop" or "zebra"; no two are alike
    option: str  # the ini option that declares it, or would
    strides: list[MoveVector] | None  # None where only the engine knows


class Backend(Enum):
    """Which program lists a rule set's legal moves, and which decides how its games end.

    Daydream's compiled move generator is far faster than the engine, so it does as much as it can.
    """

    GENERATOR = auto()
    """The move generator does both, and it has been checked against the engine."""
    GENERATOR_ONLY = auto()
    """The move generator does both. The engine cannot play, because a `daydream.*` option adds a rule."""
    MIXED = auto()
    """The move generator lists the moves, and the engine decides the endings."""
    ENGINE = auto()
    """The engine does both."""

    @classmethod
    def generator_for(cls, definition: Definition) -> "Backend":
        """Return the backend that a rule set has if the move generator plays all of it."""
        return cls.GENERATOR_ONLY if OWN_OPTIONS.keys() & definition["options"].keys() else cls.GENERATOR

    @property
    def is_compiled(self) -> bool:
        """Whether compiled code can play a whole game, with no engine."""
        return self in (Backend.GENERATOR, Backend.GENERATOR_ONLY)

    @property
    def move_source(self) -> str:
        """The name that stored files give to the program that lists the moves."""
        return "engine" if self is Backend.ENGINE else "generator"


@dataclass(frozen=True, eq=False)
class Rules:
    definition: Definition
    start_fen: str
    backend: Backend
    # Where the engine lists the moves: how it says that each piece moves, in Betza's notation.
    betza_by_piece: dict[str, str] = field(default_factory=dict)
    walls: bool = False  # whether a square can hold one, at the start or later
    engine: EngineSettings = BUNDLED_ENGINE  # the engine that its games ask; this is not stored

    @classmethod
    def from_stored(cls, content: dict[str, Any], engine: EngineSettings = BUNDLED_ENGINE) -> "Rules":
        """Make a rule set from the content of a rules.json."""
        if content["served_by"] == "engine":
            backend = Backend.ENGINE
        elif content.get("own_endings"):
            backend = Backend.MIXED
        else:
            backend = Backend.generator_for(content["definition"])
        army = content.get("army", {})
        walls = content.get("walls", False)
        return cls(content["definition"], content["start_fen"], backend, army, walls, engine)

    def to_stored(self) -> dict[str, Any]:
        return {
            "definition": self.definition,
            "start_fen": self.start_fen,
            "served_by": self.backend.move_source,
            "own_endings": self.backend is Backend.MIXED,
            "army": self.betza_by_piece,
            "walls": self.walls,
        }

    @classmethod
    def read(cls, path: Path, engine: EngineSettings = BUNDLED_ENGINE) -> "Rules":
        return cls.from_stored(read_json(path), engine)

    def write(self, path: Path) -> None:
        write_json(path, {key: value for key, value in self.to_stored().items() if value})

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
        return inherit(BUILT_IN.get(self.definition["base"], {}), self.definition["options"])

    @property
    def labelled(self) -> bool:
        """False for one that format 1 stored for the engine, whose models read their corpus alone."""
        return self.backend is not Backend.ENGINE or bool(self.betza_by_piece)

    @property
    def is_standard_chess(self) -> bool:
        return self.definition["base"] == "chess" and not self.definition["options"]

    @cached_property
    def pieces(self) -> dict[str, Piece]:
        """The army, by lower-case letter, in alphabetical order."""
        army = self._as_the_engine_has_them() if self.betza_by_piece else self._as_declared()
        given = dict(re.findall(r"([a-z]):(\S+)", self.options.get(PIECE_NAMES, "").lower()))
        named: dict[str, Piece] = {}
        # An orthodox name tells of a role, so it goes to the piece that has the role.
        for letter, piece in sorted(army.items(), key=lambda item: item[1].option not in ORTHODOX):
            name = given.get(letter, piece.name)
            if any(name == other.name for other in named.values()):
                name = f"{name} {letter.upper()}"
            named[letter] = piece._replace(name=name)
        return dict(sorted(named.items()))

    def _as_declared(self) -> dict[str, Piece]:
        on_board = {letter.lower() for letter in read_placement(self.start_fen)[1] if letter.isalpha()}
        if not self.labelled and self.definition["base"] not in BUILT_IN.keys() - ENDING_OTHERWISE.keys():
            on_board |= set("nbrq")  # a stored model has room for them
        army = {letter: Piece(f"piece {letter.upper()}", "", None) for letter in on_board}
        for option, value in self.options.items():
            letter, betza = value.lower()[:1], value.partition(":")[2]
            if option in NAMED and letter.isalpha():
                army[letter] = Piece(spaced(option), option, strides(betza or NAMED[option]))
            elif option.startswith("customPiece") and letter.isalpha():
                name = name_by_moves(betza)
                if letter == "p" and DOUBLE_STEP in betza:
                    name = "pawn"
                elif name in ("", *ORTHODOX):  # it moves like one, but neither castles nor promotes
                    name = f"{name or 'piece'} {letter.upper()}"
                army[letter] = Piece(name, option, strides(betza))
        return army

    def _as_the_engine_has_them(self) -> dict[str, Piece]:
        declared = {letter: piece for letter, piece in self._as_declared().items() if piece.option}
        army = {}
        for letter, betza in self.betza_by_piece.items():
            name = name_by_moves(betza)
            if letter in declared and declared[letter].option in NAMED:
                name = declared[letter].name
            elif letter == "k" and (name == "commoner" or "K" not in self.betza_by_piece.values()):
                name = "king"
            elif letter == "p":
                name = "pawn"
            option = next((option for option in NAMED if spaced(option) == name), "")
            army[letter] = Piece(
                name, declared[letter].option if letter in declared else option, strides(betza)
            )
        return army

    @property
    def piece_type_count(self) -> int:
        """Of thing that a square can hold."""
        return len(self.pieces) + self.walls

    def letter(self, name: str) -> str:
        """The letter of the "pawn", "king" or other named piece, or "" if the army has none."""
        return next((letter for letter, piece in self.pieces.items() if piece.name == name), "")

    @cached_property
    def promotions(self) -> str:
        """Every letter that a move may end with."""
        listed = "".join(
            value for key, value in self.options.items() if key.startswith("promotionPieceTypes")
        )
        known = self.backend is not Backend.ENGINE
        return "".join(letter for letter in self.pieces if not known or letter in listed.lower())

    @cached_property
    def rooks_in_corners(self) -> bool:
        """If not, a FEN's "KQkq" can fail to say which rook may castle."""
        board, files = read_placement(self.start_fen)[1].lower(), self.grid.files
        return {board[0], board[files - 1], board[-files], board[-1]} == {self.letter("rook")}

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
