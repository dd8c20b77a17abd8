"""UCI's commands and options. It loads no torch, so that a client is greeted before the model is ready."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from daydream.model.description import Description, sentence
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
# UCI has no type for fractions, so these are strings.
FRACTIONS = {
    "Forgetting": "forgetting",
    "Dreaminess": "dreaminess",
    "Temperature": "temperature",
    "SoftCap": "soft_cap",
}
# Cute Chess saves each default and sends it back at every start, so a seed drawn anew cannot be one.
NO_SEED = -1
SPINS = {"ResampleCap": ("resample_cap", 1, 1000), "Seed": ("seed", NO_SEED, 2**31 - 1)}
# Clients set these for every engine, and python-chess refuses one that is not declared. They change nothing.
CUSTOMARY = {
    "Threads": "spin default 1 min 1 max 1024",
    "Hash": "spin default 16 min 1 max 33554432",
    "Move Overhead": "spin default 10 min 0 max 60000",
    "SyzygyPath": "string default <empty>",
    "UCI_ShowWDL": "check default false",
}


class Command(NamedTuple):
    name: str  # empty if the line has none
    words: list[str]


def read_command(line: str) -> Command:
    """Words before the first that is a command are skipped, as the protocol asks."""
    words = line.split()
    at = next((at for at, word in enumerate(words) if word in COMMANDS), None)
    return Command("", words) if at is None else Command(words[at], words[at + 1 :])


def introduction(variant: str, about: Description, can_forget: bool, given: Mapping[str, Any]) -> list[str]:
    """The answer to "uci". `given` holds the sampling options that have a value already."""
    values = HarnessSettings().model_dump() | {"forgetting": None, "seed": NO_SEED} | dict(given)
    options = {
        name: f"string default {str(values[field]).lower()}"
        for name, field in FRACTIONS.items()
        if can_forget or field != "forgetting"
    }
    for name, (field, least, most) in SPINS.items():
        options[name] = f"spin default {values[field]} min {least} max {most}"
    options["UCI_Variant"] = f"combo default {variant} var {variant}"
    options["UCI_EngineAbout"] = f"string default {sentence(about)}"
    return [
        f"id name Daydream {variant}",
        "id author the Daydream project",
        *(f"option name {name} type {rest}" for name, rest in (options | CUSTOMARY).items()),
        "uciok",
    ]


def greet(lines: Iterator[str], answer: list[str], say: Say) -> str | None:
    """Answer "uci" until a line needs the model, and return that line. None if the client leaves first."""
    for line in lines:
        name = read_command(line).name
        if name == "quit":
            break
        if name == "uci":
            say("\n".join(answer))
        elif line.strip():
            return line
    return None
