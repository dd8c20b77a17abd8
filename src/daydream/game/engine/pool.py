"""Engines that are started on first use and shared, among them those that play with a rule switched off."""

import json
import os
import re
from functools import lru_cache
from typing import TypeVar

from daydream.game.engine.uci import Engine
from daydream.game.engine.xboard import Referee, able_to_referee
from daydream.game.rules import Rules
from daydream.game.variants.definitions import Definition
from daydream.settings import EngineSettings
from daydream.settings.configured import configured_engine

Kind = TypeVar("Kind", bound=Engine)
Changes = tuple[tuple[str, str], ...]

# With these, only checkmate and stalemate leave a side without moves.
ENDLESS: Changes = (
    ("extinctionValue", "none"),
    ("flagRegionWhite", "-"),
    ("flagRegionBlack", "-"),
    ("checkCounting", "false"),
    ("castlingWins", "-"),
    ("connectN", "0"),
    ("connectNxN", "0"),
    ("connectRegion1White", "-"),
    ("connectRegion1Black", "-"),
    ("collinearN", "0"),
    ("adjudicateFullBoard", "false"),
    ("checkmateValue", "loss"),
    ("stalemateValue", "draw"),
    ("stalematePieceCount", "false"),
    ("shatarMateRule", "false"),
    ("materialCounting", "none"),
)
UNCLAIMED: Changes = (("nMoveRule", "0"), ("nFoldRule", "0"), ("countingRule", "none"))


def spare_engine(rules: Rules, changes: Changes = (), settings: EngineSettings | None = None) -> Engine:
    """`changes` are options laid over the rule set's own."""
    return _shared(
        Engine, json.dumps(rules.definition), changes, settings or configured_engine(), os.getpid()
    )


def spare_referee(rules: Rules, changes: Changes = (), settings: EngineSettings | None = None) -> Referee:
    return _shared(
        Referee,
        json.dumps(rules.definition),
        changes,
        able_to_referee(settings or configured_engine()),
        os.getpid(),
    )


def uncounted(fen: str) -> str:
    """Without the checks that remain, which an `ENDLESS` engine would misread."""
    return re.sub(r" \d+\+\d+", "", fen)


def changed(definition: Definition, changes: Changes) -> Definition:
    options = definition["options"] | dict(changes)
    return Definition(name=definition["name"], base=definition["base"], options=options)


@lru_cache(maxsize=16)
def _shared(kind: type[Kind], definition: str, changes: Changes, settings: EngineSettings, _pid: int) -> Kind:
    # The rule set has been checked as it is written. With a rule switched off it need not be consistent.
    return kind(changed(json.loads(definition), changes), settings, checked=False)
