"""Standard chess, which an import can read without starting the engine."""

from daydream.game.rules import Backend, Rules
from daydream.game.variants.definitions import BUILT_IN, Definition, define
from daydream.game.variants.verification import verify
from daydream.settings import EngineSettings
from daydream.util.paths import variant_files

CHESS = Rules(
    Definition(name="chess", base="chess", options={}), BUILT_IN["chess"]["startFen"], Backend.GENERATOR
)


def rules_to_read(name: str, engine: EngineSettings) -> Rules:
    """Checking the generator against the engine takes as long as reading 50,000 games.

    The tests do that for chess and the engine that we ship. Any other pair is checked here.
    """
    definition = define(name, variant_files())
    if definition == CHESS.definition and engine.path is None:
        return CHESS
    return verify(definition, engine)
