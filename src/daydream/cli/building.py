"""Commands that run the workflow and look after its MLflow store."""

import os
import runpy
import socket
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from daydream.util.errors import DaydreamError
from daydream.util.paths import RESULTS, SHIPPED

if TYPE_CHECKING:
    from daydream.settings.loading import Config

configfile = click.option(
    "--configfile",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Settings to lay over the config.",
)


def _config(path: Path | None) -> "Config":
    from daydream.settings.loading import load_config, read_yaml

    return load_config(read_yaml(path), str(path)) if path else load_config()


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("snakemake_args", nargs=-1, type=click.UNPROCESSED)
def run(snakemake_args: tuple[str, ...]) -> None:
    """Run the workflow in this folder: daydream run results/micro/gate.json

    Every argument goes to Snakemake. A config/ folder here is laid over the shipped one.
    """
    from daydream.pipeline.locks import Busy
    from daydream.settings.yaml_files import require_small_file

    # Snakemake expands these files' aliases before it reads the workflow, which could take for ever.
    for path in _config_files(snakemake_args):
        require_small_file(path)
    snakefile = SHIPPED / "workflow" / "Snakefile"
    # Daydream's own lock on each tier does the work of Snakemake's, which a kill would leave behind.
    sys.argv = ["snakemake", f"--snakefile={snakefile}", "--nolock", *snakemake_args]
    try:
        runpy.run_module("snakemake", run_name="__main__")
    except Busy as busy:
        click.echo(f"Waiting for another build of {busy.place} to end.", err=True)
        busy.wait()
        # The other build has changed the results, so the plan is made again from the start.
        os.execv(sys.executable, [sys.executable, "-m", "daydream", "run", *snakemake_args])


def _config_files(arguments: tuple[str, ...]) -> list[Path]:
    """The files that follow --configfile, which takes every word up to the next option."""
    files = []
    option = ""
    for word in arguments:
        value = word
        if word.startswith("-"):
            option, _, value = word.partition("=")
        if option in ("--configfile", "--configfiles") and Path(value).is_file():
            files.append(Path(value))
    return files


@click.command()
@configfile
def track(configfile: Path | None) -> None:
    """Copy results/ to MLflow. A build does this by itself."""
    from daydream.tracking.builds import read_builds
    from daydream.tracking.runs import sync
    from daydream.tracking.store import Store

    if not read_builds(RESULTS):
        raise DaydreamError(
            "Nothing is trained in this folder's results/. Try: daydream run results/micro/gate.json"
        )
    config = _config(configfile)
    _, changed = sync(Store(RESULTS, config.tracking), config.grid_of)
    click.echo(f"MLflow is up to date; {changed} run{'' if changed == 1 else 's'} changed.")


@click.command()
@configfile
@click.option("--port", type=click.IntRange(1, 65535), default=5000, show_default=True)
def ui(configfile: Path | None, port: int) -> None:
    """Open the MLflow UI on loopback, to compare tiers."""
    from daydream.tracking.experiment import Deleted
    from daydream.tracking.runs import sync
    from daydream.tracking.store import Store
    from daydream.tracking.ui import comparison_page, serve

    config = _config(configfile)
    store = Store(RESULTS, config.tracking)
    uri = store.uri
    try:
        page = comparison_page(store, sync(store, config.grid_of)[0])
    except Deleted as error:
        click.echo(error, err=True)
        page = "/"
    if uri.startswith("http"):
        click.echo(f"The tracking server has its own UI: {uri.rstrip('/')}{page}")
        return
    if uri.startswith("databricks"):
        click.echo(f'The workspace has its own UI. Open the experiment "{store.experiment}" there.')
        return
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", port)) == 0:
            raise DaydreamError(f"Port {port} is in use. Choose another with --port.")
    click.echo(f"Compare the tiers at http://127.0.0.1:{port}{page} (Ctrl-C stops the server).")
    serve(store, port)
