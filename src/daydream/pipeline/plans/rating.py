"""The inputs of the rules in rating.smk."""

from pathlib import Path

from daydream.pipeline.limits import count_shards
from daydream.pipeline.request import BuildRequest, Wildcards
from daydream.settings.rating import calibration_path
from daydream.util.errors import DaydreamError

_OWN_CALIBRATION = "results/calibration/calibration.json"
_SHARD_POSITIONS = 500


def sources(request: BuildRequest, _: Wildcards = None) -> list[str]:
    """Return the files of rated games that calibration.source names, with a folder's files in its place."""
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


def calibration_shards(request: BuildRequest, _: Wildcards = None) -> list[str]:
    """Return the shards in which the calibration's games are analysed."""
    shards = count_shards(request.config.calibration.shards, 1, "calibration.shards")
    return [
        request.file("calibration", f"analysis/{shard}-of-{shards}.parquet") for shard in range(1, shards + 1)
    ]


def tier_shards(request: BuildRequest, wildcards: Wildcards) -> list[str]:
    """Return the shards in which the positions for rating a tier's dreamer are analysed."""
    positions = request.config.tier(wildcards.tier).rating.positions
    shards = count_shards(positions, _SHARD_POSITIONS, f"tiers.{wildcards.tier}.rating.positions")
    return [
        request.file(wildcards.tier, f"rating/{shard}-of-{shards}.parquet") for shard in range(1, shards + 1)
    ]


def tier_calibration(request: BuildRequest, wildcards: Wildcards) -> str:
    """Return a tier's calibration: one that this workflow fits, a file, or the shipped one."""
    own = request.config.tier(wildcards.tier).rating.calibration
    if own == _OWN_CALIBRATION and request.config.calibration.source:
        return request.file("calibration", "calibration.json")
    path = calibration_path(own)
    if not path.is_file():
        raise DaydreamError(
            f'tiers.{wildcards.tier}.rating.calibration: there is no file "{own}". '
            "Correct it, or set it to null."
        )
    return str(path.absolute())  # No rule makes an absolute path, so Snakemake takes the file as it is.
