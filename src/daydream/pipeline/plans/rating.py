"""The games, calibrations and shards of the rating lab."""

from pathlib import Path

from daydream.pipeline.limits import require_few_jobs
from daydream.pipeline.request import Request, Wildcards
from daydream.util.errors import DaydreamError
from daydream.util.paths import PACKAGE

_OWN_CALIBRATION = "results/calibration/calibration.json"
_SHARD_POSITIONS = 500


def sources(request: Request, _: Wildcards = None) -> list[str]:
    """The files of calibration.source, with those in its folders."""
    paths = [Path(name).expanduser() for name in request.config.calibration.source]
    found = [file for path in paths for file in (sorted(path.glob("[!.]*")) if path.is_dir() else [path])]
    files = [file for file in found if not file.is_dir() and file.suffix != ".md"]
    if not files:
        raise DaydreamError(
            "calibration.source names no file. Give rated games: --config 'calibration={source: games.pgn}'."
        )
    for file in files:
        if not file.is_file():
            raise DaydreamError(
                f'calibration.source: there is no file "{file}". Paths start from {Path.cwd()}.'
            )
    return list(map(str, files))


def calibration_shards(request: Request, _: Wildcards = None) -> list[str]:
    shards = request.config.calibration.shards
    require_few_jobs(shards, "calibration.shards", shards)
    return [
        request.file("calibration", f"analysis/{shard}-of-{shards}.parquet") for shard in range(1, shards + 1)
    ]


def tier_shards(request: Request, wildcards: Wildcards) -> list[str]:
    positions = request.config.tier(wildcards.tier).rating.positions
    shards = -(-positions // _SHARD_POSITIONS)
    require_few_jobs(shards, f"tiers.{wildcards.tier}.rating.positions", positions)
    return [
        request.file(wildcards.tier, f"rating/{shard}-of-{shards}.parquet") for shard in range(1, shards + 1)
    ]


def tier_calibration(request: Request, wildcards: Wildcards) -> str:
    own = request.config.tier(wildcards.tier).rating.calibration
    if own == _OWN_CALIBRATION and request.config.calibration.source:
        return request.file("calibration", "calibration.json")
    path = Path(own or PACKAGE / "rating" / "calibration" / "calibration.json").expanduser()
    if not path.is_file():
        raise DaydreamError(
            f'tiers.{wildcards.tier}.rating.calibration: there is no file "{own}". '
            "Correct it, or set it to null."
        )
    return str(path.absolute())  # no rule makes an absolute path, so it is read as it is
