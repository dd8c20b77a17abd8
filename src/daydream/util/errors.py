"""Errors that a user can act on."""

import difflib
from collections.abc import Iterable

from daydream.util.text import printable


class DaydreamError(Exception):
    """Bad input or a fault outside the program. The message names the cause and the way out."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the likeliest meant choice, or else all of them."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1)
    if close:
        return f'Did you mean "{by_lower[close[0]]}"?'
    return f"Choose from: {', '.join(by_lower.values())}."


def describe(error: DaydreamError | OSError) -> str:
    """The message to show. It may quote a user's file, whose control characters must not reach a terminal."""
    return "\n".join(map(printable, _message(error).split("\n")))


def _message(error: DaydreamError | OSError) -> str:
    if isinstance(error, DaydreamError):
        return str(error)
    where = f"{error.filename}: " if error.filename else ""
    cause = error.strerror or str(error)
    if "No space left" in cause or "quota exceeded" in cause:
        return (
            f"{where}the disk is full. Free some space and run the same command again; finished work is kept."
        )
    return f"{where}{cause}."
