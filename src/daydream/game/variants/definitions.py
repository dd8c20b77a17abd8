"""Rule sets as they are written: sections of `variants.ini`, which build on the engine's variants."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from daydream.game.pieces import declares_piece
from daydream.util.errors import DaydreamError
from daydream.util.files import read_text

_CHESS = {
    "pawn": "p",
    "knight": "n",
    "bishop": "b",
    "rook": "r",
    "queen": "q",
    "king": "k",
    "startFen": "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1",
    "promotionRegionWhite": "*8",
    "promotionRegionBlack": "*1",
    "promotionPieceTypes": "nbrq",
    "promotionLimit": "",
    "mandatoryPawnPromotion": "true",
    "immobilityIllegal": "false",
    "doubleStep": "true",
    "doubleStepRegionWhite": "*2",
    "doubleStepRegionBlack": "*7",
    "castling": "true",
    "castlingKingsideFile": "g",
    "castlingQueensideFile": "c",
    "stalemateValue": "draw",
    "nMoveRule": "50",
    "nFoldRule": "3",
    "nMoveRuleTypes": "p",
}
_CHESS_WITHOUT_PIECES = {option: value for option, value in _CHESS.items() if not declares_piece(option)}
_SMALL_BOARD_CHESS = _CHESS | {"doubleStep": "false", "castling": "false"}
_COMPOUND_PIECES = {"archbishop": "a", "chancellor": "c", "promotionPieceTypes": "nbrqac"}
_PAWN_BACK = {
    "pawn": "-",
    "customPiece1": "p:fbmWfceFifmnD",
    "nMoveRuleTypes": "-",
    "mobilityRegionWhiteCustomPiece1": "*2 *3 *4 *5 *6 *7 *8",
    "mobilityRegionBlackCustomPiece1": "*1 *2 *3 *4 *5 *6 *7",
}
_LOS_ALAMOS = {"bishop": "-", "promotionRegionWhite": "*6", "promotionPieceTypes": "nrq"}
_GRAND = {
    "promotionRegionWhite": "*8 *9 *10",
    "promotionRegionBlack": "*1 *2 *3",
    "promotionLimit": "a:1 c:1 q:1 r:2 b:2 n:2",
    "mandatoryPawnPromotion": "false",
    "immobilityIllegal": "true",
    "castling": "false",
    "doubleStepRegionWhite": "*3",
    "doubleStepRegionBlack": "*8",
}

# These built-in variants have the moves of chess, but end in other ways.
CHESS_WITH_OTHER_ENDINGS = {
    "armageddon": _CHESS | {"materialCounting": "blackdrawodds"},
    "kingofthehill": _CHESS | {"flagPiece": "k", "flagRegion": "d4 e4 d5 e5"},
    "misere": _CHESS | {"checkmateValue": "win"},
    "3check": _CHESS | {"checkCounting": "true"},
    "5check": _CHESS | {"checkCounting": "true"},
}

# The engine cannot list a built-in variant's options, so those that the move generator needs are restated
# here, by variant. The empty name stands for the defaults of a section that has no parent.
BUILT_IN: dict[str, dict[str, str]] = {
    **CHESS_WITH_OTHER_ENDINGS,
    "": _CHESS_WITHOUT_PIECES | {"promotionPieceTypes": ""},
    "chess": _CHESS,
    "nocastle": _CHESS | {"castling": "false"},
    "torpedo": _CHESS | {"doubleStepRegionWhite": "**", "doubleStepRegionBlack": "**"},
    "pawnsideways": _CHESS | {"pawn": "-", "customPiece1": "p:fsmWfceFifmnD"},
    "pawnback": _CHESS | _PAWN_BACK,
    "gardner": _SMALL_BOARD_CHESS | {"promotionRegionWhite": "*5"},
    "losalamos": _SMALL_BOARD_CHESS | _LOS_ALAMOS,
    "capablanca": _CHESS | _COMPOUND_PIECES | {"castlingKingsideFile": "i"},
    "grand": _CHESS | _COMPOUND_PIECES | _GRAND,
}

# Daydream's options for rules that the engine lacks, each with a regular expression for its values.
OWN_OPTIONS = {"daydream.selfCapture": "true|false", "daydream.castlingAfterMove": r"\d{1,3}"}
# With these values, those options change nothing.
_SWITCHED_OFF = {("daydream.selfCapture", "false"), ("daydream.castlingAfterMove", "0")}
# Daydream's option that names invented pieces, as in "z:zebra e:waffle". It changes no rule.
PIECE_NAMES_OPTION = "daydream.pieceNames"

# The engine's option "pawnTypes" sets all of these.
_SET_BY_PAWN_TYPES = {"promotionPawnTypes", "enPassantTypes", "nMoveRuleTypes"}

_COMMENT = re.compile(r"(^|\s)[#;].*")
# A header that does not end in its bracket matches too, so that its options are not given to another section.
_HEADER = re.compile(r"\[\s*(?P<name>[\w.-]*)\s*(?::\s*(?P<parent>[\w.-]*)\s*)?(?P<bracket>\]$)?")
_ASSIGNMENT = re.compile(r"([\w.]+)\s*=\s*(.*)")


class Definition(TypedDict):
    """A rule set, flattened to one built-in variant and the options that change that variant."""

    name: str
    base: str  # the built-in variant, or "" for a rule set with no parent, which has only its own pieces
    options: dict[str, str]


@dataclass
class IniSection:
    """One section of a variants.ini, which starts with the header `[name:parent]`."""

    parent: str  # another section, a built-in variant, or "" for none
    options: dict[str, str] = field(default_factory=dict)
    mistakes: list[str] = field(default_factory=list)  # error messages, raised only if the section is used


def read_sections(path: Path) -> dict[str, IniSection]:
    """Return the sections of a variants.ini by name. A mistake is noted in its section, and not raised."""
    sections: dict[str, IniSection] = {}
    section = IniSection("")  # This collects the lines before the first header, which the engine skips too.
    for number, raw_line in enumerate(read_text(path).splitlines(), 1):
        line = _COMMENT.sub("", raw_line).strip()
        place = f"{path}, line {number}"
        unreadable = f'{place}: cannot read "{line}". Write "[name:parent]", then "option = value" lines.'
        if header := _HEADER.match(line):
            name = header["name"]
            section = IniSection(header["parent"] or "")
            if not header["bracket"]:
                section.mistakes.append(unreadable)
            if name in sections:
                section.mistakes.append(f'{place}: "{name}" is defined twice. Rename one.')
            sections[name] = section
        elif assignment := _ASSIGNMENT.fullmatch(line):
            option, value = assignment.groups()
            first_value = section.options.setdefault(option, value)
            if first_value != value:
                section.mistakes.append(f'{place}: "{option}" is set twice. Remove one.')
        elif line:
            section.mistakes.append(unreadable)
    return sections


def define(name: str, files: Sequence[Path]) -> Definition:
    """Return the definition of the rule set `name`, flattened with those of its ancestors.

    A section of a later file replaces one of an earlier file. A name that no file has is taken as built in.
    """
    sections: dict[str, IniSection] = {}
    for path in files:
        sections |= read_sections(path)
    base = name
    options: dict[str, str] = {}
    while base and base in sections:
        # Using each section only once lets `[grand:grand]` mean the built-in parent, and ends any cycle.
        section = sections.pop(base)
        if section.mistakes:
            raise DaydreamError(section.mistakes[0])
        options = inherit(section.options, options)
        base = section.parent
    # Where a rule of Daydream's is switched off, dropping its option leaves a game that the engine can play.
    kept = {option: value for option, value in options.items() if (option, value) not in _SWITCHED_OFF}
    return Definition(name=name, base=base, options=kept)


def inherit(parent: dict[str, str], child: dict[str, str]) -> dict[str, str]:
    """Merge a parent's options and a child's into one section that means the same as the two.

    A child's "promotionPieceTypes" overrules its parent's "promotionPieceTypesWhite". Within one section the
    engine would let the narrower option win, so such options of the parent are dropped.
    """
    set_by_child = set(child)
    if "pawnTypes" in child:
        set_by_child |= _SET_BY_PAWN_TYPES
    child_letters = {value[:1].lower() for option, value in child.items() if declares_piece(option)}
    kept = {}
    for option, value in parent.items():
        for_both_colours = re.sub("(White|Black)$", "", option)
        if declares_piece(option) and value[:1].lower() in child_letters:
            kept[option] = "-"  # The child gives this piece's letter to another piece.
        elif option in child or for_both_colours not in set_by_child:
            kept[option] = value
    return kept | child


def options_for_engine(options: dict[str, str]) -> dict[str, str]:
    """Return the options without Daydream's own, which the engine does not know."""
    daydream_options = {*OWN_OPTIONS, PIECE_NAMES_OPTION}
    return {option: value for option, value in options.items() if option not in daydream_options}


def given_piece_names(options: dict[str, str]) -> list[tuple[str, str]]:
    """Return each letter and name that the option `daydream.pieceNames` gives, in lower case."""
    return re.findall(r"([a-z]):(\S+)", options.get(PIECE_NAMES_OPTION, "").lower())


def to_ini(definition: Definition) -> str:
    """Return the definition as a section of a variants.ini."""
    header = ":".join(part for part in (definition["name"], definition["base"]) if part)
    assignments = [f"{option} = {value}" for option, value in definition["options"].items()]
    return "\n".join([f"[{header}]", *assignments]) + "\n"
