"""A piece as one small integer, as compiled code holds it on a board.

A *kind* is a type of piece. Kinds number a rule set's letters in alphabetical order, from 1. A *code* is a
kind and a colour together, and the code 0 is an empty square. The functions that are marked
`register_jitable` work both in Python and inside a kernel.
"""

from numba.extending import register_jitable

from daydream.game.rules import Rules

EMPTY = 0


@register_jitable
def code_of(kind: int, colour: int) -> int:
    return 2 * kind + colour


@register_jitable
def kind_of(code: int) -> int:
    return code >> 1


@register_jitable
def colour_of(code: int) -> int:
    """Return 0 for White and 1 for Black. An empty square also gives 0."""
    return code & 1


@register_jitable
def in_other_colour(code: int) -> int:
    return code ^ 1


def kind_of_letter(rules: Rules, letter: str) -> int:
    """Return the kind of the piece with this letter, in either case. The empty string gives 0."""
    return list(rules.pieces).index(letter.lower()) + 1 if letter else 0


def symbols_by_code(rules: Rules) -> str:
    """Return a string whose index is a code, and whose characters are those of `Game.board`."""
    pieces = "".join(letter.upper() + letter for letter in rules.pieces)
    walls = "**" if rules.walls else ""
    return f"..{pieces}{walls}"
