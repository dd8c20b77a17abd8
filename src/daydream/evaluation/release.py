"""A release: a model that passed its gate, and all that it takes to make it again."""

import platform
import shutil
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from daydream.game.rules import Backend, Rules
from daydream.game.variants.definitions import to_ini
from daydream.model.description import CHECKPOINTS, MODEL_FORMAT, describe_folder
from daydream.results.gate import Gate
from daydream.settings import EngineSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic, read_json, write_json, write_text

PACKAGES = ("torch", "numpy", "numba", "pyarrow", "pyffish", "chess")

USE = """\
## Use

```python
import daydream

dreamer = daydream.load("{model}")
dreamer.sample([], n=20, temperature=0.9, seed=0)
```
"""

CARD = """\
# {tier}

A Daydream {kind} of {parameters:,} parameters for the rule set `{rules}` ({files}×{ranks}). It samples the
next move, legal or not, and is for studying what a small model knows about a board.
It was not trained to win.

{verdict}

- Given, when it plays: {given}.
- Taught: {taught}, on {read}.
- Protocol: temperature {protocol[temperature]}, soft cap {cap}{forgets}, {protocol[resample_cap]} attempts
  a turn, against {engine} at skill {protocol[opponent_skill]}, depth {protocol[opponent_depth]}.
- Corpus: {games:,} games from {source}{ratings}.
- Training: {positions:,} positions, on {device} with {threads} threads.

{use}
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
    corpus_file: Path,
    out: Path,
    settings: dict[str, Any],
    engine: EngineSettings,
    versions: dict[str, str],
) -> None:
    """`settings` are the whole tier's. `versions` are of what a job's conda environment lacks."""
    gate = read_json(gate_file)
    verdict = Gate.read(gate_file).verdict()
    corpus = read_json(corpus_file)
    model = read_json(model_folder / "model.json", MODEL_FORMAT)
    if gate["model_sha256"] != model["sha256"] or corpus["sha256"] != model["corpus_sha256"]:
        raise DaydreamError(
            f"The gate, model and corpus of {tier} are not of one build. Build {gate_file} again."
        )
    if not gate["passed"]:
        raise DaydreamError(f"{verdict} It gets no release: train it further, or change tiers.{tier}.gate.")
    rules, source = Rules.read(model_folder / "rules.json"), settings["corpus"]["source"]
    player = "alpha-beta" if rules.backend is Backend.GENERATOR_ONLY else "Fairy-Stockfish"
    if isinstance(source, list):
        settings["corpus"]["source"] = [str(Path(name).expanduser().absolute()) for name in source]
        origin = ", ".join(Path(name).name for name in source)
    else:
        origin = {
            "selfplay": f"{player} self-play",
            "alphazero": "AlphaZero self-play",
            "lichess": "the Lichess open database (CC0)",
        }[source]
    settings["training"]["device"] = model["device"]  # "auto" might choose another on a rebuild
    config = {
        "default_tiers": [tier],
        "engine": {"path": engine.path},
        "tiers": {tier: {"extends": None, "grid": None, **settings}},
    }
    provenance = {
        "versions": {
            "python": platform.python_version(),
            **versions,
            **{name: metadata.version(name) for name in PACKAGES},
        },
        "engine": gate["engine"],
        "machine": platform.machine(),
        "device": model["device"],
        "threads": model["threads"],
        "raw_inputs": corpus["raw_inputs"],
        "corpus_sha256": corpus["sha256"],
        "model_sha256": model["sha256"],
    }
    forgetting = gate["protocol"].get("forgetting")
    card = CARD.format(
        **(gate | model),
        verdict=verdict,
        files=rules.grid.files,
        ranks=rules.grid.ranks,
        cap=gate["protocol"]["soft_cap"] or "none",
        forgets=f", forgetting {forgetting}" if forgetting else "",
        games=corpus["games"],
        source=origin,
        ratings=_ratings(settings["corpus"]),
        use=USE.format(model="model"),
        **describe_folder(model_folder),
    )
    with atomic(out) as scratch:
        shutil.copytree(model_folder, scratch / "model", ignore=shutil.ignore_patterns(".*", CHECKPOINTS))
        shutil.copyfile(gate_file, scratch / "gate.json")
        write_text(scratch / "README.md", card)
        write_text(
            scratch / "config" / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
        )
        write_text(scratch / "config" / "variants.ini", to_ini(rules.definition))
        write_json(scratch / "provenance.json", provenance)


def _ratings(corpus: dict[str, Any]) -> str:
    """The filter on ratings, which only recorded games pass through."""
    bounds = {"at least": corpus["filter"]["min_elo"], "at most": corpus["filter"]["max_elo"]}
    limits = " and ".join(f"{words} {elo}" for words, elo in bounds.items() if elo is not None)
    recorded = corpus["source"] not in ("selfplay", "alphazero")
    return f", with both players rated {limits}" if limits and recorded else ""
