"""What a command asks for: its config and its targets."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from daydream._paths import variant_files
from daydream.config import Config
from daydream.game.variants import Definition, define

Wildcards = Any


class Request:
    def __init__(self, config: Config, targets: Callable[[], Iterable[str]] = list) -> None:
        """`targets` is asked late, since Snakemake knows them only once it has parsed the rules."""
        self.config = config
        self.reporting = False  # Snakemake is making its own report, and builds nothing
        self._targets = targets
        self._define = cache(lambda rules: define(rules, variant_files()))

    @property
    def targets(self) -> list[str]:
        return sorted(os.path.relpath(target) for target in self._targets()) or ["all"]

    def tiers_asked_for(self, *files: str) -> list[str]:
        """The tiers of which a target names one of these files."""
        found = (re.fullmatch(r"results/([^/]+)/([^/]+)", target) for target in self.targets)
        return [match[1] for match in found if match and match[2] in files]

    def definition(self, tier: str) -> Definition:
        return self._define(self.config.tier(tier).rules)
