"""Makes text from users and from other programs safe to show and to store."""

import re
from collections.abc import Sequence

# This matches control characters, the Unicode marks that break a line or reverse its direction, and lone
# surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# A spreadsheet may run a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def printable(text: str) -> str:
    """Replace each control character by "?", so that a terminal shows the text and obeys none of it."""
    return _UNPRINTABLE.sub("?", text)


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 game" and "1,200 games"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def writable(text: str) -> str:
    """Replace each lone surrogate by "?". JSON and file names may hold them, but UTF-8 cannot encode them."""
    return text.encode(errors="replace").decode()


def spreadsheet_cell(text: str) -> str:
    """Return text for a cell of a CSV file. A leading apostrophe keeps it from being run as a formula."""
    cell = printable(text)
    return f"'{cell}" if text.startswith(_FORMULA_STARTS) else cell


def listed(items: Sequence[str]) -> str:
    """Join some items as a sentence would: "a", "a and b", "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
