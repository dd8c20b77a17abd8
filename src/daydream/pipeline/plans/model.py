"""What training waits for."""

from daydream.game.movegen.tables import obstacle
from daydream.game.notation import read_placement
from daydream.game.rules import Backend, Rules
from daydream.game.variants.definitions import BUILT_IN, Definition
from daydream.pipeline.limits import require_few_jobs
from daydream.pipeline.request import Request, Wildcards

_CASTLING_FILES = {"castlingKingsideFile", "castlingQueensideFile"}


def shards(request: Request, wildcards: Wildcards) -> list[str]:
    """The engine's labels. A character model reads its corpus as text, and has no use for them."""
    name = wildcards.tier
    tier = request.config.tier(name)
    if (
        tier.tokenizer == "character"
        or tier.outside.model
        or not _may_need_the_engine(request.definition(name))
    ):
        return []
    total, size = tier.labels.games, tier.labels.shard_games
    require_few_jobs(-(-total // size), f"tiers.{name}.labels.games", total)
    return [
        request.file(name, f"parts/labels-{at}-{min(total, at + size)}.parquet")
        for at in range(0, total, size)
    ]


def _may_need_the_engine(definition: Definition) -> bool:
    """Only the `rules` job can be sure. Where it finds no need, the shards are empty."""
    options = definition["options"]
    rules = Rules(definition, options.get("startFen", BUILT_IN["chess"]["startFen"]), Backend.GENERATOR)
    try:
        if obstacle(rules):
            return True
    except ValueError:  # the `rules` job will say what is wrong with startFen
        return False
    # The two can differ on castling from a back rank that is not the usual one.
    king = read_placement(rules.start_fen)[1].find(rules.letter("king").upper())
    usual = rules.rooks_in_corners and king == rules.grid.files // 2 and not options.keys() & _CASTLING_FILES
    return rules.flag("castling") and not usual
