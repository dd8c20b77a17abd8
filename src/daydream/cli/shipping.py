"""`make models`: build the releases of the shipped tiers, and put them in the package."""

import subprocess
import sys
from pathlib import Path

import click

from daydream.evaluation.shipping import ship
from daydream.model.folders import PRETRAINED_FOLDER, PRETRAINED_NAMES
from daydream.util.errors import DaydreamError, describe
from daydream.util.paths import RESULTS


@click.command(context_settings={"ignore_unknown_options": True})
@click.option(
    "--credit", metavar="TEXT", help="For a card: where games in files came from, and their licence."
)
@click.option(
    "--into", type=click.Path(file_okay=False, path_type=Path), default=PRETRAINED_FOLDER, show_default=True
)
@click.argument("snakemake_args", nargs=-1, type=click.UNPROCESSED)
def main(credit: str | None, into: Path, snakemake_args: tuple[str, ...]) -> None:
    """Train every shipped model, and ship them if all pass. Other arguments go to Snakemake."""
    releases = {name: RESULTS / name / "release" for name in PRETRAINED_NAMES}
    build = subprocess.run([sys.executable, "-m", "daydream", "run", *releases.values(), *snakemake_args])
    if build.returncode:
        sys.exit(build.returncode)
    try:
        ship(releases, into, credit)
    except (DaydreamError, OSError) as error:
        sys.exit(f"Error: {describe(error)}")
    click.echo(f"Shipped {', '.join(PRETRAINED_NAMES)} in {into}.")


if __name__ == "__main__":
    main()
