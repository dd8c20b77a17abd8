"""Piece drawings, as polygons that both SVG and Pillow can paint.

A glyph stands in a square of side 100. Its centre line is x = 0, and y runs down from 0.
"""

import math
import re
from itertools import cycle, pairwise
from typing import NamedTuple

from daydream.game.rules import Piece, Rules

Points = list[tuple[float, float]]
_CURVE_STEPS = 10


class Glyph(NamedTuple):
    """The drawing of one piece."""

    parts: list[Points]  # filled and outlined, back to front
    lines: tuple[Points, ...] = ()  # drawn over the parts
    letter: str = ""  # written at LETTER_HEIGHT


LETTER_HEIGHT = 42


def _path(text: str) -> Points:
    """Return points along an SVG path that has only absolute M, L and C commands."""
    points: Points = []
    for command, numbers in re.findall(r"([MLC])([^MLC]+)", text):
        values = [float(number) for number in numbers.split()]
        given = list(zip(values[::2], values[1::2], strict=True))
        if command != "C":
            points += given
            continue
        a, b, c, d = (complex(*point) for point in [points[-1], *given])
        for t in (step / _CURVE_STEPS for step in range(1, _CURVE_STEPS + 1)):
            at = (1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t**2 * c + t**3 * d
            points.append((at.real, at.imag))
    return points


def _mirrored(profile: str) -> Points:
    """Return the outline of a symmetric part, from the path of its right-hand side."""
    right = _path(profile)
    return right + [(-x, y) for x, y in reversed(right)]


def _disc(x: float, y: float, radius: float) -> Points:
    return [
        (x + radius * math.cos(i * math.tau / 32), y + radius * math.sin(i * math.tau / 32))
        for i in range(32)
    ]


def _placed(points: Points, scale: float, right: float, down: float) -> Points:
    return [(x * scale + right, y * scale + down) for x, y in points]


def _base(half: float) -> Points:
    return _mirrored(f"M{half - 5} 80 C{half - 1} 80 {half} 84 {half} 88")


def _collar(y: float, half: float) -> Points:
    return _mirrored(f"M{half} {y} C{half + 3.5} {y} {half + 3.5} {y + 5.5} {half} {y + 5.5}")


_HORSE = _path(
    "M-19 80 C-19 66 -6 60 -3 47 C-7 51 -12 51 -16 53 C-19 56 -22 58 -26 55 C-30 53 -31 49 -29 46 "
    "C-24 39 -20 33 -16 27 C-14 24 -11 22 -9 21 L-8 11 L0 19 C16 20 25 36 24 56 C24 66 22 73 20 80"
)
_EYE = _path("M-14.5 34.5 L-10.5 32")
_MANE = _path("M3 26 C14 30 19 44 17 62")
_MITRE = _mirrored("M0 18 C8 25 15 33 15 42 C15 49 10 53 7 55")
_SLIT = _path("M7 29 L-1 41")
_ROBE = _mirrored("M7 50 C7 64 13 75 20 80")

GLYPHS = {
    "pawn": Glyph(
        [_mirrored("M5.5 55 C5.5 67 10 75 16 80"), _disc(0, 39, 11.5), _collar(49.5, 9.5), _base(21)]
    ),
    "knight": Glyph([_HORSE, _base(25)], (_EYE, _MANE)),
    "bishop": Glyph(
        [_mirrored("M6 58 C6 68 12 76 19 80"), _MITRE, _disc(0, 15, 4), _collar(54, 11), _base(24)], (_SLIT,)
    ),
    "rook": Glyph(
        [
            _mirrored("M12 38 C12 55 14 70 20 80"),
            _mirrored("M4.5 19 L4.5 26 L10.5 26 L10.5 19 L19 19 L19 32 C19 36 15 38 12 40"),
            _base(25),
        ]
    ),
    "queen": Glyph(
        [
            _ROBE,
            _mirrored("M0 14 L5.5 33 L13 18 L13.5 35 L24 25 C20 34 14 42 11 49"),
            *(_disc(x, y, 3.3) for x, y in [(0, 12), (-13.3, 16), (13.3, 16), (-24.5, 23.5), (24.5, 23.5)]),
            _collar(48, 12),
            _base(25),
        ]
    ),
    "king": Glyph(
        [
            _ROBE,
            _mirrored("M2.8 6 L2.8 11.5 L8.5 11.5 L8.5 17 L2.8 17 L2.8 28"),
            _mirrored("M0 27 C5 22 21 21 21 32 C21 38 13 43 11 49"),
            _collar(48, 12),
            _base(25),
        ],
        (_path("M0 28 L0 42"),),
    ),
    # A horse that rises from a tower, and a horse with a mitre at its back.
    "chancellor": Glyph(
        [
            _placed(_HORSE, 0.76, 1, -1),
            _mirrored("M16 66 C16 72 18 77 21 80"),
            _mirrored("M5 52 L5 58 L13 58 L13 52 L23 52 L23 62 C23 66 19 67 16 68"),
            _base(26),
        ],
        (_placed(_EYE, 0.76, 1, -1),),
    ),
    "archbishop": Glyph(
        [
            _placed(_HORSE, 0.8, -11, 16),
            _placed(_mirrored("M6 58 C6 68 9 76 14 80"), 1, 11, 0),
            _placed(_MITRE, 1, 11, -1),
            _disc(11, 14, 4),
            _placed(_collar(53, 10), 1, 11, 0),
            _base(30),
        ],
        (_placed(_EYE, 0.8, -11, 16), _placed(_SLIT, 1, 11, -1)),
    ),
}
# Any other piece bears its letter on a head. The heads differ, for a board too small to read letters on.
_HEADS = [
    _disc(0, LETTER_HEIGHT, 24),
    _mirrored("M0 10 L30 42 L0 72"),
    _mirrored("M23 19 L23 44 C23 57 10 64 0 69"),
    _mirrored("M0 14 L24 28 L24 55 L0 69"),
    _mirrored("M0 27 L26 12 L21 50 L9 65"),
    _mirrored("M0 4 L30 62"),
    _mirrored("M22 20 L22 63"),
    _mirrored("M0 10 L9 24 L28 24 L19 42 L28 60 L8 63"),
]
_STEM = _mirrored("M8 60 C8 70 13 76 19 80")
_NAME_BY_USUAL_LETTER = {"p": "pawn", "n": "knight", "b": "bishop", "r": "rook", "q": "queen", "k": "king"}

# A wall fills its square, whose centre is (0, 0). Each course of bricks has its top and its joints.
_COURSES = [(-50, (-50, 0, 50)), (-25, (-50, -25, 25, 50)), (0, (-50, 0, 50)), (25, (-50, -25, 25, 50))]
BRICKS: list[Points] = [
    [(left + 2, top + 2), (right - 2, top + 2), (right - 2, top + 23), (left + 2, top + 23)]
    for top, joints in _COURSES
    for left, right in pairwise(joints)
]


def glyphs_of(rules: Rules) -> dict[str, Glyph]:
    """Return a glyph for each lower-case letter of the rule set. No two are alike."""
    unused = dict(GLYPHS)
    heads = cycle(_HEADS)
    glyphs = {}
    for letter, piece in rules.pieces.items():
        drawing = unused.pop(_drawn_as(letter, piece), None)
        glyphs[letter] = drawing or Glyph([_STEM, next(heads), _base(24)], letter=letter.upper())
    return glyphs


def _drawn_as(letter: str, piece: Piece) -> str:
    if piece.name.startswith("piece ") and not piece.option:  # A rule set of format 1 may name no pieces.
        return _NAME_BY_USUAL_LETTER.get(letter, "")
    return piece.name


def svg_path(points: Points) -> str:
    return "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
