"""The balance lab's runs, their shards, and the tiers of its page."""

from contextlib import suppress
from typing import Any

from daydream.game.variants.definitions import OWN_OPTIONS
from daydream.pipeline.limits import require_few_jobs
from daydream.pipeline.plans.compare import reasons_by_tier
from daydream.pipeline.request import Request, Wildcards
from daydream.settings import BalanceSettings
from daydream.util.errors import DaydreamError, suggest

# Not a setting: AlphaZero searches a shard in one batch, and the last bits of a sum can depend on the batch.
SHARD_GAMES = 1000


def _engine_knows(request: Request, name: str) -> bool:
    return not OWN_OPTIONS.keys() & request.definition(name)["options"].keys()


def _main_run(request: Request, name: str) -> BalanceSettings:
    settings = request.config.tier(name).balance
    if settings.player != "auto":
        return settings
    return settings.model_copy(update={"player": "engine" if _engine_knows(request, name) else "alphabeta"})


def _runs(request: Request, name: str) -> dict[str, BalanceSettings]:
    """Each player of a tier, as the settings that it plays with."""
    main = _main_run(request, name)
    require_few_jobs(-(-main.games // SHARD_GAMES), f"tiers.{name}.balance.games", main.games)
    runs = {"main": main}
    if main.player != "engine" and main.engine_games and _engine_knows(request, name):
        games = main.engine_games
        require_few_jobs(-(-games // SHARD_GAMES), f"tiers.{name}.balance.engine_games", games)
        runs["engine"] = main.model_copy(update={"player": "engine", "games": games})
    if main.player == "engine" and (follower := _alphabeta_follower(request, name)):
        update = follower.model_dump(include={"player", "games", "nodes", "ladder", "precision"})
        runs["alphabeta"] = main.model_copy(update=update)
    return runs


def _alphabeta_follower(request: Request, name: str) -> BalanceSettings | None:
    """A tier that the alpha-beta player plays compares only with a baseline that it has played too."""
    for other, tier in request.config.tiers.items():
        if tier.balance.baseline == name:
            # A rule set that cannot be read must stop no tier but its own.
            with suppress(DaydreamError):
                if (run := _main_run(request, other)).player == "alphabeta":
                    return run
    return None


def run_settings(request: Request, wildcards: Wildcards) -> dict[str, Any]:
    runs = _runs(request, wildcards.tier)
    if wildcards.run not in runs:
        raise DaydreamError(
            f'tiers.{wildcards.tier} has no balance run "{wildcards.run}". Ask for its balance.json.'
        )
    return runs[wildcards.run].model_dump()


def _shards(request: Request, tier: str, run: str, settings: BalanceSettings, games: int) -> list[str]:
    folder = "alphazero" if settings.player == "alphazero" else "balance"
    return [
        request.file(tier, f"{folder}/{run}-{start}-{min(games, start + SHARD_GAMES)}.parquet")
        for start in range(0, games, SHARD_GAMES)
    ]


def shards(request: Request, wildcards: Wildcards) -> list[str]:
    runs = _runs(request, wildcards.tier)
    return [
        file
        for run, played in runs.items()
        for file in _shards(request, wildcards.tier, run, played, played.games)
    ]


def earlier(request: Request, wildcards: Wildcards) -> list[str]:
    """With a precision to reach, a shard waits for those before it. Without one, all can run at once."""
    settings = BalanceSettings(**run_settings(request, wildcards))
    return (
        _shards(request, wildcards.tier, wildcards.run, settings, int(wildcards.start))
        if settings.precision
        else []
    )


def book(request: Request, wildcards: Wildcards) -> list[str]:
    uses_it = run_settings(request, wildcards)["player"] == "engine"
    return [request.file(wildcards.tier, "balance/book.json")] if uses_it else []


def _baseline(request: Request, name: str) -> list[str]:
    """The tier's baseline, unless it has none or is its own."""
    baseline = request.config.tier(name).balance.baseline
    if baseline is not None and baseline not in request.config.tiers:
        raise DaydreamError(
            f'tiers.{name}.balance.baseline is "{baseline}", which is no tier. '
            + suggest(baseline, request.config.tiers)
        )
    return [baseline] if baseline and baseline != name else []


def baseline_rules(request: Request, wildcards: Wildcards) -> list[str]:
    return [request.file(name, "rules.json") for name in _baseline(request, wildcards.tier)]


def to_build(request: Request, _: Wildcards = None) -> list[str]:
    """For the page: the tiers named beside it, or else all with a baseline and no network."""
    if request.options.report:
        return []
    names = request.tiers_asked_for("balance.json") or [
        name
        for name, tier in request.config.tiers.items()
        if tier.balance.baseline and tier.balance.player != "alphazero"
    ]
    for name in names:  # grows as it goes
        names += [baseline for baseline in _baseline(request, name) if baseline not in names]
    return [request.file(name, "balance.json") for name in names]


def to_show(request: Request, _: Wildcards = None) -> list[str]:
    """Other tiers are read as they are, and never built again."""
    built = to_build(request)
    files = (request.folder(name) / "balance.json" for name in request.config.tiers)
    return [str(file) for file in files if str(file) in built or file.exists()]


def outdated(request: Request, _: Wildcards = None) -> dict[str, str]:
    return reasons_by_tier(request, to_show(request))
