"""A rule set as data: its board, its pieces and its options."""

from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from daydream.game.notation import Grid, read_placement
from daydream.game.pieces import (
    BETZA_BY_OPTION,
    DOUBLE_STEP,
    ORTHODOX_NAMES,
    MoveVector,
    name_from_betza,
    name_from_option,
    parse_betza,
)
from daydream.game.variants.definitions import (
    BUILT_IN,
    CHESS_WITH_OTHER_ENDINGS,
    OWN_OPTIONS,
    Definition,
    given_piece_names,
    inherit,
)
from daydream.results.rules import StoredDefinition, StoredRules
from daydream.settings import BUNDLED_ENGINE, EngineSettings
from daydream.util.files import fingerprint

WHITE = 0
BLACK = 1
_COLOUR_NAMES = ("White", "Black")


class Piece(NamedTuple):
    """One type of piece in a rule set."""

    name: str  # such as "bishop" or "zebra"; no two pieces of a rule set share a name
    option: str  # the option of variants.ini that declares the piece or could do so, or "" if none is known
    vectors: list[MoveVector] | None  # None if only the engine knows how the piece moves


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
    def move_source(self) -> Literal["generator", "engine"]:
        """The name that stored files give to the program that lists the moves."""
        return "engine" if self is Backend.ENGINE else "generator"


