"""Turning a rule set's written definition into `Rules` that have been checked against the engine."""

import json
import logging
import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from daydream.game.engine.pool import NO_VARIANT_ENDINGS, with_overrides
from daydream.game.engine.uci import Engine
from daydream.game.engine.xboard import XBoardClient, require_recent_engine
from daydream.game.movegen.support import variant_ending_options, why_unsupported
from daydream.game.rules import Backend, Rules
from daydream.game.variants.agreement import find_ending_disagreement, find_move_disagreement
from daydream.game.variants.checks import (
    check_definition,
    check_options_take_effect,
    check_pieces,
    check_random_games,
    check_start_position,
)
from daydream.game.variants.definitions import Definition, define, options_for_engine
from daydream.settings import BUNDLED_ENGINE, EngineSettings
from daydream.util.errors import DaydreamError
from daydream.util.paths import variant_files

log = logging.getLogger(__name__)

_AGREEMENT_PLIES = 600  # of random games, in which the move generator must agree with the engine
_FIELDS_OF_A_FEN = 6


def load_rules(name: str, settings: EngineSettings = BUNDLED_ENGINE) -> Rules:
    """Return the checked rule set with this name, from `variants.ini` or from the engine's own variants."""
    definition = define(name, variant_files())
    # A binary at engine.path may be replaced while Daydream runs, so only pyffish's verdicts are cached.
    if settings.path:
        return verify(definition, settings)
    return _verify_cached(json.dumps(definition), settings)


@lru_cache(maxsize=16)
def _verify_cached(definition_json: str, settings: EngineSettings) -> Rules:
    return verify(json.loads(definition_json), settings)


def write_rules(definition: Definition, out: Path, engine: EngineSettings) -> None:
    """Check a rule set against the engine, and write its rules.json to `out`. This is the stage `rules`."""
    verify(definition, engine).write(out)


def verify(definition: Definition, settings: EngineSettings = BUNDLED_ENGINE) -> Rules:
    """Check a rule set, and choose its backend. DaydreamError is raised if the rule set has a mistake.

    The move generator is given as much of the work as it does in the same way as the engine.
    """
    check_definition(definition)
    require_recent_engine(settings)
    with Engine(definition, settings) as engine, XBoardClient(definition, settings) as xboard:
        check_pieces(definition, xboard)
        rules = Rules(definition, _full_start_fen(engine), Backend.generator_for(definition), engine=settings)
        check_start_position(rules, engine)
        check_options_take_effect(rules)

        comparable = _without_daydream_options(rules)
        move_problem = why_unsupported(rules) or _why_moves_differ(comparable, engine)
        if move_problem:
            rules = _on_engine_backend(rules, engine, xboard)
        problem = move_problem or _why_endings_differ(comparable, xboard)

    if problem is None:
        return rules
    if Backend.generator_for(definition) is Backend.GENERATOR_ONLY:
        raise DaydreamError(
            f'Rule set "{rules.name}" has a daydream.* option, which only the move generator plays, '
            f"but {problem}. Remove one or the other."
        )
    if not move_problem:
        return replace(rules, backend=Backend.MIXED)
    log.warning('Rule set "%s" runs on the engine, not the move generator, because %s.', rules.name, problem)
    return rules


def _full_start_fen(engine: Engine) -> str:
    """Return the start position, with the engine's defaults for any fields that were left out."""
    if len(engine.start_fen.split()) >= _FIELDS_OF_A_FEN:
        return engine.start_fen
    fen, _ = engine.describe(engine.start_fen)
    return fen


def _without_daydream_options(rules: Rules) -> Rules:
    """Return the part of the rule set that the engine plays too, on which the two can be compared."""
    options = options_for_engine(rules.definition["options"])
    return replace(rules, definition=rules.definition | {"options": options}, backend=Backend.GENERATOR)


def _why_moves_differ(rules: Rules, engine: Engine) -> str | None:
    """Return a clause that says where the move generator's moves differ from the engine's, or None."""
    if not variant_ending_options(rules):
        return find_move_disagreement(rules, engine, _AGREEMENT_PLIES)
    # The engine lists no moves once a game has ended by a variant's own rule, so those rules are switched
    # off.
    definition = with_overrides(rules.definition, (*NO_VARIANT_ENDINGS, ("countingRule", "none")))
    with Engine(definition, engine.settings, checked=False) as engine_without_endings:
        return find_move_disagreement(rules, engine_without_endings, _AGREEMENT_PLIES)


def _why_endings_differ(rules: Rules, xboard: XBoardClient) -> str | None:
    """Return a clause that says why the move generator cannot decide how games end, or None if it can."""
    if options := variant_ending_options(rules):
        return f'it uses the option "{options[0]}"'
    return find_ending_disagreement(rules, xboard)


def _on_engine_backend(rules: Rules, engine: Engine, xboard: XBoardClient) -> Rules:
    """Return the rule set as the engine plays it, with what the engine shows of its pieces and its walls."""
    # The engine adds castling, such as "O2", to a king's moves. That is no move vector.
    betza_by_piece = {letter: re.sub(r"O\d+", "", betza) for letter, betza in xboard.betza_by_piece.items()}
    rules = replace(rules, backend=Backend.ENGINE, betza_by_piece=betza_by_piece)
    saw_wall = check_random_games(rules, engine)
    # Under this option a capture turns the capturer into a wall, which random games may never show.
    return replace(rules, walls=saw_wall or "petrifyOnCaptureTypes" in rules.options)
