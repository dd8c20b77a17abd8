"""The three families of model, and the recipe that each brings to a tier."""

from typing import Any, Literal

from daydream.settings.base import DEFAULT

Family = Literal["board", "gpt", "character"]

TOKENIZERS = {"board": "ply", "gpt": "square", "character": "character"}

_NEXT_TOKEN_ONLY = {"legal_sets": 0, "legal_mass": 0, "boards": 0}

# How each recipe differs from the settings' own defaults, which are a board model's.
_CHANGES: dict[str, dict[str, dict[str, Any]]] = {
    "board": {},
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


def family_recipe(family: str) -> dict[str, Any]:
    """Return the settings that `family: NAME` stands for in a tier.

    Every recipe sets the same keys, so a tier that changes family inherits none of its parent's recipe. A key
    that this family leaves at its default has the value `DEFAULT`.
    """
    recipe: dict[str, Any] = {"tokenizer": TOKENIZERS[family]}
    for section in ("model", "training"):
        keys = [key for changes in _CHANGES.values() for key in changes.get(section, {})]
        recipe[section] = dict.fromkeys(keys, DEFAULT) | _CHANGES[family].get(section, {})
    return recipe
