"""The inputs and settings of the rules in balance.smk.

A *run* is the games of one player in one tier. Every tier has the run "main", which `balance.player` plays.
It may also have a run "engine" or "alphabeta", for a second player. A run is split into *shards*, each of
which is one job and one file.
"""

from contextlib import suppress
from typing import Any

from daydream.game.variants.definitions import OWN_OPTIONS
from daydream.pipeline.limits import count_shards, shard_ranges
from daydream.pipeline.plans.compare import reasons_by_tier
from daydream.pipeline.request import BuildRequest, Wildcards
from daydream.settings import BalanceSettings
from daydream.util.errors import DaydreamError, suggest

# The number of games in a shard. It is not a setting, because it can change the games: AlphaZero searches a
# whole shard in one batch, and the last bits of a sum can depend on the batch.
SHARD_GAMES = 1000


# A tier's runs and their shards


def run_settings(request: BuildRequest, wildcards: Wildcards) -> dict[str, Any]:
    """Return the `balance` settings with which the job's run is played. Their `player` is never "auto"."""
    return _run_of_job(request, wildcards).model_dump()


def all_shards(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    """Return the shards of all the tier's runs."""
    files = []
    for run, settings in _runs_of_tier(request, wildcards.tier).items():
        files += _shard_files(request, wildcards.tier, run, settings, settings.games)
    return files


def earlier_shards(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    """Return the shards that the job's shard must wait for.

    With a precision to reach, a shard needs those before it, to know whether it must be played at all.
    Without one, all the shards can be played at once.
    """
    settings = _run_of_job(request, wildcards)
    if not settings.precision:
        return []
    return _shard_files(request, wildcards.tier, wildcards.run, settings, int(wildcards.start))


def opening_book(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    """Return the tier's book.json if the engine plays the job's run. The other players use no book."""
    if _run_of_job(request, wildcards).player != "engine":
        return []
    return [request.file(wildcards.tier, "balance/book.json")]


def baseline_rules(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    """Return the rules.json of the tier that this tier is compared with, if there is one."""
    baseline = _baseline_of(request, wildcards.tier)
    return [request.file(baseline, "rules.json")] if baseline else []


def _run_of_job(request: BuildRequest, wildcards: Wildcards) -> BalanceSettings:
    runs = _runs_of_tier(request, wildcards.tier)
    if wildcards.run not in runs:
        raise DaydreamError(
            f'tiers.{wildcards.tier} has no balance run "{wildcards.run}". Ask for its balance.json.'
        )
    return runs[wildcards.run]


def _runs_of_tier(request: BuildRequest, tier: str) -> dict[str, BalanceSettings]:
    """Map the name of each of a tier's runs to the settings with which it is played."""
    main = _main_run(request, tier)
    count_shards(main.games, SHARD_GAMES, f"tiers.{tier}.balance.games")
    runs = {"main": main}
    if main.player == "engine":
        # Two tiers are compared only if the same player played both. So if the alpha-beta player plays a tier
        # that has this one as its baseline, it plays this one too, at the same budgets.
        if dependent := _alphabeta_run_compared_with(request, tier):
            shared = dependent.model_dump(include={"player", "games", "nodes", "ladder", "precision"})
            runs["alphabeta"] = main.model_copy(update=shared)
    elif main.engine_games and _engine_knows_rules(request, tier):
        count_shards(main.engine_games, SHARD_GAMES, f"tiers.{tier}.balance.engine_games")
        runs["engine"] = main.model_copy(update={"player": "engine", "games": main.engine_games})
    return runs


def _main_run(request: BuildRequest, tier: str) -> BalanceSettings:
    """Return the tier's `balance` settings, with a player chosen in place of "auto"."""
    settings = request.config.tier(tier).balance
    if settings.player != "auto":
        return settings
    player = "engine" if _engine_knows_rules(request, tier) else "alphabeta"
    return settings.model_copy(update={"player": player})


def _alphabeta_run_compared_with(request: BuildRequest, baseline: str) -> BalanceSettings | None:
    """Find the first tier that has this baseline and that the alpha-beta player plays. Return its run."""
    for name, tier in request.config.tiers.items():
        if tier.balance.baseline != baseline:
            continue
        # A rule set that cannot be read must stop no tier but its own.
        with suppress(DaydreamError):
            run = _main_run(request, name)
            if run.player == "alphabeta":
                return run
    return None


def _engine_knows_rules(request: BuildRequest, tier: str) -> bool:
    """Tell whether the tier's rule set is free of the options that only Daydream's move generator knows."""
    return OWN_OPTIONS.keys().isdisjoint(request.definition(tier)["options"])


def _shard_files(
    request: BuildRequest, tier: str, run: str, settings: BalanceSettings, games: int
) -> list[str]:
    """Return the shards that hold the first `games` games of a run."""
    # The folder decides which rule makes the shard.
    folder = "alphazero" if settings.player == "alphazero" else "balance"
    ranges = shard_ranges(games, SHARD_GAMES, f"tiers.{tier}.balance.games")
    return [request.file(tier, f"{folder}/{run}-{shard}.parquet") for shard in ranges]


def _baseline_of(request: BuildRequest, tier: str) -> str | None:
    """Return the name of the tier's baseline, or None if it has none or is its own baseline."""
    baseline = request.config.tier(tier).balance.baseline
    if baseline is not None and baseline not in request.config.tiers:
        raise DaydreamError(
            f'tiers.{tier}.balance.baseline is "{baseline}", which is no tier. '
            + suggest(baseline, request.config.tiers)
        )
    return None if baseline == tier else baseline


# The page, results/balance.html


def results_to_build(request: BuildRequest, _: Wildcards = None) -> list[str]:
    """Return the balance.json files that must be up to date before the page is made.

    These are the ones that the command names beside the page. If it names none, they are those of every tier
    that has a baseline and is not played by AlphaZero. Either way, the tiers' baselines are added.
    """
    if request.options.report:
        return []
    tiers = request.tiers_asked_for("balance.json")
    if not tiers:
        tiers = [
            name
            for name, tier in request.config.tiers.items()
            if tier.balance.baseline and tier.balance.player != "alphazero"
        ]
    for name in tiers:  # The loop also reaches the baselines that it appends, and so adds theirs.
        baseline = _baseline_of(request, name)
        if baseline and baseline not in tiers:
            tiers.append(baseline)
    return [request.file(name, "balance.json") for name in tiers]


def results_to_show(request: BuildRequest, _: Wildcards = None) -> list[str]:
    """Return the balance.json files of the page: those that it builds, and any other that is already there.

    The others are read as they are, and are never built again for the page.
    """
    built = results_to_build(request)
    files = (request.folder(tier) / "balance.json" for tier in request.config.tiers)
    return [str(file) for file in files if str(file) in built or file.exists()]


def outdated_tiers(request: BuildRequest, _: Wildcards = None) -> dict[str, str]:
    """Return the tiers on the page whose balance.json is outdated, each with the reason."""
    return reasons_by_tier(request, results_to_show(request))
