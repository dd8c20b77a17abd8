"""From releases to the models that come with the package."""

import shutil
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from daydream.evaluation.release import USE
from daydream.settings.loading import load_config, read_yaml
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic, write_text
from daydream.util.nested import flatten

MOST_BYTES = 2_000_000
CONFIG = Path("config", "config.yaml")

REBUILD = """\
## Rebuild

In a checkout, `make models` trains the shipped models, and writes their gates and cards anew. `config/` has
this one's settings. `provenance.json` has the versions, and the hashes of the raw input, the corpus and the
weights. The same settings and versions, on the same kind of CPU with as many threads, give the same hashes.
"""

DIFFERENCES = """
This model was not built with the default settings of `{tier}`, so a plain `make models` gives other weights
and other figures.

| Setting | This model | A rebuild |
|---|---|---|
"""


def ship(releases: Mapping[str, Path], into: Path, credit: str | None = None) -> None:
    """Copy each tier's release, with a card for its new place. Nothing is copied unless all are fit."""
    packed = {tier: _packed(tier, release, credit) for tier, release in releases.items()}
    for folder in (into / tier for tier in releases):
        if folder.exists() and not (folder / "provenance.json").is_file():
            raise DaydreamError(f"{folder} exists, and is no shipped model. Move it, or give another --into.")
    for tier, (config, card) in packed.items():
        with atomic(into / tier) as scratch:
            shutil.copytree(releases[tier], scratch, ignore=shutil.ignore_patterns(".*"))
            write_text(scratch / CONFIG, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
            write_text(scratch / "README.md", card)


def _packed(tier: str, release: Path, credit: str | None) -> tuple[dict[str, Any], str]:
    """A release's config, with no path of the machine that built it, and its card."""
    size = sum(file.stat().st_size for file in release.rglob("*") if file.is_file())
    if size >= MOST_BYTES:
        raise DaydreamError(
            f"{release} has {size:,} bytes, and a shipped model must stay under {MOST_BYTES:,}. "
            f"Make tiers.{tier}.model smaller."
        )
    config = read_yaml(release / CONFIG)
    del config["engine"]
    corpus = config["tiers"][tier]["corpus"]
    summary = (release / "README.md").read_text(encoding="utf-8").partition("\n## ")[0]
    sections = [summary]
    if isinstance(corpus["source"], list):
        if not credit:
            raise DaydreamError(
                f"{tier} was trained on files, and its card must say whose games they hold. "
                'Run this again with --credit "Where they came from, and their licence."'
            )
        corpus["source"] = [Path(name).name for name in corpus["source"]]
        sections.append(f"## Its games\n\n{textwrap.fill(credit, 110)}\n")
    sections.append(USE.format(model=tier))
    sections.append(REBUILD + _differences(tier, config["tiers"][tier]))
    return config, "\n".join(sections)


def _differences(tier: str, settings: dict[str, Any]) -> str:
    own = flatten(settings)
    config = load_config()
    corpus = config.tier(config.corpus_owner(tier)).corpus
    default = flatten(config.tier(tier).model_copy(update={"corpus": corpus}).model_dump(mode="json"))
    # A release names the device that "auto" chose.
    names = sorted(default.keys() - {"training.device"})
    rows = [
        f"| `{name}` | {own.get(name)} | {default[name]} |\n"
        for name in names
        if name.startswith(("rules", "corpus.", "tokenizer", "model.", "training."))
        and own.get(name) != default[name]
    ]
    return DIFFERENCES.format(tier=tier) + "".join(rows) if rows else ""
