"""In words, what kind of model a dreamer is, and what it was given and taught. It loads no torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

from daydream.game.rules import Rules
from daydream.util.files import read_json

MODEL_FORMAT = 2
CHECKPOINTS = "checkpoints"  # in a model's folder: a model for each step that was kept
BOARD_MODEL = "board model"
GPT = "GPT"
OUTSIDE_MODEL = "outside model"
OUTSIDE_FILE = (
    "outside.json"  # in a model's folder, in place of weights: which model it is, and how it is asked
)


class Description(TypedDict):
    kind: str
    given: str  # when it plays
    taught: str
    read: str  # in training


def describe(tokenizer: str, layers: Sequence[str], training: dict[str, Any], rules: Rules) -> Description:
    used = {name for name, value in training.items() if value and rules.labelled}
    read = "corpus and generated games" if used & {"rollouts", "sparring"} else "corpus games"
    if tokenizer != "ply":
        kind = "character recurrence" if "recurrence" in layers else GPT
        return Description(kind=kind, given="only moves", taught="only the next token", read=read)
    extras = ["legal moves"] * bool(used & {"legal_sets", "legal_mass"}) + ["boards"] * ("boards" in used)
    taught = " and ".join([", ".join(["the next move", *extras[:-1]]), *extras[-1:]])
    return Description(kind=BOARD_MODEL, given="only moves", taught=taught, read=read)


def describe_folder(folder: Path) -> Description:
    notes = read_json(folder / "model.json", MODEL_FORMAT)
    tokenizer = read_json(folder / "tokenizer.json", MODEL_FORMAT)["kind"]
    return describe(
        tokenizer, notes["model"]["layers"], notes.get("training", {}), Rules.read(folder / "rules.json")
    )


def sentence(description: Description) -> str:
    if description["kind"] == OUTSIDE_MODEL:
        return "This {kind} is given {given}. Daydream did not train it.".format(**description)
    return "This {kind} is given {given}. It was taught {taught}, on {read}.".format(**description)
