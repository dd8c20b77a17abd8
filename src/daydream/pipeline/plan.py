"""What each job needs: its input files, and its own settings and no others, so that reruns are exact."""

import json
import re
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path
from typing import Any

from daydream._errors import DaydreamError
from daydream._files import sha256
from daydream._paths import variant_files
from daydream.config import Config
from daydream.game.variants import Definition, define
from daydream.pipeline.sources import code_hash
from daydream.settings import SharedCorpus, Tier

Wildcards = Any
RESULTS = Path("results")


class Plan:
    def __init__(self, config: Config, targets: Iterable[str]) -> None:
        self.config = config
        self._definitions = {
            name: define(name, variant_files()) for name in {tier.rules for tier in config.tiers.values()}
        }
        self.requested = self._requested([str(target) for target in targets] or ["all"])

    def tier(self, wildcards: Wildcards) -> Tier:
        return self.config.tier(wildcards.tier)

    def job(self, stage: str) -> Callable[[Wildcards], str]:
        """A rule's one param: JSON, since Snakemake misses changes in richer values."""
        return lambda wildcards: json.dumps(
            {"stage": stage, "code": code_hash(stage), **self._settings(stage, wildcards)}, sort_keys=True
        )

    def raw_files(self, wildcards: Wildcards) -> list[str]:
        source = self.tier(wildcards).corpus.source
        return [str(Path(name).expanduser()) for name in source] if isinstance(source, list) else []

    def parts(self, wildcards: Wildcards) -> list[str]:
        """The files that a tier's corpus is assembled from."""
        corpus, folder = self.tier(wildcards).corpus, f"results/{wildcards.tier}/parts"
        if isinstance(corpus.source, SharedCorpus):
            return [f"results/{self.config.corpus_owner(wildcards.tier)}/corpus.parquet"]
        if corpus.source == "lichess":
            return [f"{folder}/lichess-{month}.parquet" for month in dict.fromkeys(corpus.lichess.months)]
        if corpus.source == "selfplay":
            total, size = corpus.games or 0, corpus.selfplay.shard_games
            return [
                f"{folder}/selfplay-{start}-{min(total, start + size)}.parquet"
                for start in range(0, total, size)
            ]
        return [f"{folder}/files.parquet"]

    def cells(self, wildcards: Wildcards) -> list[str]:
        sweep = self.tier(wildcards).sweep
        cells = dict.fromkeys(product(sweep.temperatures, sweep.soft_caps))
        return [
            f"results/{wildcards.tier}/sweep/{float(t)}_{float(cap) if cap else 'none'}.parquet"
            for t, cap in cells
        ]

    def members(self, name: str) -> list[str]:
        return list(self.config.grids.get(name, [name]))

    def files(self, names: Iterable[str], *files: str) -> list[str]:
        return [f"results/{tier}/{file}" for name in names for tier in self.members(name) for file in files]

    def compared(self, *files: str) -> list[str]:
        """The inputs of a page across tiers: those that this command builds. It only reads the others."""
        return self.files(self.requested or ([] if self._built() else self.config.default_tiers), *files)

    def _built(self) -> list[str]:
        return sorted(path.parent.name for path in RESULTS.glob("*/gate.json"))

    def _requested(self, targets: list[str]) -> list[str]:
        """The tiers and grids whose gate these targets build. A target that cannot be built is refused here."""
        names = []
        for target in targets:
            if match := re.fullmatch(r"(?:\./)?results/([^/]+)/([^/]+).*", target):
                self._check(match[1])
                if match[2] in ("gate.json", "release", "scaling.svg"):
                    names.append(match[1])
            elif target == "all" or target in self.config.grids:
                names += self.config.default_tiers if target == "all" else [target]
        for name in names:
            self._check(name)
        return list(dict.fromkeys(names))

    def _check(self, name: str) -> None:
        owner = self.config.corpus_owner(name)
        source, definition = self.config.tier(owner).corpus.source, self._definition(owner)
        if source == "lichess" and (definition["base"] != "chess" or definition["options"]):
            raise DaydreamError(
                f"tiers.{owner} plays {definition['name']}, but Lichess's games are chess. Set its corpus.source to selfplay."
            )
        for file in source if isinstance(source, list) else []:
            if not Path(file).expanduser().is_file() and not (RESULTS / owner / "corpus.parquet").exists():
                raise DaydreamError(
                    f'tiers.{owner}.corpus.source: there is no file "{file}". Paths start from {Path.cwd()}.'
                )

    def _definition(self, name: str) -> Definition:
        return self._definitions[self.config.tier(name).rules]

    def _settings(self, stage: str, wildcards: Wildcards) -> dict[str, Any]:
        if stage in ("report", "summary"):
            own = {tier for name in self.requested for tier in self.members(name)} or set(
                [] if self._built() else self.config.default_tiers
            )
            read = [
                RESULTS / name / file
                for name in self._built()
                if name not in own
                for file in ("gate.json", "heldout.json", "probe.json")
            ]
            tiers = sorted(own | set(self._built()))
            return {
                "tiers": {name: self._place(name) for name in tiers},
                "read": [sha256(path)[:16] for path in read if path.exists()],
            }
        name, tier = wildcards.tier, self.tier(wildcards).model_dump(mode="json")
        corpus, engine = tier["corpus"], {"engine": self.config.engine.path}
        chosen = {key: corpus[key] for key in ("games", "filter", "sample")} | (
            {"seed": corpus["seed"]} if corpus["sample"] else {}
        )
        # The sweep and the page set the sampling and the number of games themselves.
        protocol = {
            key: value
            for key, value in tier["harness"].items()
            if key not in ("temperature", "soft_cap", "dreaminess", "games")
        }
        match stage:
            case "rules":
                return {"definition": self._definition(name), **engine}
            case "download":
                return {
                    "month": wildcards.month,
                    "corpus": chosen | {"source": "lichess", "lichess": corpus["lichess"]},
                }
            case "ingest":
                return {"corpus": chosen | {"source": corpus["source"]}}
            case "selfplay":
                selfplay = {key: value for key, value in corpus["selfplay"].items() if key != "shard_games"}
                return {
                    "games": [int(wildcards.start), int(wildcards.stop)],
                    "selfplay": selfplay,
                    "seed": corpus["seed"],
                    **engine,
                }
            case "corpus":
                return {
                    "corpus": self._used(self.config.corpus_owner(name)),
                    "shared": self.config.corpus_owner(name) != name,
                }
            case "tokenizer":
                return {"tokenizer": tier["tokenizer"]}
            case "train":
                return {"model": tier["model"], "training": tier["training"]}
            case "harness":
                return {"harness": tier["harness"], **engine}
            case "gate":
                return {"tier": name, "gate": tier["gate"]}
            case "probe":
                return {"probe": tier["probe"]}
            case "sweep_cell":
                cell = {
                    "temperature": wildcards.temperature,
                    "soft_cap": None if wildcards.cap == "none" else wildcards.cap,
                }
                return {"harness": protocol | cell | {"games": tier["sweep"]["games"]}, **engine}
            case "page":
                return {"tier": name, "page": tier["page"], "harness": protocol, **engine}
            case "release":
                tier["corpus"] = self.config.tier(self.config.corpus_owner(name)).corpus.model_dump(
                    mode="json"
                )
                return {"tier": name, "settings": tier, **engine}
            case "scaling":
                return {"tiers": {member: self._place(member) for member in self.members(name)}}
        return {}

    def _used(self, name: str) -> dict[str, Any]:
        """A tier's corpus settings, less those that its source ignores."""
        corpus = self.config.tier(name).corpus
        kind = corpus.source if isinstance(corpus.source, str) else "files"
        ignored = {
            "selfplay": {"lichess", "filter", "sample"},
            "lichess": {"selfplay"},
            "files": {"selfplay", "lichess"},
        }[kind]
        used = corpus.model_dump(mode="json", exclude=ignored)
        used.get("selfplay", {}).pop("shard_games", None)
        return used

    def _place(self, name: str) -> dict[str, Any]:
        """The grid that a tier belongs to, and its labels there."""
        for grid, members in self.config.grids.items():
            if name in members:
                return {"grid": grid, "labels": members[name]}
        return {}
