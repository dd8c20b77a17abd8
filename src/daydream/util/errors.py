"""The exception for errors that a user can act on, and helpers for wording its messages."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from daydream.util.text import printable


class DaydreamError(Exception):
    """An error caused by bad input or by a fault outside the program.

    Its message names the cause and says what to do. Commands show the message without a traceback.
    """


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice most like a mistyped `word`, or lists all if none is close."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    closest = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    if closest:
        return f'Did you mean "{by_lower_case[closest[0]]}"?'
    return f"Choose from: {', '.join(by_lower_case.values())}."


def describe(error: DaydreamError | OSError) -> str:
    """Return the message to show for an error.

    A message may quote a user's file, so its control characters are replaced before they reach a terminal.
    """
    message = str(error) if isinstance(error, DaydreamError) else _os_error_message(error)
    return "\n".join(printable(line) for line in message.split("\n"))


@contextmanager
def os_errors_explained() -> Iterator[None]:
    """Turn an OSError into a DaydreamError, for a call of the Python interface that writes a user's path."""
    try:
        yield
    except OSError as error:
        raise DaydreamError(describe(error)) from error


def _os_error_message(error: OSError) -> str:
    where = f"{error.filename}: " if error.filename else ""
    cause = error.strerror or str(error)
    if "No space left" in cause or "quota exceeded" in cause:
        return (
            f"{where}the disk is full. Free some space and run the same command again; finished work is kept."
        )
    return f"{where}{cause}."


def import_optional(module: str, extra: str) -> Any:
    """Import an optional dependency. If it is missing, name the extra of Daydream that installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise DaydreamError(
            f"This needs the package {error.name}. In Daydream's folder, run: pip install '.[{extra}]'"
        ) from None
