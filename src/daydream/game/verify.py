"""From a written definition to rules that can be trusted."""

import logging
from dataclasses import replace
from pathlib import Path

from daydream._errors import DaydreamError
from daydream._paths import variant_files
from daydream._seeds import stream
from daydream.game.checks import check_effect, check_start, check_text
from daydream.game.engine import Engine
from daydream.game.games import EngineGame, GeneratorGame
from daydream.game.rules import Rules
from daydream.game.tables import obstacle
from daydream.game.variants import OWN_OPTIONS, Definition, define
from daydream.settings import EngineSettings

log = logging.getLogger(__name__)


def load_rules(name: str, settings: EngineSettings | None = None) -> Rules:
    """A rule set from `variants.ini`, or one built into the engine."""
    return verify(define(name, variant_files()), settings)


def write_rules(definition: Definition, out: Path, engine: EngineSettings) -> None:
    verify(definition, engine).write(out)


def verify(definition: Definition, settings: EngineSettings | None = None) -> Rules:
    """Have the engine load the rule set, and let the generator serve it if the two agree."""
    check_text(definition)
    with Engine(definition, settings) as engine:
        rules = Rules(definition, engine.start_fen, "generator")
        check_start(rules, engine)
        check_effect(rules)
        shared = {key: value for key, value in definition["options"].items() if key not in OWN_OPTIONS}
        as_the_engine_has_it = replace(
            rules, definition=Definition(name=rules.name, base=definition["base"], options=shared)
        )
        reason = obstacle(rules) or disagreement(as_the_engine_has_it, engine, plies=600)
    if reason is None:
        return rules
    if not rules.engine_knows:
        raise DaydreamError(
            f'Rule set "{rules.name}" has a daydream.* option, which only the move generator plays, '
            f"but {reason}. Remove one or the other."
        )
    log.warning('Rule set "%s" runs on the engine, not the move generator, because %s.', rules.name, reason)
    return replace(rules, served_by="engine")


def disagreement(rules: Rules, engine: Engine, plies: int, seed: int = 0) -> str | None:
    """The first difference between generator and engine in seeded random games, or None."""
    random = stream(seed, "agreement")
    ours, theirs = GeneratorGame(rules), EngineGame(rules, engine)
    for _ in range(plies):
        if (ours.legal, ours.board, ours.in_check) != (theirs.legal, theirs.board, theirs.in_check):
            return f'the two disagree at "{theirs.fen}"'
        if not ours.legal or len(ours.moves) >= 300:
            ours, theirs = GeneratorGame(rules), EngineGame(rules, engine)
            continue
        move = ours.legal[random.integers(len(ours.legal))]
        ours.push(move)
        theirs.push(move)
    return None
