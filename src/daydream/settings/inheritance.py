"""Works out each tier's full settings from what the config says about it.

An *entry* is what is written under a tier's name. It may name a `family`, which stands for a recipe of
settings, and it may name a parent tier that it `extends`. It may also have a `grid`, which makes a further
tier, called a *member*, for each combination of the grid's axes.
"""

import math
import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

from daydream.settings import Tier
from daydream.settings.families import TOKENIZER_BY_FAMILY, family_recipe
from daydream.settings.validation import INHERITANCE_KEYS, ConfigMistake, validate
from daydream.util.errors import suggest
from daydream.util.nested import Tree, nest

MAX_GRID_MEMBERS = 2000  # Every command checks each member, and a build plans five jobs for each.

# For each member of one grid, by name: the label of its value on each axis.
GridMembers = dict[str, dict[str, str]]

TIER_NAME = re.compile(r"\w[\w.-]*")
# A tier's name is also a folder in results/, and may be a target, so these names are taken.
_RESERVED_NAMES = {
    "all",
    "mlflow.db",
    "mlartifacts",
    "logs",
    "calibration",
    "balance.html",
    "report.html",
    "summary.csv",
    "README.md",
}
_NULLS = (None, "null")  # Snakemake passes a null inside --config as a string.


class _AxisValue(NamedTuple):
    """One of the values along a grid's axis."""

    name_part: str  # What it adds to a member's name, such as "seed3".
    label: str  # What tables and plots call it, such as "3".
    settings: Tree


class _GridMember(NamedTuple):
    """One combination of a value from each of a grid's axes."""

    name: str
    labels: dict[str, str]  # The label of its value on each axis.
    settings: Tree


def merge(base: Mapping[str, Any], override: Mapping[str, Any]) -> Tree:
    """Return `base` with `override` laid over it. Sections are merged key by key, and lists are replaced."""
    merged = dict(base)
    for key, value in override.items():
        old_value = merged.get(str(key))
        # YAML reads a section with nothing under it as null, and that changes nothing. A null grid, though,
        # removes the grid.
        if value is None and isinstance(old_value, Mapping) and key != "grid":
            continue
        if isinstance(value, Mapping):
            value = merge(old_value if isinstance(old_value, Mapping) else {}, value)
        merged[str(key)] = value
    return merged


def expand_family(entry: Any) -> Any:
    """Replace an entry's `family` by that family's recipe, laid under the entry's other settings.

    An entry that is malformed, or whose tokenizer contradicts its family, is left for validation to refuse.
    """
    if not isinstance(entry, Mapping) or str(entry.get("family")) not in TOKENIZER_BY_FAMILY:
        return entry
    recipe = family_recipe(entry["family"])
    if entry.get("tokenizer", recipe["tokenizer"]) != recipe["tokenizer"]:
        return entry
    return merge(recipe, {key: value for key, value in entry.items() if key != "family"})


def resolve_tiers(written: Tree) -> tuple[dict[str, Tier], dict[str, GridMembers]]:
    """Return the settings of every tier, including the grids' members, and the members of each grid.

    `written` holds the entries by name, with their families already expanded. A mistake in them raises
    ConfigMistake.
    """
    entries, grids = _add_grid_members(written)
    grid_of = {member: grid for grid, members in grids.items() for member in members}
    lineages = {name: _lineage(name, entries) for name in entries}
    tiers = {}
    # Parents are checked first, so that a mistake is reported in the tier that made it.
    for name in sorted(lineages, key=lambda name: len(lineages[name])):
        settings: Tree = {}
        for entry in lineages[name]:
            own_settings = {key: value for key, value in entry.items() if key not in INHERITANCE_KEYS}
            settings = merge(settings, own_settings)
        keys = ("tiers", name) if name in written else ("tiers", grid_of[name], "grid")
        tiers[name] = validate(Tier, settings, keys)
    return tiers, grids


