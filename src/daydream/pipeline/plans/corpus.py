"""The inputs and settings of the rules in corpus.smk."""

from pathlib import Path
from typing import Any

from daydream.game.variants.definitions import Definition
from daydream.pipeline.limits import shard_ranges
from daydream.pipeline.plans.balance import SHARD_GAMES
from daydream.pipeline.plans.outside import can_be_probed, refuse_outside_model
from daydream.pipeline.request import BuildRequest, Wildcards
from daydream.results.corpus import CorpusDescription
from daydream.results.provenance import content_hash
from daydream.results.rules import StoredRules
from daydream.settings import SharedCorpus
from daydream.util.errors import DaydreamError

# These are the `corpus` settings that make no difference to each kind of source.
_UNUSED_BY_SOURCE = {
    "selfplay": {"lichess", "filter", "sample"},
    "alphazero": {"lichess", "filter", "sample"},
    "lichess": {"selfplay"},
    "files": {"selfplay", "lichess"},
}


def definition(request: BuildRequest, wildcards: Wildcards) -> Definition:
    return request.definition(wildcards.tier)


def settings(request: BuildRequest, wildcards: Wildcards) -> dict[str, Any]:
    """Return the `corpus` settings of the corpus's own tier, without those that cannot change its games."""
    corpus = request.config.tier(request.config.corpus_owner(wildcards.tier)).corpus
    kind = corpus.source if isinstance(corpus.source, str) else "files"
    used = corpus.model_dump(mode="json", exclude=_UNUSED_BY_SOURCE[kind])
    if kind != "files" or corpus.encoding is None:
        del used["encoding"]
    used.get("selfplay", {}).pop("shard_games", None)
    return used


def import_settings(request: BuildRequest, wildcards: Wildcards) -> dict[str, Any]:
    """Return the `corpus` settings for reading games, without those that only split them afterwards."""
    used = settings(request, wildcards)
    del used["validation"]
    if not used.get("sample"):
        del used["seed"]
    return used


def is_shared(request: BuildRequest, wildcards: Wildcards) -> bool:
    return request.config.corpus_owner(wildcards.tier) != wildcards.tier


def shard(_: BuildRequest, wildcards: Wildcards) -> list[int]:
    """Return the first game of the job's shard, and the game after its last."""
    return [int(wildcards.start), int(wildcards.stop)]


def raw_files(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    """Return the user's files of games.

    One may have been deleted, as long as nothing has to read it again.
    """
    source = request.config.tier(wildcards.tier).corpus.source
    files = [Path(name).expanduser() for name in source] if isinstance(source, list) else []
    gone = [file for file in files if not file.is_file()]
    if gone and not _already_read(request, wildcards, [file for file in files if file not in gone]):
        raise DaydreamError(
            f'tiers.{wildcards.tier}.corpus.source: there is no file "{gone[0]}". '
            f"Paths start from {Path.cwd()}."
        )
    return list(map(str, files))


def _already_read(request: BuildRequest, wildcards: Wildcards, present: list[Path]) -> bool:
    """Tell whether the tier's corpus was read from these files, with today's settings and rules.

    The usual check of a record cannot do this, because Snakemake drops a job whose input is gone.
    """
    folder = request.folder(wildcards.tier)
    needed = import_settings if (folder / "parts" / "files.parquet").exists() else settings
    if not corpus_was_made_with(folder, needed(request, wildcards)) or not (folder / "rules.json").exists():
        return False
    made = CorpusDescription.read(folder / CorpusDescription.FILE_NAME)
    same_encoding = made.settings.get("encoding") == settings(request, wildcards).get("encoding")
    same_rules = StoredRules.read(folder / StoredRules.FILE_NAME).definition.to_dict() == definition(
        request, wildcards
    )
    hashes = made.raw_inputs.values()
    return same_encoding and same_rules and all(content_hash(file) in hashes for file in present)


def corpus_was_made_with(tier_folder: Path, wanted: dict[str, Any]) -> bool:
    """Tell whether a tier has a corpus with these settings.

    Its corpus.json says so, even if it has no record.
    """
    try:
        used = CorpusDescription.read(tier_folder / CorpusDescription.FILE_NAME).settings
    except (OSError, DaydreamError):
        return False
    return (tier_folder / "corpus.parquet").exists() and all(used.get(key) == wanted[key] for key in wanted)


def parts(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    """Return the files that a tier's corpus is assembled from."""
    name = wildcards.tier
    if not can_be_probed(request, name):
        refuse_outside_model(request, name)
    corpus = request.config.tier(name).corpus
    folder = request.file(name, "parts")
    if isinstance(corpus.source, SharedCorpus):
        return [request.file(request.config.corpus_owner(name), "corpus.parquet")]
    if isinstance(corpus.source, list):
        return [f"{folder}/files.parquet"]
    if corpus.source == "lichess":
        rules = request.definition(name)
        if rules["base"] != "chess" or rules["options"]:
            raise DaydreamError(
                f"tiers.{name} plays {rules['name']}, but Lichess's games are chess. "
                "Set its corpus.source to selfplay."
            )
        return [f"{folder}/lichess-{month}.parquet" for month in dict.fromkeys(corpus.lichess.months)]
    size = corpus.selfplay.shard_games if corpus.source == "selfplay" else SHARD_GAMES
    ranges = shard_ranges(corpus.games or 0, size, f"tiers.{name}.corpus.games")
    return [f"{folder}/{corpus.source}-{games}.parquet" for games in ranges]
