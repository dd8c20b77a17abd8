"""Turns releases into the pretrained models that come with the Python package. `make models` runs this."""

import shutil
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from daydream.evaluation.release import CONFIG_FILE, USAGE_TEXT, write_config
from daydream.results.release import ReleaseProvenance
from daydream.settings.loading import load_config
from daydream.settings.yaml_files import read_yaml
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic, write_text
from daydream.util.nested import Tree, flatten

MAX_RELEASE_BYTES = 2_000_000
_CARD_WIDTH = 110
# The settings that decide a model's weights have names that start with one of these.
_WEIGHT_SETTINGS = ("rules", "corpus.", "tokenizer", "model.", "training.")

_REBUILD_SECTION = """\
## Rebuild

In a checkout, `make models` trains the shipped models, and writes their gates and cards anew. `config/` has
this one's settings. `provenance.json` has the versions, and the hashes of the raw input, the corpus and the
weights. The same settings and versions, on the same kind of CPU with as many threads, give the same hashes.
"""

_DIFFERENCES_HEADER = """
This model was not built with the default settings of `{tier}`, so a plain `make models` gives other weights
and other figures.

| Setting | This model | A rebuild |
|---|---|---|
"""


class _ShippedFiles(NamedTuple):
    """The two files in which a shipped model differs from its release."""

    config: Tree  # It holds no path of the machine that built the model.
    card: str


def ship(releases: Mapping[str, Path], into: Path, credit: str | None = None) -> None:
    """Copy each tier's release to a folder of the tier's name in `into`, and rewrite its config and card.

    Nothing is copied unless every release can be shipped. If a model was trained on files, `credit` must say
    where their games came from, for its card.
    """
    shipped = {tier: _prepare(tier, release, credit) for tier, release in releases.items()}
    for tier in releases:
        folder = into / tier
        if folder.exists() and not (folder / ReleaseProvenance.FILE_NAME).is_file():
            raise DaydreamError(f"{folder} exists, and is no shipped model. Move it, or give another --into.")
    for tier, files in shipped.items():
        with atomic(into / tier) as scratch:
            shutil.copytree(releases[tier], scratch, ignore=shutil.ignore_patterns(".*"))
            write_config(scratch, files.config)
            write_text(scratch / "README.md", files.card)


def _prepare(tier: str, release: Path, credit: str | None) -> _ShippedFiles:
    """Check that a release can be shipped, and return the config and the card to ship it with."""
    size = sum(file.stat().st_size for file in release.rglob("*") if file.is_file())
    if size >= MAX_RELEASE_BYTES:
        raise DaydreamError(
            f"{release} has {size:,} bytes, and a shipped model must stay under {MAX_RELEASE_BYTES:,}. "
            f"Make tiers.{tier}.model smaller."
        )
    config = read_yaml(release / CONFIG_FILE)
    del config["engine"]  # It may hold the path of a binary.
    settings = config["tiers"][tier]
    corpus = settings["corpus"]

    release_card = (release / "README.md").read_text(encoding="utf-8")
    sections = [release_card.partition("\n## ")[0]]  # The summary is all that comes before the first section.
    if isinstance(corpus["source"], list):
        if not credit:
            raise DaydreamError(
                f"{tier} was trained on files, and its card must say whose games they hold. "
                'Run this again with --credit "Where they came from, and their licence."'
            )
        corpus["source"] = [Path(name).name for name in corpus["source"]]
        sections.append(f"## Its games\n\n{textwrap.fill(credit, _CARD_WIDTH)}\n")
    sections.append(USAGE_TEXT.format(model=tier))
    sections.append(_REBUILD_SECTION + _differences_from_config(tier, settings))
    return _ShippedFiles(config, "\n".join(sections))


def _differences_from_config(tier: str, release_settings: Tree) -> str:
    """Return a table of the settings that a rebuild of the tier would change, or "" if there are none."""
    config = load_config()
    corpus = config.tier(config.corpus_owner(tier)).corpus
    configured = flatten(config.tier(tier).model_copy(update={"corpus": corpus}).model_dump(mode="json"))
    del configured["training.device"]  # A release names the device that "auto" chose, which is no difference.
    released = flatten(release_settings)
    rows = [
        f"| `{name}` | {released.get(name)} | {configured[name]} |\n"
        for name in sorted(configured)
        if name.startswith(_WEIGHT_SETTINGS) and released.get(name) != configured[name]
    ]
    return _DIFFERENCES_HEADER.format(tier=tier) + "".join(rows) if rows else ""
