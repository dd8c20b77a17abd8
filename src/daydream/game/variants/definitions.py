"""Rule sets as they are written: sections of `variants.ini`, over the engine's built-in variants."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from daydream.game.pieces import declares_piece
from daydream.util.errors import DaydreamError
from daydream.util.files import read_text

_CHESS = {
    "pawn": "p", "knight": "n", "bishop": "b", "rook": "r", "queen": "q", "king": "k",
    "startFen": "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1",
    "promotionRegionWhite": "*8", "promotionRegionBlack": "*1", "promotionPieceTypes": "nbrq",
    "promotionLimit": "", "mandatoryPawnPromotion": "true", "immobilityIllegal": "false",
    "doubleStep": "true", "doubleStepRegionWhite": "*2", "doubleStepRegionBlack": "*7",
    "castling": "true", "castlingKingsideFile": "g", "castlingQueensideFile": "c",
    "stalemateValue": "draw", "nMoveRule": "50", "nFoldRule": "3", "nMoveRuleTypes": "p",
}  # fmt: skip
_SMALL = _CHESS | {"doubleStep": "false", "castling": "false"}
_COMPOUND = _CHESS | {"archbishop": "a", "chancellor": "c", "promotionPieceTypes": "nbrqac"}
_PARENTLESS = {key: value for key, value in _CHESS.items() if not declares_piece(key)}
_COUNTING = _CHESS | {"checkCounting": "true"}

# Chess, but for how it ends.
ENDING_OTHERWISE = {
    "armageddon": _CHESS | {"materialCounting": "blackdrawodds"},
    "kingofthehill": _CHESS | {"flagPiece": "k", "flagRegion": "d4 e4 d5 e5"},
    "misere": _CHESS | {"checkmateValue": "win"},
    "3check": _COUNTING,
    "5check": _COUNTING,
}

# The engine cannot list a built-in variant's options, so those that the generator needs are restated here.
BUILT_IN: dict[str, dict[str, str]] = {
    **ENDING_OTHERWISE,
    "": _PARENTLESS | {"promotionPieceTypes": ""},
    "chess": _CHESS,
    "nocastle": _CHESS | {"castling": "false"},
    "torpedo": _CHESS | {"doubleStepRegionWhite": "**", "doubleStepRegionBlack": "**"},
    "pawnsideways": _CHESS | {"pawn": "-", "customPiece1": "p:fsmWfceFifmnD"},
    "pawnback": _CHESS | {
        "pawn": "-", "customPiece1": "p:fbmWfceFifmnD", "nMoveRuleTypes": "-",
        "mobilityRegionWhiteCustomPiece1": "*2 *3 *4 *5 *6 *7 *8",
        "mobilityRegionBlackCustomPiece1": "*1 *2 *3 *4 *5 *6 *7",
    },
    "gardner": _SMALL | {"promotionRegionWhite": "*5"},
    "losalamos": _SMALL | {"bishop": "-", "promotionRegionWhite": "*6", "promotionPieceTypes": "nrq"},
    "capablanca": _COMPOUND | {"castlingKingsideFile": "i"},
    "grand": _COMPOUND | {
        "promotionRegionWhite": "*8 *9 *10", "promotionRegionBlack": "*1 *2 *3",
        "promotionLimit": "a:1 c:1 q:1 r:2 b:2 n:2", "mandatoryPawnPromotion": "false",
        "immobilityIllegal": "true", "castling": "false",
        "doubleStepRegionWhite": "*3", "doubleStepRegionBlack": "*8",
    },
}  # fmt: skip

# Rules that the engine lacks, and the values that they take.
OWN_OPTIONS = {"daydream.selfCapture": "true|false", "daydream.castlingAfterMove": r"\d{1,3}"}
PIECE_NAMES = "daydream.pieceNames"  # it changes no rule
_SWITCHED_OFF = {("daydream.selfCapture", "false"), ("daydream.castlingAfterMove", "0")}


class Definition(TypedDict):
    """A rule set flattened to one built-in variant and the options that change it."""

    name: str
    base: str  # empty for a section with no parent, which has no pieces but its own
    options: dict[str, str]


@dataclass
class Section:
    base: str
    options: dict[str, str] = field(default_factory=dict)
    mistakes: list[str] = field(default_factory=list)  # they matter only if the section is used


def read_sections(path: Path) -> dict[str, Section]:
    sections: dict[str, Section] = {}
    section = Section("")  # for what comes before the first, which the engine skips too
    for number, raw in enumerate(read_text(path).splitlines(), 1):
        line, place = re.sub(r"(^|\s)[#;].*", "", raw).strip(), f"{path}, line {number}"
        unreadable = f'{place}: cannot read "{line}". Write "[name:parent]", then "option = value" lines.'
        if header := re.match(r"\[\s*([\w.-]*)\s*(?::\s*([\w.-]*)\s*)?(\]$)?", line):
            section = Section(header[2] or "")
            if not header[3]:
                section.mistakes.append(unreadable)
            if header[1] in sections:
                section.mistakes.append(f'{place}: "{header[1]}" is defined twice. Rename one.')
            sections[header[1]] = section
        elif option := re.fullmatch(r"([\w.]+)\s*=\s*(.*)", line):
            if section.options.setdefault(option[1], option[2]) != option[2]:
                section.mistakes.append(f'{place}: "{option[1]}" is set twice. Remove one.')
        elif line:
            section.mistakes.append(unreadable)
    return sections


def define(name: str, files: Sequence[Path]) -> Definition:
    """Look `name` up in the files, later ones first. A name that none of them has is taken as built in."""
    sections = {key: section for path in files for key, section in read_sections(path).items()}
    base, options = name, dict[str, str]()
    # Popping lets `[grand:grand]` mean the built-in parent, and ends a cycle.
    while base and (section := sections.pop(base, None)):
        if section.mistakes:
            raise DaydreamError(section.mistakes[0])
        base, options = section.base, inherit(section.options, options)
    # One of our own rules that is switched off leaves a game that the engine can play.
    kept = {key: value for key, value in options.items() if (key, value) not in _SWITCHED_OFF}
    return Definition(name=name, base=base, options=kept)


def inherit(parent: dict[str, str], child: dict[str, str]) -> dict[str, str]:
    """One section that means what the two do. Within a section the engine lets the narrower option win."""
    wider = set(child) | (
        {"promotionPawnTypes", "enPassantTypes", "nMoveRuleTypes"} if "pawnTypes" in child else set()
    )
    letters = {value[:1].lower() for key, value in child.items() if declares_piece(key)}
    kept = {}
    for key, value in parent.items():
        if declares_piece(key) and value[:1].lower() in letters:
            kept[key] = "-"  # the child gives its letter to another piece
        elif key in child or re.sub("(White|Black)$", "", key) not in wider:
            kept[key] = value
    return kept | child


def for_engine(options: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in options.items() if key not in (*OWN_OPTIONS, PIECE_NAMES)}


def to_ini(definition: Definition) -> str:
    lines = ["[" + ":".join(filter(None, [definition["name"], definition["base"]])) + "]"]
    return "\n".join(lines + [f"{key} = {value}" for key, value in definition["options"].items()]) + "\n"
