"""Reading the config: the shipped file, the folder's own, then overrides; `extends` and `grid`."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from daydream.settings import (
    BUNDLED_ENGINE,
    CalibrationSettings,
    EngineSettings,
    Settings,
    SharedCorpus,
    Tier,
    TrackingSettings,
)
from daydream.settings.families import TOKENIZERS, family_recipe
from daydream.settings.yaml_files import read_yaml, require_small
from daydream.util.errors import DaydreamError, suggest
from daydream.util.paths import SHIPPED

Model = TypeVar("Model", bound=BaseModel)
Tree = dict[str, Any]
OWN_FILE = Path("config/config.yaml")
TIER_NAME = r"\w[\w.-]*"
MOST_MEMBERS = 2000  # of one grid: every command checks each member, and a build plans five jobs for it
_RESERVED = {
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


class _Top(Settings):
    default_tiers: list[str] = []  # noqa: RUF012 (pydantic copies it)
    engine: EngineSettings = EngineSettings()
    tracking: TrackingSettings = TrackingSettings()
    calibration: CalibrationSettings = CalibrationSettings()
    tiers: dict[str, Any] = {}  # noqa: RUF012


@dataclass(frozen=True)
class Config:
    default_tiers: list[str]
    engine: EngineSettings
    tracking: TrackingSettings
    calibration: CalibrationSettings
    tiers: dict[str, Tier]  # a grid's members among them
    grids: dict[str, dict[str, dict[str, str]]]  # grid → member → its label on each axis

    @cached_property
    def grid_of(self) -> dict[str, str]:
        """For each member of a grid."""
        return {member: grid for grid, members in self.grids.items() for member in members}

    def tier(self, name: str) -> Tier:
        if name not in self.tiers:
            written = [tier for tier in self.tiers if tier not in self.grid_of]
            raise DaydreamError(f'The config has no tier "{name}". {suggest(name, written)}')
        return self.tiers[name]

    def corpus_owner(self, name: str) -> str:
        """The tier whose settings make the corpus that `name` trains on."""
        chain = [name]
        while isinstance(source := self.tier(chain[-1]).corpus.source, SharedCorpus):
            if source.tier in chain:
                raise DaydreamError(
                    f"tiers.{name}.corpus.source goes in a circle: {' → '.join([*chain, source.tier])}. "
                    "Give one of them a source."
                )
            chain.append(source.tier)
        return chain[-1]


class _Invalid(Exception):
    def __init__(self, path: tuple[Any, ...], problem: str) -> None:
        self.path, self.problem = tuple(map(str, path)), problem


def load_config(overrides: Mapping[str, Any] | None = None, origin: str = "the command line") -> Config:
    require_small(overrides, origin)
    files = [OWN_FILE] if OWN_FILE.is_file() else []
    if not files or not OWN_FILE.samefile(SHIPPED / OWN_FILE):  # in a checkout they are one
        files.insert(0, SHIPPED / OWN_FILE)
    layers = [(str(path), read_yaml(path)) for path in files] + [(origin, dict(overrides or {}))]
    merged: Tree = {}
    for _, layer in layers:
        merged = merge(merged, _with_recipes(layer))
    try:
        return _resolve(merged)
    except _Invalid as invalid:
        depths = [_depth(layer, invalid.path) for _, layer in layers]
        blamed = layers[max(reversed(range(len(layers))), key=depths.__getitem__)][0]
        raise DaydreamError(f"{blamed}: {invalid.problem}") from None


def configured_engine() -> EngineSettings:
    """Return the engine that the current folder's config names. Commands and the public functions call this.

    The whole config is loaded only if it names one, so that a mistake in a tier stops no other command.
    """
    if OWN_FILE.is_file() and read_yaml(OWN_FILE).get("engine"):
        return load_config().engine
    return BUNDLED_ENGINE


def merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> Tree:
    merged = dict(base)
    for key, value in over.items():
        under = merged.get(str(key))
        if isinstance(value, Mapping):
            merged[str(key)] = merge(under if isinstance(under, Mapping) else {}, value)
        elif (
            value is not None or not isinstance(under, Mapping) or key == "grid"
        ):  # an empty section changes nothing
            merged[str(key)] = value
    return merged


def _with_recipes(layer: Tree) -> Tree:
    """Expand each tier's `family` within one file, so that it overrides the files before it."""
    tiers = layer.get("tiers")
    if not isinstance(tiers, Mapping):
        return layer
    return layer | {"tiers": {name: _with_recipe(entry) for name, entry in tiers.items()}}


