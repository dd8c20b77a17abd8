"""The rating lab: the calibration, and a tier's rating.json."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from daydream._errors import DaydreamError
from daydream._paths import PACKAGE
from daydream.pipeline.job import Job
from daydream.settings import CalibrationSettings, RatingSettings

if TYPE_CHECKING:
    from daydream.pipeline.plan import Plan, Wildcards

log = logging.getLogger(__name__)
MODULES = {
    "calibration_sample": ["rating.sample"],
    "calibration_analysis": ["rating.shards"],
    "calibration_fit": ["rating.records"],
    "calibration_validation": ["rating.records", "views.rating_plots"],
    "rating_analysis": ["rating.shards"],
    "rating": ["rating.dreamer"],
}
_OWN = {
    "calibration_sample": {"games", "held_out", "seed"},
    "calibration_analysis": {"depth"},
    "calibration_fit": {"pool", "gradient", "loss", "seed"},
    "calibration_validation": {"seed"},
}
_SHARD_POSITIONS = 500


def sources(plan: Plan) -> list[str]:
    """The files of calibration.source, with those in its folders."""
    paths = [Path(name).expanduser() for name in plan.config.calibration.source]
    found = [file for path in paths for file in (sorted(path.glob("[!.]*")) if path.is_dir() else [path])]
    return [str(file) for file in found if not file.is_dir() and file.suffix != ".md"]


def check(plan: Plan, target: str) -> None:
    """Refuse what cannot be built, before Snakemake deletes what an earlier run built."""
    folder, _, file = target.removeprefix("results/").partition("/")
    calibrates = folder == "calibration"
    if file == "rating.json" and not calibrates and (own := plan.config.tier(folder).rating.calibration):
        calibrates = own == "results/calibration/calibration.json" and bool(sources(plan))
        if not calibrates and not Path(own).expanduser().is_file():
            raise DaydreamError(
                f'tiers.{folder}.rating.calibration: there is no file "{own}". Correct it, or set it to null.'
            )
    if calibrates and not sources(plan):
        raise DaydreamError(
            "calibration.source names no file. Give rated games: --config 'calibration={source: games.pgn}'."
        )
    for name in sources(plan) if calibrates else []:
        if not Path(name).is_file():
            raise DaydreamError(
                f'calibration.source: there is no file "{name}". Paths start from {Path.cwd()}.'
            )


def calibration_shards(plan: Plan) -> list[str]:
    shards = plan.config.calibration.shards
    return [f"results/calibration/analysis/{shard}-of-{shards}.parquet" for shard in range(1, shards + 1)]


def tier_shards(plan: Plan, wildcards: Wildcards) -> list[str]:
    shards = -(-plan.tier(wildcards).rating.positions // _SHARD_POSITIONS)
    return [f"results/{wildcards.tier}/rating/{shard}-of-{shards}.parquet" for shard in range(1, shards + 1)]


def tier_calibration(plan: Plan, wildcards: Wildcards) -> str:
    return str(
        Path(plan.tier(wildcards).rating.calibration or PACKAGE / "rating/calibration.json").expanduser()
    )


def settings(plan: Plan, stage: str, wildcards: Wildcards) -> dict[str, Any]:
    own: dict[str, Any] = {}
    if stage.endswith("analysis"):
        own = {"shard": [int(wildcards.shard) - 1, int(wildcards.shards)], **plan.engine}
    if stage in _OWN:
        return own | {"calibration": plan.config.calibration.model_dump(include=_OWN[stage])}
    tier = plan.tier(wildcards)
    if stage == "rating_analysis":
        return own | {"positions": tier.rating.positions}
    return {
        "rating": tier.rating.model_dump(exclude={"calibration"}),
        "knobs": tier.harness.model_dump(include={"temperature", "soft_cap", "dreaminess"}),
    }


def run(job: Job) -> None:
    match job.stage:
        case "rating_analysis":
            from daydream.game.rules import Rules
            from daydream.rating.calibration import Calibration
            from daydream.rating.shards import analyse_corpus

            rules, corpus, fitted = job.inputs
            (shard, shards), method = job.params["shard"], Calibration.read(fitted).method
            analyse_corpus(
                Rules.read(rules), corpus, job.out, shard, shards, job.params["positions"], method, job.engine
            )
        case "rating":
            from daydream.rating.dreamer import rate_dreamer

            model, corpus, fitted, *shards = job.inputs
            rating = RatingSettings(**job.params["rating"])
            rate_dreamer(model, corpus, fitted, shards, job.out, rating, job.params["knobs"])
        case _:
            _calibrate(job, CalibrationSettings(**job.params["calibration"]))


def _calibrate(job: Job, own: CalibrationSettings) -> None:
    match job.stage:
        case "calibration_sample":
            from daydream.game.verify import load_rules
            from daydream.rating.sample import choose_games

            choose_games(job.inputs, load_rules("chess"), job.out, own.games, own.held_out, own.seed)
        case "calibration_analysis":
            from daydream.rating.shards import analyse_sample

            shard, shards = job.params["shard"]
            analyse_sample(job.inputs[0], job.out, shard, shards, own.depth, job.engine)
        case "calibration_fit":
            from daydream.rating.records import record, write_calibration

            write_calibration(job.inputs[0], job.inputs[1:], job.out, own)
            record(job.out)
        case "calibration_validation":
            from daydream.rating.records import record, write_validation
            from daydream.views.rating_plots import plot_validation

            fitted, sample, *shards = job.inputs
            log.info(write_validation(fitted, sample, shards, job.out, own.seed))
            plot_validation(job.out, job.outputs[1])
            record(fitted, job.outputs)
