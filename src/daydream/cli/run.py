"""`daydream run`, which runs the workflow in the current folder."""

import os
import runpy
import sys
from pathlib import Path

import click

from daydream.util.paths import SHIPPED


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("snakemake_args", nargs=-1, type=click.UNPROCESSED)
def run(snakemake_args: tuple[str, ...]) -> None:
    """Run the workflow in this folder: daydream run results/micro/gate.json

    Every argument goes to Snakemake. A config/ folder here is laid over the shipped one.
    """
    from daydream.pipeline.locks import TierBusy
    from daydream.settings.yaml_files import require_small_file

    # Snakemake expands these files' aliases before it reads the workflow, which could take for ever.
    for path in _config_files(snakemake_args):
        require_small_file(path)
    snakefile = SHIPPED / "workflow" / "Snakefile"
    # Daydream's own lock on each tier does the work of Snakemake's, which a kill would leave behind.
    sys.argv = ["snakemake", f"--snakefile={snakefile}", "--nolock", *snakemake_args]
    try:
        runpy.run_module("snakemake", run_name="__main__")
    except TierBusy as busy:
        click.echo(f"Waiting for another build of {busy.results_entry} to end.", err=True)
        busy.wait()
        # The other build has changed the results, so the plan is made again from the start.
        os.execv(sys.executable, [sys.executable, "-m", "daydream", "run", *snakemake_args])


def _config_files(arguments: tuple[str, ...]) -> list[Path]:
    """Return the files that follow --configfile, which takes every word up to the next option."""
    files = []
    option = ""
    for word in arguments:
        value = word
        if word.startswith("-"):
            option, _, value = word.partition("=")
        if option in ("--configfile", "--configfiles") and Path(value).is_file():
            files.append(Path(value))
    return files
