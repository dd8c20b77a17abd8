"""From a written definition to rules that can be trusted."""

import json
import logging
import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from daydream.game.engine.pool import ENDLESS, changed
from daydream.game.engine.uci import Engine
from daydream.game.engine.xboard import XBoardClient, require_recent_engine
from daydream.game.movegen.tables import ending_options, obstacle
from daydream.game.rules import Backend, Rules
from daydream.game.variants.agreement import disagreement, other_ending
from daydream.game.variants.checks import check_army, check_effect, check_play, check_start, check_text
from daydream.game.variants.definitions import Definition, define, for_engine
from daydream.settings import BUNDLED_ENGINE, EngineSettings
from daydream.util.errors import DaydreamError
from daydream.util.paths import variant_files

log = logging.getLogger(__name__)


def load_rules(name: str, settings: EngineSettings = BUNDLED_ENGINE) -> Rules:
    """A rule set from `variants.ini`, or one built into the engine."""
    definition = define(name, variant_files())
    # A binary at engine.path may be replaced while we run, and pyffish cannot.
    return verify(definition, settings) if settings.path else _verify_once(json.dumps(definition), settings)


@lru_cache(maxsize=16)
def _verify_once(definition: str, settings: EngineSettings) -> Rules:
    return verify(json.loads(definition), settings)


def write_rules(definition: Definition, out: Path, engine: EngineSettings) -> None:
    verify(definition, engine).write(out)


def verify(definition: Definition, settings: EngineSettings = BUNDLED_ENGINE) -> Rules:
    """Have the engine load the rule set, and let the generator serve as much of it as the two agree on."""
    check_text(definition)
    require_recent_engine(settings)
    with (
        Engine(definition, settings) as engine,
        XBoardClient(definition, settings) as referee,
    ):
        check_army(definition, referee)
        rules = Rules(definition, _whole(engine), Backend.generator_for(definition), engine=settings)
        check_start(rules, engine)
        check_effect(rules)
        shared_options = for_engine(definition["options"])
        shared = replace(
            rules, definition=definition | {"options": shared_options}, backend=Backend.GENERATOR
        )
        if reason := obstacle(rules) or _other_moves(shared, engine):
            # The engine adds castling to a king's moves, and it is no stride.
            army = {letter: re.sub(r"O\d+", "", betza) for letter, betza in referee.betza_by_piece.items()}
            rules = replace(rules, backend=Backend.ENGINE, betza_by_piece=army)
            rules = replace(rules, walls=check_play(rules, engine))
        elif endings := ending_options(rules):
            reason = f'it uses the option "{endings[0]}"'
        else:
            reason = other_ending(shared, referee)
    if reason is None:
        return rules
    if Backend.generator_for(definition) is Backend.GENERATOR_ONLY:
        raise DaydreamError(
            f'Rule set "{rules.name}" has a daydream.* option, which only the move generator plays, '
            f"but {reason}. Remove one or the other."
        )
    if rules.backend is not Backend.ENGINE:
        return replace(rules, backend=Backend.MIXED)
    log.warning('Rule set "%s" runs on the engine, not the move generator, because %s.', rules.name, reason)
    return rules


def _whole(engine: Engine) -> str:
    """The start position, with the engine's defaults for any fields that were left out."""
    return engine.start_fen if len(engine.start_fen.split()) >= 6 else engine.describe(engine.start_fen)[0]


def _other_moves(rules: Rules, engine: Engine) -> str | None:
    if not ending_options(rules):
        return disagreement(rules, engine, plies=600)
    # Once a game has ended by a rule of its own, the engine lists no moves.
    endless = changed(rules.definition, (*ENDLESS, ("countingRule", "none")))
    with Engine(endless, engine.settings, checked=False) as other:
        return disagreement(rules, other, plies=600)
