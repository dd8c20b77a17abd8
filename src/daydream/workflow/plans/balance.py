"""The balance lab's runs, their shards, and the tiers of its page."""

from typing import Any

from daydream._errors import DaydreamError, suggest
from daydream._paths import RESULTS
from daydream.game.variants import OWN_OPTIONS
from daydream.settings import BalanceSettings
from daydream.workflow.limits import require_few_jobs
from daydream.workflow.request import Request, Wildcards

# Not a setting: AlphaZero searches a shard in one batch, and the last bits of a sum can depend on the batch.
SHARD_GAMES = 1000


def _runs(request: Request, name: str) -> dict[str, BalanceSettings]:
    """Each player and budget of a tier, as the settings that it is played with."""
    main = request.config.tier(name).balance
    tables = {"main": main}
    if main.player != "engine" and not OWN_OPTIONS.keys() & request.definition(name)["options"].keys():
        tables["engine"] = main.model_copy(update={"player": "engine", "games": main.engine_games})
    runs = {}
    for table, low in tables.items():
        setting = f"tiers.{name}.balance.{'games' if table == 'main' else 'engine_games'}"
        require_few_jobs(-(-low.games // SHARD_GAMES), setting, low.games)
        runs[f"{table}-low"] = low
        runs[f"{table}-high"] = low.model_copy(update={"games": low.games // 10, "nodes": low.nodes * 10})
    return runs


def run_settings(request: Request, wildcards: Wildcards) -> dict[str, Any]:
    return _runs(request, wildcards.tier)[wildcards.run].model_dump()


def shards(request: Request, wildcards: Wildcards) -> list[str]:
    return [
        f"results/{wildcards.tier}/{'alphazero' if played.player == 'alphazero' else 'balance'}/"
        f"{run}-{start}-{min(played.games, start + SHARD_GAMES)}.parquet"
        for run, played in _runs(request, wildcards.tier).items()
        for start in range(0, played.games, SHARD_GAMES)
    ]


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
    return [f"results/{name}/rules.json" for name in _baseline(request, wildcards.tier)]


def to_build(request: Request, _: Wildcards = None) -> list[str]:
    """For the page: the tiers named beside it, or else all with a baseline and no network."""
    if request.reporting:
        return []
    names = request.tiers_asked_for("balance.json") or [
        name
        for name, tier in request.config.tiers.items()
        if tier.balance.baseline and tier.balance.player != "alphazero"
    ]
    for name in names:  # grows as it goes
        names += [baseline for baseline in _baseline(request, name) if baseline not in names]
    return [f"results/{name}/balance.json" for name in names]


def to_show(request: Request, _: Wildcards = None) -> list[str]:
    """Other tiers are read as they are, and never built again."""
    built = to_build(request)
    files = (RESULTS / name / "balance.json" for name in request.config.tiers)
    return [str(file) for file in files if str(file) in built or file.exists()]