def _lineage(name: str, entries: Tree) -> list[Tree]:
    """Return the entries that make up a tier, from its furthest ancestor to its own."""
    if not TIER_NAME.fullmatch(name) or name in _RESERVED_NAMES:
        raise ConfigMistake(
            ("tiers", name),
            f'"{name}" cannot name a tier. '
            'Use letters, digits, ".", "-" and "_", and no name that results/ needs.',
        )
    chain = [name]
    while True:
        child = chain[-1]
        entry = entries[child]
        keys = ("tiers", child, "extends")
        if not isinstance(entry, dict):
            raise ConfigMistake(
                keys, f'tiers.{child} holds no settings. Give it some, such as "extends: micro".'
            )
        if entry.get("extends") in _NULLS:
            return [entries[tier] for tier in reversed(chain)]
        parent = str(entry["extends"])
        if parent not in entries:
            raise ConfigMistake(
                keys, f'tiers.{child} extends "{parent}", which is no tier. {suggest(parent, entries)}'
            )
        if parent in chain:
            circle = " → ".join([*chain, parent])
            raise ConfigMistake(keys, f"tiers extend each other in a circle: {circle}. Remove one link.")
        chain.append(parent)


def _add_grid_members(written: Tree) -> tuple[Tree, dict[str, GridMembers]]:
    """Return the written entries together with an entry for each grid member, and each grid's members."""
    entries = dict(written)
    grids: dict[str, GridMembers] = {}
    for grid, entry in written.items():
        if not isinstance(entry, dict) or entry.get("grid") in _NULLS:
            continue
        grids[grid] = {}
        for member in _grid_members(grid, entry["grid"]):
            own_entry = written.get(member.name) or {}
            if not isinstance(own_entry, dict):
                continue  # `_lineage` will refuse it.
            if any(member.name in members for members in grids.values()):
                raise ConfigMistake(
                    ("tiers", grid, "grid"), f'two grids have a member "{member.name}". Rename one.'
                )
            entries[member.name] = _member_entry(grid, member, own_entry)
            grids[grid][member.name] = member.labels
    return entries, grids


def _member_entry(grid: str, member: _GridMember, own_entry: Tree) -> Tree:
    """Return a grid member's entry. `own_entry` is whatever the config says under the member's own name."""
    if own_entry.get("extends") not in (*_NULLS, grid):
        return own_entry  # With another parent, it is a whole tier that takes the member's place.
    settings = merge(expand_family(member.settings), own_entry)
    needs_own_corpus = "corpus" in settings or "rules" in settings
    if not needs_own_corpus:
        settings = {"corpus": {"source": {"tier": grid}}} | settings
    return settings | {"extends": grid}


def _grid_members(grid: str, axes: Any) -> Iterator[_GridMember]:
    """Yield a member for each combination of the axes' values."""
    keys = ("tiers", grid, "grid")
    if not isinstance(axes, dict) or not axes:
        raise ConfigMistake(keys, _grid_usage(grid))
    values_by_axis = [_axis_values(grid, axis, written) for axis, written in axes.items()]
    member_count = math.prod(map(len, values_by_axis))
    if member_count > MAX_GRID_MEMBERS:
        raise ConfigMistake(
            keys,
            f"tiers.{grid}.grid has {member_count:,} members, and the limit is {MAX_GRID_MEMBERS:,}. "
            "Shorten an axis, or split the grid.",
        )
    for combination in product(*values_by_axis):
        name = "-".join([grid, *(value.name_part for value in combination)])
        labels = {axis: value.label for axis, value in zip(axes, combination, strict=True)}
        settings: Tree = {}
        for value in combination:
            settings = merge(settings, value.settings)
        yield _GridMember(name, labels, settings)


def _axis_values(grid: str, axis: str, written: Any) -> list[_AxisValue]:
    """Read one axis: a dotted setting with a list of values, or any word with named sets of settings."""
    keys = ("tiers", grid, "grid", axis)
    values = []
    if isinstance(written, list):
        setting_name = axis.rpartition(".")[2]
        for value in written:
            label = re.sub(r"[^\w.]+", "_", str(value).lower()).strip("_")
            values.append(_AxisValue(setting_name + label, label, nest(axis, value)))
    elif isinstance(written, dict) and all(isinstance(value, dict | None) for value in written.values()):
        values = [_AxisValue(label, label, settings or {}) for label, settings in written.items()]
    if not values:
        raise ConfigMistake(keys, _grid_usage(grid))

    name_parts = {value.name_part for value in values}
    if len(name_parts) < len(values) or not all(map(TIER_NAME.fullmatch, name_parts)):
        raise ConfigMistake(
            keys,
            f"tiers.{grid}.grid.{axis} repeats a value, or has a name that no folder can take. Correct it.",
        )
    return values


def _grid_usage(grid: str) -> str:
    return (
        f'tiers.{grid}.grid needs axes like "training.seed: [1, 2, 3]", '
        'or "size: {small: {model: …}, large: …}".'
    )
