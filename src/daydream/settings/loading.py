"""Loads the config. It is merged from three layers: the shipped file, the current folder's, and overrides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from daydream.settings import (
    BUNDLED_ENGINE,
    CalibrationSettings,
    EngineSettings,
    Settings,
    SharedCorpus,
    Tier,
    TierModel,
    TrackingSettings,
)
from daydream.settings.inheritance import GridMembers, expand_family, merge, resolve_tiers
from daydream.settings.validation import ConfigMistake, validate
from daydream.settings.yaml_files import check_value_limits, read_yaml
from daydream.util.errors import DaydreamError, suggest
from daydream.util.nested import Tree
from daydream.util.paths import SHIPPED

_LOCAL_CONFIG = Path("config/config.yaml")
_SHIPPED_CONFIG = SHIPPED / _LOCAL_CONFIG


class TopLevelSettings(Settings):
    """The keys at the top level of a config file. The tiers are still as they were written."""

    default_tiers: list[str] = Field(default=[])
    engine: EngineSettings = EngineSettings()
    tracking: TrackingSettings = TrackingSettings()
    calibration: CalibrationSettings = CalibrationSettings()
    tiers: Tree = Field(default={})


@dataclass(frozen=True)
class Config:
    """The whole config, merged and checked, with every tier's settings worked out."""

    default_tiers: list[str]
    engine: EngineSettings
    tracking: TrackingSettings
    calibration: CalibrationSettings
    tiers: dict[str, Tier]
    """Every tier by name, including the members of grids."""
    grids: dict[str, GridMembers]
    """For each tier that has a grid: the names of its members, each with its label on every axis."""

    @cached_property
    def grid_of(self) -> dict[str, str]:
        """The name of the grid that each member belongs to. Other tiers are absent."""
        return {member: grid for grid, members in self.grids.items() for member in members}

    def tier(self, name: str) -> Tier:
        """Return a tier's settings. Raise DaydreamError, with a suggestion, if there is no such tier."""
        if name not in self.tiers:
            written = [tier for tier in self.tiers if tier not in self.grid_of]
            raise DaydreamError(f'The config has no tier "{name}". {suggest(name, written)}')
        return self.tiers[name]

    def corpus_owner(self, name: str) -> str:
        """Return the tier whose settings make the corpus that the tier `name` trains on. It may be itself."""
        chain = [name]
        source = self.tier(name).corpus.source
        while isinstance(source, SharedCorpus):
            if source.tier in chain:
                raise DaydreamError(
                    f"tiers.{name}.corpus.source goes in a circle: {' → '.join([*chain, source.tier])}. "
                    "Give one of them a source."
                )
            chain.append(source.tier)
            source = self.tier(source.tier).corpus.source
        return chain[-1]


class _ConfigLayer(NamedTuple):
    """One of the sources that the config is merged from."""

    origin: str  # What a message calls it, such as a file's path.
    content: Tree


def load_config(overrides: Mapping[str, Any] | None = None, origin: str = "the command line") -> Config:
    """Merge the config files and the `overrides`, and check the result.

    A mistake raises DaydreamError, whose message names the file that made it. `origin` is what that message
    calls the overrides.
    """
    check_value_limits(overrides, origin)
    layers = [_ConfigLayer(str(path), read_yaml(path)) for path in _config_files()]
    layers.append(_ConfigLayer(origin, dict(overrides or {})))
    merged: Tree = {}
    for layer in layers:
        # Families are expanded before merging, so that a family's recipe overrides the earlier layers.
        merged = merge(merged, _expand_families(layer.content))
    try:
        top = validate(TopLevelSettings, merged, ())
        tiers, grids = resolve_tiers(top.tiers)
        config = Config(top.default_tiers, top.engine, top.tracking, top.calibration, tiers, grids)
        _check_default_tiers(config)
        _check_shared_corpora(config)
        _check_starts(config)
    except ConfigMistake as mistake:
        raise DaydreamError(f"{_layer_to_blame(layers, mistake).origin}: {mistake.problem}") from None
    return config


def configured_engine() -> EngineSettings:
    """Return the engine settings of the current folder's config, for a command that needs no tier.

    The whole config is loaded only if it has an `engine` section, so that a mistake in a tier does not stop
    such a command.
    """
    if _LOCAL_CONFIG.is_file() and read_yaml(_LOCAL_CONFIG).get("engine"):
        return load_config().engine
    return BUNDLED_ENGINE


def _config_files() -> list[Path]:
    if not _LOCAL_CONFIG.is_file():
        return [_SHIPPED_CONFIG]
    if _LOCAL_CONFIG.samefile(_SHIPPED_CONFIG):  # The current folder is the root of a checkout.
        return [_LOCAL_CONFIG]
    return [_SHIPPED_CONFIG, _LOCAL_CONFIG]


def _expand_families(content: Tree) -> Tree:
    tiers = content.get("tiers")
    if not isinstance(tiers, Mapping):
        return content
    return content | {"tiers": {name: expand_family(entry) for name, entry in tiers.items()}}


def _layer_to_blame(layers: Sequence[_ConfigLayer], mistake: ConfigMistake) -> _ConfigLayer:
    """Return the layer that has most of the keys leading to the mistake. In a tie, the later layer wins."""

    def keys_present(layer: _ConfigLayer) -> int:
        value: Any = layer.content
        for count, key in enumerate(mistake.keys):
            if not isinstance(value, Mapping) or key not in value:
                return count
            value = value[key]
        return len(mistake.keys)

    return max(reversed(layers), key=keys_present)


def _check_default_tiers(config: Config) -> None:
    for name in config.default_tiers:
        if name not in config.tiers:
            raise ConfigMistake(
                ("default_tiers",),
                f'default_tiers has "{name}", which is no tier. {suggest(name, config.tiers)}',
            )


def _check_shared_corpora(config: Config) -> None:
    """Check that each shared corpus comes from a tier that exists and that plays the same rules."""
    for name, tier in config.tiers.items():
        source = tier.corpus.source
        if not isinstance(source, SharedCorpus):
            continue
        keys = ("tiers", name, "corpus", "source")
        if source.tier not in config.tiers:
            raise ConfigMistake(
                keys,
                f'tiers.{name}.corpus.source names "{source.tier}", which is no tier. '
                f"{suggest(source.tier, config.tiers)}",
            )
        owner = config.tiers[config.corpus_owner(name)]
        corpus_rules = owner.rules
        # A finished model's rules are known only once a build reads it.
        if corpus_rules != tier.rules and not (tier.pretrained or owner.pretrained):
            raise ConfigMistake(
                keys,
                f'tiers.{name} plays {tier.rules}, but the corpus of "{source.tier}" is {corpus_rules}. '
                "Give it a source of its own.",
            )


def _check_starts(config: Config) -> None:
    """Check that each `start_from: {tier: NAME}` leads, through other tiers, to one that trains afresh."""
    for name, tier in config.tiers.items():
        keys = ("tiers", name, "training", "start_from")
        chain = [name]
        start = tier.training.start_from
        while isinstance(start, TierModel):
            if start.tier not in config.tiers:
                raise ConfigMistake(
                    keys,
                    f'tiers.{chain[-1]}.training.start_from names "{start.tier}", which is no tier. '
                    f"{suggest(start.tier, config.tiers)}",
                )
            if start.tier in chain:
                circle = " → ".join([*chain, start.tier])
                raise ConfigMistake(
                    keys, f"tiers start from each other in a circle: {circle}. Remove one link."
                )
            chain.append(start.tier)
            start = config.tiers[start.tier].training.start_from