def _with_recipe(entry: Any) -> Any:
    """Replace a tier's `family` by that family's recipe, laid under the tier's other settings."""
    if not isinstance(entry, Mapping) or str(entry.get("family")) not in TOKENIZERS:
        return entry
    recipe = family_recipe(entry["family"])
    if entry.get("tokenizer", recipe["tokenizer"]) != recipe["tokenizer"]:
        return entry  # Validation will name the conflict.
    return merge(recipe, {key: value for key, value in entry.items() if key != "family"})


def _depth(tree: Any, path: tuple[str, ...]) -> int:
    inside = bool(path) and isinstance(tree, Mapping) and path[0] in tree
    return 1 + _depth(tree[path[0]], path[1:]) if inside else 0


def _resolve(merged: Tree) -> Config:
    top = _validate(_Top, merged, ())
    entries, grids = _with_members(top.tiers)
    tiers: dict[str, Tier] = {}
    owners = {member: grid for grid, members in grids.items() for member in members}
    # Parents go first, so that a mistake is reported where it was made.
    lineages = {name: _lineage(name, entries) for name in entries}
    for name in sorted(lineages, key=lambda name: len(lineages[name])):
        flat: Tree = {}
        for entry in lineages[name]:
            flat = merge(flat, {key: value for key, value in entry.items() if key not in ("extends", "grid")})
        where = ("tiers", name) if name in top.tiers else ("tiers", owners[name], "grid")
        tiers[name] = _validate(Tier, flat, where)
    config = Config(top.default_tiers, top.engine, top.tracking, top.calibration, tiers, grids)
    _check_references(config)
    return config


def _with_members(written: Tree) -> tuple[Tree, dict[str, dict[str, dict[str, str]]]]:
    """An entry for each member of a grid, too. What is written under a member's name is laid over it."""
    entries = dict(written)
    grids: dict[str, dict[str, dict[str, str]]] = {}
    for name, entry in written.items():
        if not isinstance(entry, dict) or entry.get("grid") in (None, "null"):
            continue
        grids[name] = {}
        for member, labels, change in _expand(name, entry["grid"]):
            own = written.get(member) or {}
            if not isinstance(own, dict):
                continue  # refused with the other entries
            change = merge(_with_recipe(change), own)
            shared = {} if change.keys() & {"corpus", "rules"} else {"corpus": {"source": {"tier": name}}}
            # With a parent of its own, it is a whole tier that takes the member's place.
            replaces = own.get("extends") not in (None, "null", name)
            entries[member] = own if replaces else merge(shared, change) | {"extends": name}
            if any(member in members for members in grids.values()):
                raise _Invalid(("tiers", name, "grid"), f'two grids have a member "{member}". Rename one.')
            grids[name][member] = labels
    return entries, grids


def _lineage(name: str, entries: Tree) -> list[Tree]:
    """The entries that make up a tier, its furthest ancestor first."""
    if not re.fullmatch(TIER_NAME, name) or name in _RESERVED:
        raise _Invalid(
            ("tiers", name),
            f'"{name}" cannot name a tier. '
            'Use letters, digits, ".", "-" and "_", and no name that results/ needs.',
        )
    chain = [name]
    while True:
        entry, here = entries[chain[-1]], ("tiers", chain[-1], "extends")
        if not isinstance(entry, dict):
            raise _Invalid(
                here, f'tiers.{chain[-1]} holds no settings. Give it some, such as "extends: micro".'
            )
        if (parent := entry.get("extends")) in (None, "null"):
            return [entries[link] for link in reversed(chain)]
        if str(parent) not in entries:
            raise _Invalid(
                here,
                f'tiers.{chain[-1]} extends "{parent}", which is no tier. {suggest(str(parent), entries)}',
            )
        if str(parent) in chain:
            raise _Invalid(
                here,
                f"tiers extend each other in a circle: {' → '.join([*chain, str(parent)])}. Remove one link.",
            )
        chain.append(str(parent))


