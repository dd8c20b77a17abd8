"""The rules of standard chess, ready made, so that an import of chess need not start the engine."""

from daydream.game.rules import Backend, Rules
from daydream.game.variants.definitions import BUILT_IN, Definition, define
from daydream.game.variants.verification import verify
from daydream.settings import EngineSettings
from daydream.util.paths import variant_files

CHESS = Rules(
    Definition(name="chess", base="chess", options={}), BUILT_IN["chess"]["startFen"], Backend.GENERATOR
)


def rules_to_read(name: str, engine: EngineSettings) -> Rules:
    """Return the rule set of this name, checked against the engine unless the tests have done so.

    The check takes as long as reading 50,000 games. The tests make it for standard chess and the bundled
    engine, so it is skipped for that pair alone.
    """
    definition = define(name, variant_files())
    if definition == CHESS.definition and engine.path is None:
        return CHESS
    return verify(definition, engine)
