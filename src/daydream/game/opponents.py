"""Who plays self-play and the harness: the engine, or the alpha-beta player for rules that it lacks."""

from collections.abc import Iterator
from contextlib import contextmanager

from daydream.game.engine.uci import Engine
from daydream.game.players import FULL_SKILL, EnginePlayer
from daydream.game.rules import Backend, Rules
from daydream.game.search.player import AlphaBetaPlayer
from daydream.settings import EngineSettings

Opponent = EnginePlayer | AlphaBetaPlayer
GENERATOR = "Daydream move generator"


@contextmanager
def open_opponent(
    rules: Rules, settings: EngineSettings, depth: int, skill: int = FULL_SKILL
) -> Iterator[Opponent]:
    if rules.backend is not Backend.GENERATOR_ONLY:
        with Engine(rules.definition, settings) as engine:
            yield EnginePlayer(engine, depth, skill)
    else:
        # The engine prunes so hard that a ply only doubles its work. A full-width ply would cost far more.
        plies = depth if skill >= FULL_SKILL else min(depth, skill + 1)
        yield AlphaBetaPlayer(rules, 64 << min(plies, 40), skill)
