"""Converts between nested dicts, such as a config, and dotted keys, such as "training.seed"."""

from typing import Any

Tree = dict[str, Any]  # A dict whose values may be dicts in turn, as YAML and JSON give them.


def flatten(tree: Tree, prefix: str = "") -> Tree:
    """Return a dict with a dotted key for each value in the tree. A list becomes its items, joined by spaces.

    For example, `{"model": {"layers": ["a", "b"]}}` gives `{"model.layers": "a b"}`.
    """
    flat: Tree = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            flat[prefix + key] = " ".join(map(str, value))
        else:
            flat[prefix + key] = value
    return flat


def nest(dotted_key: str, value: Any) -> Tree:
    """Return a tree that holds one value: the key "training.seed" gives `{"training": {"seed": …}}`."""
    first, _, rest = dotted_key.partition(".")
    return {first: nest(rest, value) if rest else value}
