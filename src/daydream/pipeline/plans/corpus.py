"""Where a tier's games come from."""

from pathlib import Path
from typing import Any

from daydream.game.variants.definitions import Definition
from daydream.pipeline.limits import require_few_jobs
from daydream.pipeline.plans.balance import SHARD_GAMES
from daydream.pipeline.plans.outside import require_own
from daydream.pipeline.request import Request, Wildcards
from daydream.results.provenance import content_hash
from daydream.settings import SharedCorpus
from daydream.util.errors import DaydreamError
from daydream.util.files import read_json

_UNUSED = {
    "selfplay": {"lichess", "filter", "sample"},
    "alphazero": {"lichess", "filter", "sample"},
    "lichess": {"selfplay"},
    "files": {"selfplay", "lichess"},
}


def definition(request: Request, wildcards: Wildcards) -> Definition:
    return request.definition(wildcards.tier)


def settings(request: Request, wildcards: Wildcards) -> dict[str, Any]:
    """The corpus section of the tier that owns the corpus, less what makes no difference to its games."""
    corpus = request.config.tier(request.config.corpus_owner(wildcards.tier)).corpus
    kind = corpus.source if isinstance(corpus.source, str) else "files"
    used = corpus.model_dump(mode="json", exclude=_UNUSED[kind])
    if kind != "files" or corpus.encoding is None:
        del used["encoding"]
    used.get("selfplay", {}).pop("shard_games", None)
    return used


def import_settings(request: Request, wildcards: Wildcards) -> dict[str, Any]:
    """The same, less what only splits the games."""
    used = settings(request, wildcards)
    del used["validation"]
    if not used.get("sample"):
        del used["seed"]
    return used


def is_shared(request: Request, wildcards: Wildcards) -> bool:
    return request.config.corpus_owner(wildcards.tier) != wildcards.tier


def shard(_: Request, wildcards: Wildcards) -> list[int]:
    return [int(wildcards.start), int(wildcards.stop)]


def raw_files(request: Request, wildcards: Wildcards) -> list[str]:
    """A file may be gone once its games are in the corpus, for as long as nothing has to read it again."""
    source = request.config.tier(wildcards.tier).corpus.source
    files = [Path(name).expanduser() for name in source] if isinstance(source, list) else []
    gone = [file for file in files if not file.is_file()]
    if gone and not _already_read(request, wildcards, [file for file in files if file not in gone]):
        raise DaydreamError(
            f'tiers.{wildcards.tier}.corpus.source: there is no file "{gone[0]}". '
            f"Paths start from {Path.cwd()}."
        )
    return list(map(str, files))


def _already_read(request: Request, wildcards: Wildcards, present: list[Path]) -> bool:
    """Snakemake drops a job whose input is gone, so its provenance is never looked at."""
    folder = request.folder(wildcards.tier)
    needed = import_settings if (folder / "parts" / "files.parquet").exists() else settings
    if not corpus_was_made_with(folder, needed(request, wildcards)) or not (folder / "rules.json").exists():
        return False
    made = read_json(folder / "corpus.json")
    same_encoding = made["settings"].get("encoding") == settings(request, wildcards).get("encoding")
    same_rules = read_json(folder / "rules.json")["definition"] == definition(request, wildcards)
    hashes = made["raw_inputs"].values()
    return same_encoding and same_rules and all(content_hash(file) in hashes for file in present)


def corpus_was_made_with(tier_folder: Path, wanted: dict[str, Any]) -> bool:
    """Ask corpus.json, which even a corpus without a record has."""
    try:
        used = read_json(tier_folder / "corpus.json")["settings"]
    except (OSError, DaydreamError):
        return False
    return (tier_folder / "corpus.parquet").exists() and all(used.get(key) == wanted[key] for key in wanted)


def parts(request: Request, wildcards: Wildcards) -> list[str]:
    """The files that a tier's corpus is assembled from."""
    name = wildcards.tier
    require_own(request, name)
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
    total = corpus.games or 0
    size = corpus.selfplay.shard_games if corpus.source == "selfplay" else SHARD_GAMES
    require_few_jobs(-(-total // size), f"tiers.{name}.corpus.games", total)
    return [f"{folder}/{corpus.source}-{at}-{min(total, at + size)}.parquet" for at in range(0, total, size)]
