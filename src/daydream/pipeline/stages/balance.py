"""The balance lab, and AlphaZero."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from daydream._errors import DaydreamError, suggest
from daydream._files import sha256
from daydream._paths import RESULTS
from daydream.game.rules import Rules
from daydream.game.variants import OWN_OPTIONS
from daydream.pipeline.job import Job
from daydream.settings import AlphaZeroSettings, BalanceSettings, SelfPlaySettings

if TYPE_CHECKING:
    from daydream.pipeline.plan import Plan, Wildcards

MODULES = {
    "balance_games": ["balance.games"],
    "balance": ["balance.summary"],
    "balance_page": ["views.balance"],
    "alphazero": ["balance.alphazero.training"],
    "alphazero_strength": ["balance.alphazero.strength"],
    "alphazero_corpus": ["balance.alphazero.games"],
    "alphazero_balance": ["balance.alphazero.games"],
}
# Not a setting: AlphaZero searches a shard in one batch, and the last bits of a sum can depend on the batch.
SHARD_GAMES = 1000
PAGE = "results/balance.html"
_TESTS = {"test_games", "test_simulations"}


def _runs(plan: Plan, name: str) -> dict[str, BalanceSettings]:
    """Each player and budget of a tier, as the settings that it is played with."""
    main = plan.config.tier(name).balance
    tables = {"main": main}
    if main.player != "engine" and not OWN_OPTIONS.keys() & plan.definition(name)["options"].keys():
        tables["engine"] = main.model_copy(update={"player": "engine", "games": main.engine_games})
    runs = {}
    for table, low in tables.items():
        runs[f"{table}-low"] = low
        runs[f"{table}-high"] = low.model_copy(update={"games": low.games // 10, "nodes": low.nodes * 10})
    return {run: played for run, played in runs.items() if played.games}


def _shards(plan: Plan, name: str) -> dict[str, list[str]]:
    return {
        run: [
            f"results/{name}/{'alphazero' if played.player == 'alphazero' else 'balance'}/"
            f"{run}-{start}-{min(played.games, start + SHARD_GAMES)}.parquet"
            for start in range(0, played.games, SHARD_GAMES)
        ]
        for run, played in _runs(plan, name).items()
    }


def _baseline(plan: Plan, name: str) -> list[str]:
    """The tier's baseline, unless it has none or is its own."""
    baseline = plan.config.tier(name).balance.baseline
    if baseline is not None and baseline not in plan.config.tiers:
        raise DaydreamError(
            f'tiers.{name}.balance.baseline is "{baseline}", which is no tier. '
            + suggest(baseline, plan.config.tiers)
        )
    return [baseline] if baseline and baseline != name else []


def _named(plan: Plan) -> list[str]:
    return [
        found[1] for target in plan.targets if (found := re.fullmatch(r"results/(.+)/balance.json", target))
    ]


def _compared(plan: Plan) -> list[str]:
    """The tiers that the page builds: those named beside it, or else all with a baseline and no network."""
    names = _named(plan) or [
        name
        for name, tier in plan.config.tiers.items()
        if tier.balance.baseline and tier.balance.player != "alphazero"
    ]
    for name in names:  # grows as it goes
        names += [baseline for baseline in _baseline(plan, name) if baseline not in names]
    return names


def check(plan: Plan) -> None:
    """Refuse a missing baseline now: from inside a rule, Snakemake would bury the message."""
    if PAGE in plan.targets or _named(plan):
        _compared(plan)


def inputs(plan: Plan, name: str) -> list[str]:
    """Of a tier's balance.json."""
    rules = [f"results/{tier}/rules.json" for tier in (name, *_baseline(plan, name))]
    return rules + [path for paths in _shards(plan, name).values() for path in paths]


def page_inputs(plan: Plan) -> list[str]:
    return [f"results/{name}/balance.json" for name in _compared(plan)]


def settings(plan: Plan, stage: str, wildcards: Wildcards) -> dict[str, Any]:
    if stage == "balance_page":
        # Other tiers are read as they are, and never built again.
        own, files = _compared(plan), {name: RESULTS / name / "balance.json" for name in plan.config.tiers}
        shown = [name for name, path in files.items() if name in own or path.exists()]
        return {"tiers": shown, "read": [sha256(files[name])[:16] for name in shown if name not in own]}
    name, tier = wildcards.tier, plan.tier(wildcards)
    match stage:
        case "balance":
            shown_settings = tier.balance.model_dump(
                include={"baseline", "opening_margin", "max_plies", "seed"}
            )
            return {"tier": name, "balance": shown_settings, "shards": _shards(plan, name)}
        case "alphazero":
            return {"tier": name, "alphazero": tier.alphazero.model_dump(exclude=_TESTS)}
        case "alphazero_strength":
            return {**tier.alphazero.model_dump(include=_TESTS), **plan.engine}
    games = [int(wildcards.start), int(wildcards.stop)]
    if stage == "alphazero_corpus":
        selfplay = tier.corpus.selfplay.model_dump(include={"opening_plies", "max_plies"})
        return {"games": games, "selfplay": selfplay, "seed": tier.corpus.seed}
    used = {"player", "nodes", "opening_margin", "max_plies", "seed"}
    return {
        "games": games,
        "balance": _runs(plan, name)[wildcards.run].model_dump(include=used),
        **plan.engine,
    }


def run(job: Job) -> None:
    if job.stage == "balance_page":
        from daydream.views.balance import write_balance_page

        write_balance_page([RESULTS / name / "balance.json" for name in job.params["tiers"]], job.out)
        return
    rules, params = Rules.read(job.inputs[0]), job.params
    if job.stage == "balance_games":
        from daydream.balance.games import play_shard

        play_shard(rules, job.out, range(*params["games"]), BalanceSettings(**params["balance"]), job.engine)
    elif job.stage == "balance":
        from daydream.balance.summary import write_balance

        baseline = Rules.read(job.inputs[1]) if job.inputs[1].name == "rules.json" else None
        shards = {name: list(map(Path, paths)) for name, paths in params["shards"].items()}
        write_balance(params["tier"], rules, baseline, shards, job.out, BalanceSettings(**params["balance"]))
    else:
        _alphazero(job, rules)


def _alphazero(job: Job, rules: Rules) -> None:
    import torch

    from daydream.balance.alphazero import games, strength, training

    torch.set_num_threads(job.threads)
    params, folder = job.params, job.out.parent
    match job.stage:
        case "alphazero":
            training.train(
                params["tier"], rules, folder, AlphaZeroSettings(**params["alphazero"]), params["code"]
            )
        case "alphazero_strength":
            strength.measure_strength(
                rules, folder, params["test_games"], params["test_simulations"], job.engine
            )
        case "alphazero_corpus":
            selfplay = SelfPlaySettings(**params["selfplay"])
            games.corpus_shard(
                rules, job.inputs[1], job.out, range(*params["games"]), selfplay, params["seed"]
            )
        case "alphazero_balance":
            played = BalanceSettings(**params["balance"])
            games.balance_shard(rules, job.inputs[1], job.out, range(*params["games"]), played)
