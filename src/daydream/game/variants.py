"""Rule sets as they are written: sections of `variants.ini`, over the engine's built-in variants."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from daydream._errors import DaydreamError
from daydream._files import read_text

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

# The engine cannot list a built-in variant's options, so those that the generator needs are restated here.
BUILT_IN: dict[str, dict[str, str]] = {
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
_SWITCHED_OFF = {("daydream.selfCapture", "false"), ("daydream.castlingAfterMove", "0")}


class Definition(TypedDict):
    """A rule set flattened to one built-in variant and the options that change it."""

    name: str
    base: str
    options: dict[str, str]


def read_sections(path: Path) -> dict[str, Definition]:
    sections: dict[str, Definition] = {}
    options: dict[str, str] | None = None
    for number, raw in enumerate(read_text(path).splitlines(), 1):
        line = re.sub(r"(^|\s)[#;].*", "", raw).strip()
        if header := re.fullmatch(r"\[\s*([\w.-]+)\s*(?::\s*([\w.-]+)\s*)?\]", line):
            if header[1] in sections:
                raise DaydreamError(f'{path}, line {number}: "{header[1]}" is defined twice. Rename one.')
            options = {}
            sections[header[1]] = Definition(name=header[1], base=header[2] or "chess", options=options)
        elif options is not None and (option := re.fullmatch(r"([\w.]+)\s*=\s*(.*)", line)):
            if option[1] in options:
                raise DaydreamError(f'{path}, line {number}: "{option[1]}" is set twice. Remove one.')
            options[option[1]] = option[2]
        elif line:
            raise DaydreamError(
                f'{path}, line {number}: cannot read "{line}". '
                'Write "[name:parent]", then "option = value" lines.'
            )
    return sections


def define(name: str, files: Sequence[Path]) -> Definition:
    """Look `name` up in the files, later ones first. A name that none of them has is taken as built in."""
    sections = {key: section for path in files for key, section in read_sections(path).items()}
    base, options = name, dict[str, str]()
    # Popping lets `[grand:grand]` mean the built-in parent, and ends a cycle.
    while section := sections.pop(base, None):
        base, options = section["base"], section["options"] | options
    # One of our own rules that is switched off leaves a game that the engine can play.
    kept = {key: value for key, value in options.items() if (key, value) not in _SWITCHED_OFF}
    return Definition(name=name, base=base, options=kept)


def to_ini(definition: Definition) -> str:
    lines = [f"[{definition['name']}:{definition['base']}]"]
    return "\n".join(lines + [f"{key} = {value}" for key, value in definition["options"].items()]) + "\n"