@dataclass(frozen=True, eq=False)
class Rules:
    """A rule set that is ready to be played.

    `variants.verification.load_rules` makes one from its name, and `Rules.read` from a rules.json.
    Instances are compared and hashed by identity, so that they are cheap keys for caches.
    """

    definition: Definition
    start_fen: str
    backend: Backend
    betza_by_piece: dict[str, str] = field(default_factory=dict)
    """How the engine says that each piece moves, by its letter. It is empty unless the backend is ENGINE."""
    walls: bool = False
    """Whether a square can hold a wall, at the start or later."""
    engine: EngineSettings = BUNDLED_ENGINE
    """The engine that this rule set's games ask. It is not stored."""

    @classmethod
    def read(cls, path: Path, engine: EngineSettings = BUNDLED_ENGINE) -> "Rules":
        """Read a rules.json."""
        return cls._from_result(StoredRules.read(path), engine)

    def write(self, path: Path) -> None:
        """Write a rules.json. Keys whose values are false or empty are left out."""
        given = self._to_result().model_dump(exclude_defaults=True)
        StoredRules.model_validate(given).write(path)

    @classmethod
    def from_stored(cls, content: dict[str, Any], engine: EngineSettings = BUNDLED_ENGINE) -> "Rules":
        """Make a rule set from JSON that has the keys of a rules.json."""
        return cls._from_result(StoredRules.model_validate(content), engine)

    def to_stored(self) -> dict[str, Any]:
        """Return the rule set as JSON with every key of a rules.json, for storing inside another file."""
        return self._to_result().to_dict()

    @classmethod
    def _from_result(cls, stored: StoredRules, engine: EngineSettings) -> "Rules":
        definition = Definition(
            name=stored.definition.name, base=stored.definition.base, options=stored.definition.options
        )
        if stored.served_by == "engine":
            backend = Backend.ENGINE
        elif stored.own_endings:
            backend = Backend.MIXED
        else:
            backend = Backend.generator_for(definition)
        return cls(definition, stored.start_fen, backend, stored.betza_by_piece, stored.walls, engine)

    def _to_result(self) -> StoredRules:
        return StoredRules(
            definition=StoredDefinition(**self.definition),
            start_fen=self.start_fen,
            served_by=self.backend.move_source,
            own_endings=self.backend is Backend.MIXED,
            betza_by_piece=self.betza_by_piece,
            walls=self.walls,
        )

    @property
    def name(self) -> str:
        return self.definition["name"]

    @cached_property
    def key(self) -> str:
        """A short hash of the definition, which is the same in every process."""
        return fingerprint(self.definition)

    @cached_property
    def grid(self) -> Grid:
        return read_placement(self.start_fen)[0]

    @cached_property
    def start_board(self) -> str:
        """The start position, with one character for each square from a1."""
        return read_placement(self.start_fen)[1]

    @cached_property
    def options(self) -> dict[str, str]:
        """Every option whose value is known: the definition's own, over those of its built-in variant.

        A built-in variant's options are known only if `variants/definitions.py` restates them.
        """
        return inherit(BUILT_IN.get(self.definition["base"], {}), self.definition["options"])

    @property
    def labelled(self) -> bool:
        """False only for a rule set that the engine plays and that was stored in format 1.

        Format 1 is the first release's. It did not record such a rule set's pieces. Nor could it label
        positions with the engine, so the models that it trained on such a rule set read their corpus and
        nothing else, whatever their settings say.
        """
        return self.backend is not Backend.ENGINE or bool(self.betza_by_piece)

    @property
    def is_standard_chess(self) -> bool:
        return self.definition["base"] == "chess" and not self.definition["options"]

    @cached_property
    def pieces(self) -> dict[str, Piece]:
        """The types of piece, by lower-case letter, in the alphabetical order of the letters."""
        found = self._pieces_from_engine() if self.betza_by_piece else self._pieces_from_options()
        given_names = dict(given_piece_names(self.options))
        # Two pieces may claim a name such as "rook". It tells of a role, such as castling, so the piece that
        # was declared in that role is named first. The other gets its letter added.
        orthodox_first = sorted(found, key=lambda letter: found[letter].option not in ORTHODOX_NAMES)
        named: dict[str, Piece] = {}
        for letter in orthodox_first:
            name = given_names.get(letter, found[letter].name)
            if any(name == other.name for other in named.values()):
                name = f"{name} {letter.upper()}"
            named[letter] = found[letter]._replace(name=name)
        return dict(sorted(named.items()))

    def _pieces_from_options(self) -> dict[str, Piece]:
        """Return the pieces that the options declare, and a placeholder for each other letter in use."""
        letters = {symbol.lower() for symbol in self.start_board if symbol.isalpha()}
        letters |= self._letters_assumed_by_format_1()
        pieces = {letter: Piece(f"piece {letter.upper()}", "", None) for letter in letters}
        for option, value in self.options.items():
            # A declaration's value is a letter, a letter and its moves such as "z:ZmW", or "-" for no piece.
            letter = value.lower()[:1]
            betza = value.partition(":")[2]
            if not letter.isalpha():
                continue
            if option in BETZA_BY_OPTION:
                vectors = parse_betza(betza or BETZA_BY_OPTION[option])
                pieces[letter] = Piece(name_from_option(option), option, vectors)
            elif option.startswith("customPiece"):
                pieces[letter] = Piece(_custom_piece_name(letter, betza), option, parse_betza(betza))
        return pieces

    def _letters_assumed_by_format_1(self) -> set[str]:
        """Return the letters that a model of format 1 has room for, whether or not they are on the board.

        The first release assumed chess's promotions under any built-in variant whose options it did not know.
        """
        known_to_format_1 = BUILT_IN.keys() - CHESS_WITH_OTHER_ENDINGS.keys()
        if self.labelled or self.definition["base"] in known_to_format_1:
            return set()
        return set("nbrq")

    def _pieces_from_engine(self) -> dict[str, Piece]:
        """Return the pieces that the engine reported, with what the options add about their names."""
        declared = {letter: piece for letter, piece in self._pieces_from_options().items() if piece.option}
        option_by_name = {name_from_option(option): option for option in BETZA_BY_OPTION}
        pieces = {}
        for letter, betza in self.betza_by_piece.items():
            name = name_from_betza(betza)
            if letter in declared and declared[letter].option in BETZA_BY_OPTION:
                name = declared[letter].name
            elif letter == "k" and (name == "commoner" or "K" not in self.betza_by_piece.values()):
                # The piece moves as a king does, or else no piece does.
                name = "king"
            elif letter == "p":
                name = "pawn"
            option = declared[letter].option if letter in declared else option_by_name.get(name, "")
            pieces[letter] = Piece(name, option, parse_betza(betza))
        return pieces

    @property
    def piece_type_count(self) -> int:
        """The number of piece types, plus one if the board has walls."""
        return len(self.pieces) + int(self.walls)

    def letter(self, name: str) -> str:
        """Return the letter of the piece with a name such as "pawn" or "king", or "" if there is none."""
        return next((letter for letter, piece in self.pieces.items() if piece.name == name), "")

    @cached_property
    def promotions(self) -> str:
        """The letters of the pieces that a move may promote to.

        Where the engine lists the moves they are not known, so every piece's letter is included.
        """
        if self.backend is Backend.ENGINE:
            return "".join(self.pieces)
        listed = "".join(
            value.lower()
            for option, value in self.options.items()
            if option.startswith("promotionPieceTypes")
        )
        return "".join(letter for letter in self.pieces if letter in listed)

    @cached_property
    def rooks_in_corners(self) -> bool:
        """Whether a rook starts in every corner. If not, "KQkq" can fail to say which rook may castle."""
        board = self.start_board.lower()
        files = self.grid.files
        return {board[0], board[files - 1], board[-files], board[-1]} == {self.letter("rook")}

    def flag(self, option: str) -> bool:
        """Tell whether an option is known to be "true"."""
        return self.options.get(option) == "true"

    def region(self, option: str, colour: int, piece: str = "") -> frozenset[int]:
        """Return the squares of an option such as "promotionRegion" for one side, or all if it is not set.

        Some regions belong to one piece. `piece` is then the option that declares it, such as "customPiece1".
        """
        full_option = f"{option}{_COLOUR_NAMES[colour]}{piece[:1].upper()}{piece[1:]}"
        words = set(self.options.get(full_option, "**").split())
        return frozenset(
            square for square in range(self.grid.squares) if words & region_words(self.grid.name(square))
        )


def region_words(square_name: str) -> set[str]:
    """Return the words that put a square in a region. For e4 they are "e4", "*4", "e*" and "**"."""
    file = square_name[0]
    rank = square_name[1:]
    return {square_name, f"*{rank}", f"{file}*", "**"}


def _custom_piece_name(letter: str, betza: str) -> str:
    if letter == "p" and DOUBLE_STEP in betza:
        return "pawn"
    name = name_from_betza(betza)
    if not name:
        return f"piece {letter.upper()}"
    if name in ORTHODOX_NAMES:
        # The piece moves like an orthodox one, but it neither castles nor promotes.
        return f"{name} {letter.upper()}"
    return name
