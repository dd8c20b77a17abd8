"""What the Snakefile asks of the config: each job's input files and its one param."""

import json
import re
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path
from typing import Any

from daydream._errors import DaydreamError
from daydream._paths import RESULTS, variant_files
from daydream.config import Config
from daydream.game.variants import Definition, define
from daydream.pipeline.sources import code_hash
from daydream.pipeline.stages import STAGES, balance, compare, rating
from daydream.settings import SharedCorpus, Tier

Wildcards = Any


class Plan:
    def __init__(self, config: Config, targets: Iterable[str]) -> None:
        self.config = config
        self._definitions = {
            name: define(name, variant_files()) for name in {tier.rules for tier in config.tiers.values()}
        }
        self.engine = {"engine": config.engine.path}  # among the settings of each stage that starts one
        self.targets = [str(target).removeprefix("./") for target in targets] or ["all"]
        self.requested = self._requested(self.targets)
        balance.check(self)

    def tier(self, wildcards: Wildcards) -> Tier:
        return self.config.tier(wildcards.tier)

    def job(self, stage: str) -> Callable[[Wildcards], str]:
        """A rule's one param: JSON, since Snakemake misses changes in richer values."""
        return lambda wildcards: json.dumps(
            {"stage": stage, "code": code_hash(stage), **STAGES[stage].settings(self, stage, wildcards)},
            sort_keys=True,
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
        if corpus.source in ("selfplay", "alphazero"):
            total = corpus.games or 0
            size = corpus.selfplay.shard_games if corpus.source == "selfplay" else balance.SHARD_GAMES
            return [
                f"{folder}/{corpus.source}-{start}-{min(total, start + size)}.parquet"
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

    def compared(self, stage: str) -> list[str]:
        return compare.inputs(self, stage)

    def _requested(self, targets: list[str]) -> list[str]:
        """The tiers and grids whose gate these targets build. A target that cannot be built is refused."""
        names = []
        for target in targets:
            if match := re.fullmatch(r"results/(?!calibration/|logs/)([^/]+)/([^/]+).*", target):
                self._check(match[1])
                if match[2] in ("gate.json", "release", "scaling.svg"):
                    names.append(match[1])
            elif target == "all" or target in self.config.grids:
                names += self.config.default_tiers if target == "all" else [target]
            rating.check(self, target)
        for name in names:
            self._check(name)
        return list(dict.fromkeys(names))

    def _check(self, name: str) -> None:
        owner = self.config.corpus_owner(name)
        source, definition = self.config.tier(owner).corpus.source, self.definition(owner)
        if source == "lichess" and (definition["base"] != "chess" or definition["options"]):
            raise DaydreamError(
                f"tiers.{owner} plays {definition['name']}, but Lichess's games are chess. "
                "Set its corpus.source to selfplay."
            )
        for file in source if isinstance(source, list) else []:
            if not Path(file).expanduser().is_file() and not (RESULTS / owner / "corpus.parquet").exists():
                raise DaydreamError(
                    f'tiers.{owner}.corpus.source: there is no file "{file}". Paths start from {Path.cwd()}.'
                )

    def definition(self, name: str) -> Definition:
        return self._definitions[self.config.tier(name).rules]
