"""The four families of model, and their recipes.

A *recipe* is the set of model and training settings that `family: NAME` stands for in a tier.
"""

from typing import Literal

from daydream.settings.base import USE_DEFAULT
from daydream.util.nested import Tree

Family = Literal["board", "nextmove", "gpt", "character"]

TOKENIZER_BY_FAMILY = {"board": "ply", "nextmove": "ply", "gpt": "square", "character": "character"}

_NEXT_TOKEN_ONLY = {"legal_sets": 0, "legal_mass": 0, "boards": 0}

# The settings' own defaults are a board model's. This says how each recipe differs from them, by section.
_CHANGES_FROM_DEFAULTS: dict[str, dict[str, Tree]] = {
    "board": {},
    "nextmove": {
        "training": {
            **_NEXT_TOKEN_ONLY,
            "next_move_only": True,
            "batch": 960,
            "focus": 0.5,
            "learning_rate": 0.012,
            "rollouts": 0,
            "sparring": 0.78,
            "chases": 0.5,
        },
    },
    "gpt": {
        "model": {"layers": ["attention"] * 4, "width": 96, "heads": 6},
        "training": {
            **_NEXT_TOKEN_ONLY,
            "batch": 2048,
            "learning_rate": 0.015,
            "rollouts": 0,
            "sparring": 0.8,
        },
    },
    # This is the recipe of the reference system, Romello Goodman's Daydream.
    "character": {
        "model": {"layers": ["attention"] * 4, "width": 128, "heads": 4, "mlp_ratio": 4},
        "training": {
            **_NEXT_TOKEN_ONLY,
            "batch": 8192,
            "micro_batches": 8,
            "optimizer": "adamw",
            "learning_rate": 3e-4,
            "schedule": "cosine",
            "warmup": 100,
            "weight_decay": 0.1,
            "dropout": 0.1,
            "rollouts": 0,
            "sparring": 0,
        },
    },
}


def family_of(tokenizer: str, next_move_only: bool) -> str:
    """Return the family that has this tokenizer. Two share "ply", and `next_move_only` tells them apart."""
    if tokenizer == "ply" and next_move_only:
        return "nextmove"
    return next((family for family, kind in TOKENIZER_BY_FAMILY.items() if kind == tokenizer), "board")


def family_recipe(family: str) -> Tree:
    """Return the settings that `family: NAME` stands for in a tier.

    Every recipe sets the same keys, so a tier that changes family inherits none of its parent's recipe. A key
    that this family leaves at its default has the value `USE_DEFAULT`.
    """
    recipe: Tree = {"tokenizer": TOKENIZER_BY_FAMILY[family]}
    for section in ("model", "training"):
        keys = [key for changes in _CHANGES_FROM_DEFAULTS.values() for key in changes.get(section, {})]
        recipe[section] = dict.fromkeys(keys, USE_DEFAULT) | _CHANGES_FROM_DEFAULTS[family].get(section, {})
    return recipe
