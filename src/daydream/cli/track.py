"""`daydream track`, which copies results to MLflow."""

from pathlib import Path

import click

from daydream.cli.options import config_with, configfile_option
from daydream.util.errors import DaydreamError
from daydream.util.paths import RESULTS
from daydream.util.text import counted


@click.command()
@configfile_option
def track(configfile: Path | None) -> None:
    """Copy results/ to MLflow. A build does this by itself."""
    from daydream.tracking.local_runs import read_local_runs
    from daydream.tracking.store import TrackingStore
    from daydream.tracking.sync import sync

    if not read_local_runs(RESULTS):
        raise DaydreamError(
            "Nothing is trained in this folder's results/. Try: daydream run results/micro/gate.json"
        )
    config = config_with(configfile)
    _, changed = sync(TrackingStore(RESULTS, config.tracking), config.grid_of)
    click.echo(f"MLflow is up to date; {counted(changed, 'run')} changed.")
