"""Writes a release: a folder that holds a model that passed its gate, and all that it takes to rebuild it.

Beside the model are its gate.json, a model card (README.md), its config, its rule set and provenance.json.
"""

import platform
import shutil
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from daydream.game.rules import Backend, Rules
from daydream.game.variants.definitions import to_ini
from daydream.model.description import BUILT_IN, CHECKPOINTS, NEXT_MOVE_MODEL, describe_folder
from daydream.results.corpus import CorpusDescription
from daydream.results.gate import Gate
from daydream.results.model import ModelFile
from daydream.results.release import ReleaseProvenance
from daydream.settings import EngineSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic, write_text
from daydream.util.nested import Tree

CONFIG_FILE = Path("config", "config.yaml")  # The path of a release's config, inside its folder.
_RECORDED_LIBRARIES = ("torch", "numpy", "numba", "pyarrow", "pyffish", "chess")

# The section of a model card that shows how to load the model.
USAGE_TEXT = """\
## Use

```python
import daydream

dreamer = daydream.load("{model}")
dreamer.sample([], n=20, temperature=0.9, seed=0)
```
"""

_MODEL_CARD = """\
# {tier}

A Daydream {kind} of {parameters:,} parameters for the rule set `{rules}` ({files}×{ranks}). It samples the
next move, legal or not, and is for studying what a small model knows about a board.
It was not trained to win.

{verdict}

- Given, when it plays: {given}.
- Taught: {taught}, on {read}.{built_in}
- Protocol: temperature {temperature}, soft cap {soft_cap}{forgetting}, {resample_cap} attempts
  a turn, against {engine} at skill {opponent_skill}, depth {opponent_depth}.
{origin}

{usage}
## Rebuild

Copy `config/` into an empty folder, and run there:

```sh
daydream run --cores {threads} results/{tier}/gate.json
```

`provenance.json` has the versions, and the hashes of the raw input, the corpus and the weights. The same
versions on the same kind of CPU give the same hashes.
"""


def write_release(
    tier: str,
    gate_file: Path,
    model_folder: Path,
    corpus_file: Path | None,
    out: Path,
    settings: dict[str, Any],
    engine: EngineSettings,
    versions: dict[str, str],
) -> None:
    """Write a tier's release to the folder `out`. Raise DaydreamError if the tier failed its gate.

    `gate_file` and `corpus_file` are the tier's gate.json and corpus.json, and `settings` holds all of the
    tier's settings. A tier with `pretrained` has no corpus file. `versions` holds those of Daydream and
    Snakemake, which this job cannot look up if it runs in a conda environment of its own.
    """
    gate = Gate.read(gate_file)
    corpus = CorpusDescription.read(corpus_file) if corpus_file else None
    model = ModelFile.read(model_folder / ModelFile.FILE_NAME)
    if gate.model_sha256 != model.sha256 or (corpus and corpus.sha256 != model.corpus_sha256):
        raise DaydreamError(
            f"The gate, model and corpus of {tier} are not of one build. Build {gate_file} again."
        )
    if not gate.passed:
        raise DaydreamError(
            f"{gate.verdict()} It gets no release: train it further, or change tiers.{tier}.gate."
        )

    rules = Rules.read(model_folder / "rules.json")
    provenance = ReleaseProvenance(
        versions={
            "python": platform.python_version(),
            **versions,
            **{name: metadata.version(name) for name in _RECORDED_LIBRARIES},
        },
        engine=gate.engine,
        machine=platform.machine(),
        device=model.device or "unknown",
        threads=model.threads or 1,
        raw_inputs=corpus.raw_inputs if corpus else {},
        corpus_sha256=model.corpus_sha256 or "",
        model_sha256=model.sha256,
    )
    protocol = gate.protocol
    description = describe_folder(model_folder)
    card = _MODEL_CARD.format(
        **dict(description),  # It gives kind, given, taught and read.
        built_in=f"\n- {BUILT_IN}" if description.kind == NEXT_MOVE_MODEL else "",
        tier=gate.tier,
        parameters=model.parameters,
        rules=gate.rules,
        files=rules.grid.files,
        ranks=rules.grid.ranks,
        verdict=gate.verdict(),
        temperature=protocol["temperature"],
        soft_cap=protocol["soft_cap"] or "none",
        forgetting=f", forgetting {protocol['forgetting']}" if protocol.get("forgetting") else "",
        resample_cap=protocol["resample_cap"],
        engine=gate.engine,
        opponent_skill=protocol["opponent_skill"],
        opponent_depth=protocol["opponent_depth"],
        origin=_describe_origin(model, corpus, settings, rules),
        threads=provenance.threads,
        usage=USAGE_TEXT.format(model="model"),
    )
    with atomic(out) as scratch:
        shutil.copytree(model_folder, scratch / "model", ignore=shutil.ignore_patterns(".*", CHECKPOINTS))
        shutil.copyfile(gate_file, scratch / Gate.FILE_NAME)
        write_text(scratch / "README.md", card)
        write_config(scratch, _config_to_rebuild(tier, settings, provenance.device, engine))
        write_text(scratch / "config" / "variants.ini", to_ini(rules.definition))
        provenance.write(scratch / ReleaseProvenance.FILE_NAME)


