"""The inputs of the rules in model.smk."""

from daydream.game.movegen.support import why_unsupported
from daydream.game.notation import read_placement
from daydream.game.rules import Backend, Rules
from daydream.game.variants.definitions import BUILT_IN, Definition
from daydream.pipeline.limits import shard_ranges
from daydream.pipeline.request import BuildRequest, Wildcards

_CASTLING_FILES = {"castlingKingsideFile", "castlingQueensideFile"}


def label_shards(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    """Return the shards of games that the engine must label for the tier's training, if there are any."""
    name = wildcards.tier
    tier = request.config.tier(name)
    # A character model reads its corpus as text, and an outside model is not trained.
    if tier.tokenizer == "character" or tier.outside.model:
        return []
    if not _may_need_the_engine(request.definition(name)):
        return []
    ranges = shard_ranges(tier.labels.games, tier.labels.shard_games, f"tiers.{name}.labels.games")
    return [request.file(name, f"parts/labels-{games}.parquet") for games in ranges]


def _may_need_the_engine(definition: Definition) -> bool:
    """Tell whether the move generator may be unable to play this rule set.

    Only the `rules` job can be sure. If it finds that the generator is able, the label shards are left empty.
    """
    options = definition["options"]
    rules = Rules(definition, options.get("startFen", BUILT_IN["chess"]["startFen"]), Backend.GENERATOR)
    try:
        if why_unsupported(rules):
            return True
    except ValueError:  # The `rules` job will say what is wrong with startFen.
        return False
    # The generator and the engine can differ on castling from a back rank that is not the usual one.
    king_file = read_placement(rules.start_fen)[1].find(rules.letter("king").upper())
    usual = (
        rules.rooks_in_corners and king_file == rules.grid.files // 2 and not options.keys() & _CASTLING_FILES
    )
    return rules.flag("castling") and not usual
