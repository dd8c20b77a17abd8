"""The calibration's files in results/calibration, and its record for MLflow."""

import time
from collections.abc import Sequence
from pathlib import Path

from daydream.rating.analysis.schema import method_of, read_analysis
from daydream.rating.calibration.calibration import Calibration
from daydream.rating.calibration.fitting import calibrate
from daydream.rating.calibration.rated_games import Pool
from daydream.rating.calibration.validation import validate
from daydream.rating.turns import Turns
from daydream.results.journal import write_lab_record
from daydream.settings import CalibrationSettings
from daydream.util.files import read_json, sha256, write_json
from daydream.util.parquet import read_rows

_HEADLINES = ("rank_correlation", "mean_error", "mean_error_ignoring_speed", "move_match_error")


def write_calibration(sample: Path, shards: Sequence[Path], out: Path, settings: CalibrationSettings) -> None:
    started = time.time()
    method = method_of(shards[0])
    calibrate(read_rows(sample), read_analysis(shards, method), method, settings).write(out)
    record(out, started=started)


def write_validation(fitted: Path, sample: Path, shards: Sequence[Path], out: Path, seed: int) -> str:
    """Returns the verdict in a line."""
    calibration = Calibration.read(fitted)
    turns = Turns.of(read_analysis(shards, calibration.method), calibration.method.depth)
    found = validate(Pool.of(read_rows(sample), turns, held_out=True), calibration, seed)
    write_json(out, found)
    return (
        f"On {found['moves']:,} held-out moves in {len(found['bands'])} bands, IPR has a rank correlation of "
        f"{found['rank_correlation']:.2f} with the real rating "
        f"and a mean error of {found['mean_error']:.0f} Elo."
    )


def record(fitted: Path, validation: Sequence[Path] = (), **times: float) -> None:
    """One run for each calibration. Its curves are the mappings, with the level as their step."""
    calibration = Calibration.read(fitted)
    settings = {
        **calibration.method._asdict(),
        "loss": calibration.loss.model_dump(),
        "pool": calibration.pool["name"],
        "games": calibration.pool["games"],
        "sources": list(calibration.pool["sources"]),
        "sha256": sha256(fitted),
    }
    curves = dict(calibration.mappings)
    curves["step"] = curves.pop("level")
    history = [dict(zip(curves, row, strict=True)) for row in zip(*curves.values(), strict=True)]
    metrics = {f"offset_{name}": offset for name, offset in calibration.speeds.items()}
    metrics |= {f"multiplier_{test}": value for test, value in calibration.multipliers["unit"].items()}
    if validation:
        found = read_json(validation[0])
        metrics |= {name: found[name] for name in _HEADLINES}
        for test, scores in found["honest"]["unit"].items():
            metrics |= {f"z_{name}_{test}": scores[name] for name in ("mean", "deviation")}
    run = {"name": "calibration", "settings": settings, "history": history, **times}
    write_lab_record(run, metrics, [fitted, *validation])