def _expand(name: str, axes: Any) -> Iterator[tuple[str, dict[str, str], Tree]]:
    """An axis is a dotted setting with a list of values, or any word with named sets of settings."""
    where = ("tiers", name, "grid")
    usage = (
        f'tiers.{name}.grid needs axes like "training.seed: [1, 2, 3]", '
        'or "size: {small: {model: …}, large: …}".'
    )
    if not isinstance(axes, dict) or not axes:
        raise _Invalid(where, usage)
    choices: list[list[tuple[str, str, Tree]]] = []
    for axis, values in axes.items():
        if isinstance(values, list) and values:
            labels = [re.sub(r"[^\w.]+", "_", str(value).lower()).strip("_") for value in values]
            prefix = axis.rsplit(".")[-1]
            choices.append(
                [
                    (prefix + label, label, _nest(axis, value))
                    for label, value in zip(labels, values, strict=True)
                ]
            )
        elif (
            isinstance(values, dict)
            and values
            and all(isinstance(value, dict | None) for value in values.values())
        ):
            choices.append([(label, label, value or {}) for label, value in values.items()])
        else:
            raise _Invalid((*where, axis), usage)
        if len({part for part, _, _ in choices[-1]}) < len(values) or not all(
            re.fullmatch(TIER_NAME, part) for part, _, _ in choices[-1]
        ):
            raise _Invalid(
                (*where, axis),
                f"tiers.{name}.grid.{axis} repeats a value, or has a name that no folder can take. "
                "Correct it.",
            )
    if (members := math.prod(map(len, choices))) > MOST_MEMBERS:
        raise _Invalid(
            where,
            f"tiers.{name}.grid has {members:,} members, and the limit is {MOST_MEMBERS:,}. "
            "Shorten an axis, or split the grid.",
        )
    for point in product(*choices):
        change: Tree = {}
        for _, _, part in point:
            change = merge(change, part)
        yield (
            "-".join([name, *(part for part, _, _ in point)]),
            {axis: label for axis, (_, label, _) in zip(axes, point, strict=True)},
            change,
        )


def _nest(dotted: str, value: Any) -> Tree:
    head, _, rest = dotted.partition(".")
    return {head: _nest(rest, value) if rest else value}


def _check_references(config: Config) -> None:
    for name in config.default_tiers:
        if name not in config.tiers:
            raise _Invalid(
                ("default_tiers",),
                f'default_tiers has "{name}", which is no tier. {suggest(name, config.tiers)}',
            )
    for name, tier in config.tiers.items():
        where, source = ("tiers", name, "corpus", "source"), tier.corpus.source
        if not isinstance(source, SharedCorpus):
            continue
        if source.tier not in config.tiers:
            raise _Invalid(
                where,
                f'{".".join(where)} names "{source.tier}", which is no tier. '
                + suggest(source.tier, config.tiers),
            )
        if (theirs := config.tiers[config.corpus_owner(name)].rules) != tier.rules:
            raise _Invalid(
                where,
                f'tiers.{name} plays {tier.rules}, but the corpus of "{source.tier}" is {theirs}. '
                "Give it a source of its own.",
            )


def _validate(model: type[Model], content: Tree, where: tuple[str, ...]) -> Model:
    try:
        return model.model_validate(content)
    except ValidationError as failure:
        error = failure.errors()[0]
    holder: Any = model
    path = list(where)
    for key in error["loc"]:
        fields = getattr(holder, "model_fields", None)
        if fields is None:
            break
        if key not in fields:
            known = [*fields, *(["extends", "grid"] if holder is Tier else [])]
            raise _Invalid(
                (*path, key),
                f'{".".join(path) or "the config"} has no setting "{key}". {suggest(str(key), known)}',
            )
        path.append(str(key))
        holder = fields[key].annotation
    name, message = ".".join(path), error["msg"].replace("Input should", "It should")
    if error["type"] == "value_error":
        raise _Invalid(tuple(path), f"{name}: {message.removeprefix('Value error, ')}.")
    if path[-1] == "source":
        message = "Give selfplay, lichess, alphazero, a file, a list of files, or {tier: NAME}"
    elif error["type"] == "model_type":
        message = f"It should hold settings: {', '.join(holder.model_fields)}"
    raise _Invalid(
        tuple(path), f"{name} is {'null' if error['input'] is None else repr(error['input'])}. {message}."
    )
