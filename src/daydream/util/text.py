"""Text from users and from other programs, made safe to show and to store."""

import re

# Control characters, the marks that reverse or break a line, and lone surrogates.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """With "?" in place of each control character, so that a terminal shows the text and obeys none of it."""
    return _CONTROLS.sub("?", text)


def writable(text: str) -> str:
    """With "?" in place of each lone surrogate, which JSON and file names allow and UTF-8 does not."""
    return text.encode(errors="replace").decode()


def spreadsheet_cell(text: str) -> str:
    """For a CSV file. A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    plain = printable(text)
    return f"'{plain}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else plain
