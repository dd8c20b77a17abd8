"""How pieces move, from the part of Betza's notation that describes leapers and riders."""

import re
from typing import NamedTuple

UNLIMITED = 12
DOUBLE_STEP = "ifmnD"

# The engine's option name for a piece, and its moves.
NAMED = {
    "pawn": "fmWfceF" + DOUBLE_STEP, "knight": "N", "bishop": "B", "rook": "R", "queen": "Q", "king": "K",
    "archbishop": "BN", "chancellor": "RN", "amazon": "QN", "centaur": "KN", "commoner": "K",
    "fers": "F", "wazir": "W", "alfil": "A", "fersAlfil": "FA", "silver": "FfW", "gold": "WfF",
    "bers": "RF", "dragonHorse": "BW", "aiwok": "RNF",
    "knibis": "mNcB", "biskni": "mBcN", "kniroo": "mNcR", "rookni": "mRcN",
}  # fmt: skip

# The engine's other pieces, which the generator does not play.
_ENGINES_OWN = {
    "shogiPawn": "fW", "lance": "fR", "shogiKnight": "fN", "clobber": "cW", "breakthrough": "fmWfF",
    "immobile": "", "cannon": "mRcpR", "janggiCannon": "pR", "soldier": "fsW", "horse": "nN",
    "elephant": "nA", "janggiElephant": "mafsmafW", "banner": "RcpRnN",
}  # fmt: skip
# What problemists call a piece that has one leap, or repeats it.
_FAIRY = {
    "W": "wazir", "F": "fers", "D": "dabbaba", "N": "knight", "A": "alfil", "H": "threeleaper", "C": "camel",
    "L": "camel", "Z": "zebra", "J": "zebra", "G": "tripper", "K": "commoner", "R": "rook", "B": "bishop",
    "Q": "queen", "NN": "nightrider", "gQ": "grasshopper",
}  # fmt: skip
ORTHODOX = ("pawn", "knight", "bishop", "rook", "queen", "king")

_LEAPS = {
    "W": (1, 0), "F": (1, 1), "D": (2, 0), "N": (2, 1), "A": (2, 2), "H": (3, 0),
    "C": (3, 1), "L": (3, 1), "Z": (3, 2), "J": (3, 2), "G": (3, 3),
}  # fmt: skip
_COMPOUNDS = {"K": ("WF", 1), "R": ("W", UNLIMITED), "B": ("F", UNLIMITED), "Q": ("WF", UNLIMITED)}
_TERM = re.compile(r"([mcefbsv]*)([WFDNAHCLZJGKRBQ])(\2|\d)?")


class MoveVector(NamedTuple):
    """One direction of travel, as White sees it."""

    right: int
    up: int
    reach: int
    moves: bool
    captures: bool


def declares_piece(option: str) -> bool:
    return option in NAMED or option in _ENGINES_OWN or option.startswith("customPiece")


def spaced(option: str) -> str:
    """Such as "dragon horse", for dragonHorse."""
    return re.sub(r"[A-Z]", lambda capital: f" {capital[0].lower()}", option)


def name_by_moves(betza: str) -> str:
    """The name that the engine or the problemists have for such a piece, or else those of its parts."""
    for option, moves in (NAMED | _ENGINES_OWN).items():
        if option != "king" and betza in (moves, moves.removesuffix(DOUBLE_STEP)):
            return spaced(option)
    parts = re.findall("NN|gQ|[WFDNAHCLZJGKRBQ]", betza)
    return "-".join(dict.fromkeys(_FAIRY[part] for part in parts))


def strides(betza: str) -> list[MoveVector] | None:
    """A piece's strides, less a pawn's double step; None if it is no plain leaper or rider."""
    text = betza.replace(DOUBLE_STEP, "")
    if not text or _TERM.sub("", text):
        return None
    found: list[MoveVector] = []
    for modifiers, atom, repeat in _TERM.findall(text):
        atoms, reach = _COMPOUNDS.get(atom, (atom, 1))
        if repeat:
            reach = (int(repeat) or UNLIMITED) if repeat.isdigit() else UNLIMITED
        sides = set(modifiers) & set("fbsv")
        moves, captures = "m" in modifiers or "c" not in modifiers, "c" in modifiers or "m" not in modifiers
        for long, short in (_LEAPS[letter] for letter in atoms):
            # On oblique leaps, and on diagonals, these letters pair up into narrower meanings.
            if sides and short and (short != long or not sides <= {"f", "b"}):
                return None
            leaps = {
                (x * a, y * b) for a, b in [(long, short), (short, long)] for x in (1, -1) for y in (1, -1)
            }
            for right, up in sorted(leaps):
                if not sides or sides & set("fv" if up > 0 else "bv" if up < 0 else "s"):
                    found.append(MoveVector(right, up, reach, moves, captures))
    return found
