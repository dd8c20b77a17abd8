"""Writes the calibration's files in results/calibration, and its record for MLflow."""

import time
from collections.abc import Sequence
from pathlib import Path

from daydream.rating.analysis.schema import method_of, read_analysis
from daydream.rating.calibration.calibration import Calibration
from daydream.rating.calibration.fitting import calibrate
from daydream.rating.calibration.rated_turns import RatedTurns
from daydream.rating.calibration.validation import validate
from daydream.rating.turns import Turns
from daydream.results.calibration import CalibrationValidation
from daydream.results.journal import write_lab_record
from daydream.settings import CalibrationSettings
from daydream.util.files import sha256
from daydream.util.parquet import read_rows


def write_calibration(sample: Path, shards: Sequence[Path], out: Path, settings: CalibrationSettings) -> None:
    started = time.time()
    method = method_of(shards[0])
    calibrate(read_rows(sample), read_analysis(shards, method), method, settings).write(out)
    write_run_record(out, started=started)


def write_validation(fitted: Path, sample: Path, shards: Sequence[Path], out: Path, seed: int) -> str:
    """Write validation.json, and return its verdict in a sentence."""
    calibration = Calibration.read(fitted)
    turns = Turns.of(read_analysis(shards, calibration.method), calibration.method)
    validation = validate(RatedTurns.of(read_rows(sample), turns, held_out=True), calibration, seed)
    validation.write(out)
    return (
        f"On {validation.moves:,} held-out moves in {len(validation.bands)} bands, IPR has a rank "
        f"correlation of {validation.rank_correlation:.2f} with the real rating "
        f"and a mean error of {validation.mean_error:.0f} Elo."
    )


def write_run_record(
    fitted: Path, validation_files: Sequence[Path] = (), started: float | None = None
) -> None:
    """Describe the calibration as one MLflow run. Its curves are the mappings, with the level as their step.

    The first of `validation_files` is validation.json.
    """
    calibration = Calibration.read(fitted)
    settings = {
        **calibration.method._asdict(),
        "loss": calibration.loss.model_dump(),
        "pool": calibration.pool.name,
        "games": calibration.pool.games,
        "sources": list(calibration.pool.sources),
        "sha256": sha256(fitted),
    }
    curves = dict(calibration.mappings)
    curves["step"] = curves.pop("level")
    history = [dict(zip(curves, row, strict=True)) for row in zip(*curves.values(), strict=True)]
    metrics = {f"offset_{name}": offset for name, offset in calibration.speed_lines.offsets.items()}
    metrics |= {f"multiplier_{test}": value for test, value in calibration.multipliers["unit"].items()}
    if validation_files:
        metrics |= _validation_metrics(CalibrationValidation.read(validation_files[0]))
    run = {"name": "calibration", "settings": settings, "history": history}
    write_lab_record(run | {"started": started} if started else run, metrics, [fitted, *validation_files])


def _validation_metrics(validation: CalibrationValidation) -> dict[str, float]:
    metrics = {
        "rank_correlation": validation.rank_correlation,
        "mean_error": validation.mean_error,
        "mean_error_ignoring_speed": validation.mean_error_ignoring_speed,
        "move_match_error": validation.move_match_error,
    }
    for test, z_scores in validation.honest["unit"].items():
        metrics[f"z_mean_{test}"] = z_scores.mean
        metrics[f"z_deviation_{test}"] = z_scores.deviation
    return metrics
