"""UCI's commands and options.

It does not load torch, so that a client is greeted before the model is ready.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from daydream.model.description import description_sentence
from daydream.results.base import DreamerDescription
from daydream.settings import HarnessSettings

Say = Callable[[str], None]

COMMANDS = {
    "uci",
    "debug",
    "isready",
    "setoption",
    "register",
    "ucinewgame",
    "position",
    "go",
    "stop",
    "ponderhit",
    "quit",
}
# These map an option to its field of `SamplingOptions`. UCI has no type for fractions, so they are strings.
FRACTION_OPTIONS = {
    "Forgetting": "forgetting",
    "Dreaminess": "dreaminess",
    "Temperature": "temperature",
    "SoftCap": "soft_cap",
}
# Cute Chess saves each default and sends it back index every start. So the default cannot be a newly drawn
# seed.
NO_SEED = -1
# These map an option to its field, its least value and its greatest.
INTEGER_OPTIONS = {"ResampleCap": ("resample_cap", 1, 1000), "Seed": ("seed", NO_SEED, 2**31 - 1)}
# Clients set these for every engine, and python-chess refuses one that is not declared. They change nothing.
IGNORED_OPTIONS = {
    "Threads": "spin default 1 min 1 max 1024",
    "Hash": "spin default 16 min 1 max 33554432",
    "Move Overhead": "spin default 10 min 0 max 60000",
    "SyzygyPath": "string default <empty>",
    "UCI_ShowWDL": "check default false",
}


class UciCommand(NamedTuple):
    """One line from the client."""

    name: str  # empty if the line has none
    words: list[str]


def read_command(line: str) -> UciCommand:
    """Split a line. Words before the first one that is a command are skipped, as the protocol asks."""
    words = line.split()
    index = next((index for index, word in enumerate(words) if word in COMMANDS), None)
    return UciCommand("", words) if index is None else UciCommand(words[index], words[index + 1 :])


def greeting_lines(
    variant: str, about: DreamerDescription, can_forget: bool, given: Mapping[str, Any]
) -> list[str]:
    """Return the answer to "uci". `given` holds the sampling options that already have a value."""
    values = HarnessSettings().model_dump() | {"forgetting": None, "seed": NO_SEED} | dict(given)
    options = {
        name: f"string default {str(values[field]).lower()}"
        for name, field in FRACTION_OPTIONS.items()
        if can_forget or field != "forgetting"
    }
    for name, (field, least, most) in INTEGER_OPTIONS.items():
        options[name] = f"spin default {values[field]} min {least} max {most}"
    options["UCI_Variant"] = f"combo default {variant} var {variant}"
    options["UCI_EngineAbout"] = f"string default {description_sentence(about)}"
    return [
        f"id name Daydream {variant}",
        "id author the Daydream project",
        *(f"option name {name} type {rest}" for name, rest in (options | IGNORED_OPTIONS).items()),
        "uciok",
    ]


def greet(lines: Iterator[str], answer: list[str], say: Say) -> str | None:
    """Answer "uci" until a line needs the model, and return that line.

    Return None if the client leaves first.
    """
    for line in lines:
        name = read_command(line).name
        if name == "quit":
            break
        if name == "uci":
            say("\n".join(answer))
        elif line.strip():
            return line
    return None
