"""`daydream ui`, which serves MLflow's UI."""

import socket
from pathlib import Path

import click

from daydream.cli.options import config_with, configfile_option
from daydream.util.errors import DaydreamError
from daydream.util.paths import RESULTS


@click.command()
@configfile_option
@click.option("--port", type=click.IntRange(1, 65535), default=5000, show_default=True)
def ui(configfile: Path | None, port: int) -> None:
    """Open the MLflow UI on loopback, to compare tiers."""
    from daydream.tracking.experiment import ExperimentDeleted
    from daydream.tracking.store import TrackingStore
    from daydream.tracking.sync import sync
    from daydream.tracking.ui import comparison_page, serve

    config = config_with(configfile)
    store = TrackingStore(RESULTS, config.tracking)
    uri = store.uri
    try:
        page = comparison_page(store, sync(store, config.grid_of)[0])
    except ExperimentDeleted as error:
        click.echo(error, err=True)
        page = "/"
    if uri.startswith("http"):
        click.echo(f"The tracking server has its own UI: {uri.rstrip('/')}{page}")
        return
    if uri.startswith("databricks"):
        click.echo(f'The workspace has its own UI. Open the experiment "{store.experiment}" there.')
        return
    with socket.socket() as connection:
        if connection.connect_ex(("127.0.0.1", port)) == 0:
            raise DaydreamError(f"Port {port} is in use. Choose another with --port.")
    click.echo(f"Compare the tiers at http://127.0.0.1:{port}{page} (Ctrl-C stops the server).")
    serve(store, port)