def write_config(release: Path, config: Tree) -> None:
    """Write the config.yaml of the release in this folder."""
    write_text(release / CONFIG_FILE, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))


def _config_to_rebuild(tier: str, settings: Tree, device: str, engine: EngineSettings) -> Tree:
    """Return a config that builds the same model in any folder."""
    corpus = dict(settings["corpus"])
    if isinstance(corpus["source"], list):
        corpus["source"] = [str(Path(name).expanduser().absolute()) for name in corpus["source"]]
    # The config will be merged over the shipped one, whose tier of this name may have a parent or a grid.
    entry = {"extends": None, "grid": None} | settings | {"corpus": corpus}
    if "training" in settings:  # On a rebuild, "auto" might choose another device.
        entry["training"] = settings["training"] | {"device": device}
    return {"default_tiers": [tier], "engine": {"path": engine.path}, "tiers": {tier: entry}}


def _describe_origin(model: ModelFile, corpus: CorpusDescription | None, settings: Tree, rules: Rules) -> str:
    """Return the card's lines on where the weights came from."""
    if corpus is None:
        return f"- Weights: taken as they are from `{settings['pretrained']}`, with no training."
    source = _describe_source(settings["corpus"]["source"], rules)
    lines = [
        f"- Corpus: {corpus.games:,} games from {source}{_describe_rating_filter(settings['corpus'])}.",
        f"- Training: {model.positions:,} positions, on {model.device} with {model.threads} threads.",
    ]
    if model.started_from:
        lines.append(f"- It was fine-tuned from the weights whose SHA-256 is `{model.started_from.sha256}`.")
    if model.user_code:
        lines.append(f"- To rebuild it, you also need the code of {', '.join(model.user_code)}.")
    return "\n".join(lines)


def _describe_source(source: str | list[str], rules: Rules) -> str:
    """Say where the corpus's games came from, given the setting `corpus.source`."""
    if isinstance(source, list):
        return ", ".join(Path(name).name for name in source)
    player = "alpha-beta" if rules.backend is Backend.GENERATOR_ONLY else "Fairy-Stockfish"
    descriptions = {
        "selfplay": f"{player} self-play",
        "alphazero": "AlphaZero self-play",
        "lichess": "the Lichess open database (CC0)",
    }
    return descriptions[source]


def _describe_rating_filter(corpus_settings: Tree) -> str:
    """Return a clause such as ", with both players rated at least 1400", or "" if no such filter applied."""
    if corpus_settings["source"] in ("selfplay", "alphazero"):  # Self-play games are never filtered.
        return ""
    bounds = {
        "at least": corpus_settings["filter"]["min_elo"],
        "at most": corpus_settings["filter"]["max_elo"],
    }
    limits = " and ".join(f"{words} {elo}" for words, elo in bounds.items() if elo is not None)
    return f", with both players rated {limits}" if limits else ""
