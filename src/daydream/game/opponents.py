"""The player for self-play and the harness: the engine, or for rules that it lacks the alpha-beta player."""

from collections.abc import Iterator
from contextlib import contextmanager

from daydream.game.engine.uci import Engine
from daydream.game.players import FULL_SKILL, EnginePlayer, deciding_depth
from daydream.game.rules import Backend, Rules
from daydream.game.search.player import AlphaBetaPlayer
from daydream.settings import EngineSettings

Opponent = EnginePlayer | AlphaBetaPlayer

# What the results call the move generator where it is the arbiter.
GENERATOR_NAME = "Daydream move generator"

_NODES_AT_DEPTH_0 = 64
_MAX_DOUBLINGS = 40  # This keeps the budget within a 64-bit integer.


@contextmanager
def open_opponent(
    rules: Rules, settings: EngineSettings, depth: int, skill: int = FULL_SKILL
) -> Iterator[Opponent]:
    """Yield a player for the rule set, which searches about as much as the engine does at `depth`."""
    if rules.backend is Backend.GENERATOR_ONLY:
        # The engine prunes so hard that a further ply only doubles its work. A full-width ply would cost far
        # more, so the depth is turned into a budget of nodes.
        doublings = min(deciding_depth(depth, skill), _MAX_DOUBLINGS)
        yield AlphaBetaPlayer(rules, _NODES_AT_DEPTH_0 << doublings, skill)
    else:
        with Engine(rules.definition, settings) as engine:
            yield EnginePlayer(engine, depth, skill)
