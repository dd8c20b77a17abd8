"""What pieces are called and how they move, read from Betza's notation.

Betza's notation describes a piece by its "atoms". An atom is a capital letter that stands for one leap in all
its directions, such as N for the knight's. A "leaper" makes the leap once. A "rider" repeats it along a line,
as a rook does, and is written with the letter doubled or with a number of steps after it. Lower-case letters
before an atom restrict it: m only moves, c only captures, and f, b, s and v go only forwards, backwards,
sideways and vertically.
"""

import re
from typing import NamedTuple

# How Betza's notation writes a pawn's double step.
DOUBLE_STEP = "ifmnD"

ORTHODOX_NAMES = ("pawn", "knight", "bishop", "rook", "queen", "king")

# The engine's options that declare a piece which the move generator can play, and how each piece moves.
BETZA_BY_OPTION = {
    "pawn": "fmWfceF" + DOUBLE_STEP,
    "knight": "N",
    "bishop": "B",
    "rook": "R",
    "queen": "Q",
    "king": "K",
    "archbishop": "BN",
    "chancellor": "RN",
    "amazon": "QN",
    "centaur": "KN",
    "commoner": "K",
    "fers": "F",
    "wazir": "W",
    "alfil": "A",
    "fersAlfil": "FA",
    "silver": "FfW",
    "gold": "WfF",
    "bers": "RF",
    "dragonHorse": "BW",
    "aiwok": "RNF",
    "knibis": "mNcB",
    "biskni": "mBcN",
    "kniroo": "mNcR",
    "rookni": "mRcN",
}

# The engine's other pieces, which the move generator does not play.
_ENGINE_ONLY_BETZA_BY_OPTION = {
    "shogiPawn": "fW",
    "lance": "fR",
    "shogiKnight": "fN",
    "clobber": "cW",
    "breakthrough": "fmWfF",
    "immobile": "",
    "cannon": "mRcpR",
    "janggiCannon": "pR",
    "soldier": "fsW",
    "horse": "nN",
    "elephant": "nA",
    "janggiElephant": "mafsmafW",
    "banner": "RcpRnN",
}

# What chess problemists call a piece that has only one kind of move.
_FAIRY_NAMES = {
    "W": "wazir",
    "F": "fers",
    "D": "dabbaba",
    "N": "knight",
    "A": "alfil",
    "H": "threeleaper",
    "C": "camel",
    "L": "camel",
    "Z": "zebra",
    "J": "zebra",
    "G": "tripper",
    "K": "commoner",
    "R": "rook",
    "B": "bishop",
    "Q": "queen",
    "NN": "nightrider",
    "gQ": "grasshopper",
}

# The long side and the short side of each atom's leap.
_LEAP_BY_ATOM = {
    "W": (1, 0),
    "F": (1, 1),
    "D": (2, 0),
    "N": (2, 1),
    "A": (2, 2),
    "H": (3, 0),
    "C": (3, 1),
    "L": (3, 1),
    "Z": (3, 2),
    "J": (3, 2),
    "G": (3, 3),
}

# This many steps cross any board.
_UNLIMITED_REACH = 12

# These letters abbreviate some atoms, and the number of steps that may be taken with them.
_SHORTHANDS = {
    "K": ("WF", 1),
    "R": ("W", _UNLIMITED_REACH),
    "B": ("F", _UNLIMITED_REACH),
    "Q": ("WF", _UNLIMITED_REACH),
}

# One term has its modifiers, an atom or a shorthand, and for a rider the same letter again or a number.
_TERM = re.compile(r"([mcefbsv]*)([WFDNAHCLZJGKRBQ])(\2|\d)?")


class MoveVector(NamedTuple):
    """One direction in which a piece travels, as White sees it."""

    right: int  # the files crossed by one step
    up: int  # the ranks crossed by one step
    reach: int  # the greatest number of steps, which is 1 for a leaper
    moves: bool  # whether the piece may stop on an empty square
    captures: bool  # whether the piece may capture


def declares_piece(option: str) -> bool:
    """Tell whether an option of `variants.ini`, such as "rook" or "customPiece1", declares a piece."""
    return (
        option in BETZA_BY_OPTION
        or option in _ENGINE_ONLY_BETZA_BY_OPTION
        or option.startswith("customPiece")
    )


def name_from_option(option: str) -> str:
    """Return the name of the piece that an option declares, such as "dragon horse" for "dragonHorse"."""
    return re.sub(r"[A-Z]", lambda capital: f" {capital[0].lower()}", option)


def name_from_betza(betza: str) -> str:
    """Return a name for a piece that moves in this way.

    The engine's name is used where it has such a piece. Otherwise the problemists' names for the kinds of
    move are joined, as in "zebra-wazir". The name is never "king", because moves do not make a piece royal.
    """
    for option, known_betza in (BETZA_BY_OPTION | _ENGINE_ONLY_BETZA_BY_OPTION).items():
        if option != "king" and betza in (known_betza, known_betza.removesuffix(DOUBLE_STEP)):
            return name_from_option(option)
    parts = re.findall("NN|gQ|[WFDNAHCLZJGKRBQ]", betza)
    return "-".join(dict.fromkeys(_FAIRY_NAMES[part] for part in parts))


def parse_betza(betza: str) -> list[MoveVector] | None:
    """Return a piece's move vectors, or None if it is no plain leaper or rider.

    A pawn's double step is left out, because it depends on where the pawn stands.
    """
    text = betza.replace(DOUBLE_STEP, "")
    unreadable = _TERM.sub("", text)
    if not text or unreadable:
        return None
    vectors: list[MoveVector] = []
    for modifiers, letter, repeat in _TERM.findall(text):
        term_vectors = _parse_term(modifiers, letter, repeat)
        if term_vectors is None:
            return None
        vectors += term_vectors
    return vectors


def _parse_term(modifiers: str, letter: str, repeat: str) -> list[MoveVector] | None:
    """Return the move vectors of one term, such as "fmW" or "R2", or None if its directions are not plain."""
    atoms, reach = _SHORTHANDS.get(letter, (letter, 1))
    if repeat.isdigit():
        reach = int(repeat) or _UNLIMITED_REACH
    elif repeat:
        reach = _UNLIMITED_REACH
    directions = set(modifiers) & set("fbsv")
    moves = "m" in modifiers or "c" not in modifiers
    captures = "c" in modifiers or "m" not in modifiers

    vectors = []
    for atom in atoms:
        long, short = _LEAP_BY_ATOM[atom]
        # Off the ranks and files, direction letters pair up into narrower meanings, which are not read here.
        # Only "forwards" and "backwards" along a diagonal keep their plain meaning.
        is_orthogonal = short == 0
        is_plain_diagonal = short == long and directions <= {"f", "b"}
        if directions and not (is_orthogonal or is_plain_diagonal):
            return None
        for right, up in _all_orientations(long, short):
            if not directions or directions & _direction_letters(up):
                vectors.append(MoveVector(right, up, reach, moves, captures))
    return vectors


def _all_orientations(long: int, short: int) -> list[tuple[int, int]]:
    """Return each (right, up) that a leap becomes when it is turned and mirrored, in sorted order."""
    leaps = set()
    for right, up in ((long, short), (short, long)):
        leaps |= {(right, up), (right, -up), (-right, up), (-right, -up)}
    return sorted(leaps)


def _direction_letters(up: int) -> set[str]:
    """Return the direction modifiers that allow a leap of `up` ranks."""
    if up == 0:
        return {"s"}
    return {"f", "v"} if up > 0 else {"b", "v"}
