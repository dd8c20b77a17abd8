"""`daydream animate`, which saves a model's game against itself as a GIF."""

from pathlib import Path
from typing import Any

import click

from daydream.cli.options import force_option, open_model, opening_moves, takes_model, takes_moves
from daydream.util.outputs import Outputs


@click.command()
@takes_model
@takes_moves
@click.option(
    "-o", "--out", type=click.Path(dir_okay=False, path_type=Path), default="dream.gif", show_default=True
)
@click.option(
    "--plies", type=click.IntRange(1, 400), default=24, show_default=True, help="The most plies to show."
)
@click.option("--width", type=click.IntRange(200, 1200), default=480, show_default=True, help="In pixels.")
@force_option
def animate(
    model: Path,
    moves: str | None,
    more_moves: tuple[str, ...],
    out: Path,
    plies: int,
    width: int,
    force: bool,
    **options: Any,
) -> None:
    """Save a game of MODEL against itself as an animated GIF."""
    if out.suffix.lower() != ".gif":
        raise click.UsageError(f"{out} would be a GIF. Give --out a name that ends in .gif.")
    opening = opening_moves(moves, more_moves)
    with Outputs.of_file("animate", out, force) as output:
        dreamer, sampling_options = open_model(model, options)

        from daydream.reports.drawing.animation import write_animation

        write_animation(dreamer, opening, sampling_options, plies, width, output.scratch_file)
    kilobytes = out.stat().st_size / 1000
    click.echo(f"Wrote {out} ({kilobytes:,.0f} kB): {sampling_options}, seed {sampling_options.seed}.")
