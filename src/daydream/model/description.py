"""Says in words what kind of model a dreamer is, and what it was given and taught.

Results, pages and model cards all carry this description, because legal rates can be compared only between
models that had the same help. This module does not import torch.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from daydream.game.rules import Rules
from daydream.results.base import DreamerDescription
from daydream.results.model import ModelFile, TokenizerFile
from daydream.util.text import listed

# This subfolder of a model's folder holds a whole model for each training step that was kept.
CHECKPOINTS = "checkpoints"

# An outside model's folder has this file in place of weights. It says which model it is and how to prompt it.
OUTSIDE_FILE = "outside.json"

# The values of `DreamerDescription.kind`.
BOARD_MODEL = "board model"
NEXT_MOVE_MODEL = "next-move model"
GPT = "GPT"
CHARACTER_RECURRENCE = "character recurrence"
CHARACTER_MODEL = "character model"  # one with a layer of the user's own, and no recurrence
OUTSIDE_MODEL = "outside model"

# A next-move model's figures must not be mistaken for a GPT's, so this stands beside them.
BUILT_IN = "A memory slot for each square, and the board's lines, are built into its network."


def describe(
    tokenizer: str, layers: Sequence[str], history: Mapping[str, Any], rules: Rules
) -> DreamerDescription:
    """Describe one of our own models, from the kind of its tokenizer, its layers and its history.

    The history has the keys of model.json. A rule set that cannot be labelled trains on its corpus moves
    alone, whatever the settings ask for.
    """
    training = history.get("training") or {}
    enabled = {name for name, value in training.items() if value} if rules.labelled else set()
    read = "corpus and generated games" if enabled & {"rollouts", "sparring"} else "corpus games"
    if training.get("next_move_only"):
        kind = NEXT_MOVE_MODEL
        taught = "only the next move"
    elif tokenizer == "ply":
        kind = BOARD_MODEL
        taught = _board_targets(enabled)
    else:
        kind = _kind_of_text_model(layers)
        taught = "only the next token"
    taught = _with_further_teaching(taught, history)
    return DreamerDescription(kind=kind, given="only moves", taught=taught, read=read)


def _kind_of_text_model(layers: Sequence[str]) -> str:
    if set(layers) == {"attention"}:
        return GPT
    return CHARACTER_RECURRENCE if "recurrence" in layers else CHARACTER_MODEL


def _with_further_teaching(taught: str, history: Mapping[str, Any]) -> str:
    """Add all else that shaped the weights. A model that had more than its recipe must not claim "only"."""
    further = []
    if extra_loss := (history.get("training") or {}).get("extra_loss"):
        further.append(f"the extra loss {extra_loss}")
    earlier = (history.get("started_from") or {}).get("dreamer")
    if earlier and earlier["taught"] != taught:
        further.append(f"earlier, as a {earlier['kind']}, {earlier['taught'].removeprefix('only ')}")
    if history.get("changed_from"):
        further.append("changes to its weights in Python")
    return f"{taught.removeprefix('only ')} (also {'; '.join(further)})" if further else taught


def _board_targets(enabled: set[str]) -> str:
    """List in words what a board model learns to predict, if these training settings are not zero."""
    targets = ["the next move"]
    if enabled & {"legal_sets", "legal_mass"}:
        targets.append("legal moves")
    if "boards" in enabled:
        targets.append("boards")
    return listed(targets)


def has_readable_memory(description: DreamerDescription, trained_on_boards: bool) -> bool:
    """Return whether a model's memory can be read as a board, and so be edited or made to forget."""
    return description.kind == NEXT_MOVE_MODEL or (description.kind == BOARD_MODEL and trained_on_boards)


def describe_folder(folder: Path) -> DreamerDescription:
    """Describe the model in a folder, without loading its weights."""
    stored = ModelFile.read(folder / ModelFile.FILE_NAME)
    tokenizer = TokenizerFile.read(folder / TokenizerFile.FILE_NAME)
    rules = Rules.read(folder / "rules.json")
    return describe(tokenizer.kind, stored.model.layers, stored.to_dict(), rules)


def description_sentence(description: DreamerDescription) -> str:
    """Return the description as prose, for a page or a model card."""
    if description.kind == OUTSIDE_MODEL:
        return "This {kind} is given {given}. Daydream did not train it.".format(**dict(description))
    sentence = "This {kind} is given {given}. It was taught {taught}, on {read}.".format(**dict(description))
    return f"{sentence} {BUILT_IN}" if description.kind == NEXT_MOVE_MODEL else sentence
