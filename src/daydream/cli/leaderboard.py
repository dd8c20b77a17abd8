"""`daydream leaderboard`, which sets several examined models side by side on one page."""

from pathlib import Path

import click

from daydream.cli.options import force_option


@click.command()
@click.argument(
    "folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
@click.option(
    "-o",
    "--out",
    metavar="FILE",
    default="leaderboard.html",
    show_default=True,
    type=click.Path(path_type=Path),
    help="The page to write.",
)
@force_option
def leaderboard(folders: tuple[Path, ...], out: Path, force: bool) -> None:
    """Make one page from folders that `daydream examine` wrote, or from tiers' folders.

    It has each model's legal rate, cost and reasons, and opens each failure on a board. Models that were
    asked under different protocols get separate tables.
    """
    from daydream.reports.pages.leaderboard.page import write_leaderboard
    from daydream.util.outputs import Outputs

    with Outputs.of_file("leaderboard", out, force) as outputs:
        write_leaderboard(folders, outputs.scratch_file)
    click.echo(f"Open {out.absolute()}")
