"""The commands that watch a model play itself."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from daydream.cli.options import Command, force_option, open_model, takes_model
from daydream.util.limits import MAX_GAME_PLIES, require_few_plies
from daydream.util.outputs import Outputs


def _takes_moves(command: Command) -> Command:
    """An option takes one word, so the rest of an unquoted "--moves e2e4 e7e5" arrives as arguments."""
    command = click.argument("more_moves", nargs=-1, metavar="")(command)
    return click.option("--moves", metavar="MOVE...", help="Moves to start from, in UCI: e2e4 e7e5.")(command)


def _listed(moves: str | None, more: tuple[str, ...]) -> list[str]:
    if more and moves is None:
        raise click.UsageError(f'"{more[0]}" is unexpected. Put --moves before the moves to start from.')
    opening = " ".join([moves or "", *more]).replace(",", " ").split()
    require_few_plies(len(opening))
    return opening


@click.command()
@takes_model
@_takes_moves
@click.option(
    "--plies",
    type=click.IntRange(1, MAX_GAME_PLIES),
    default=200,
    show_default=True,
    help="The most plies to add.",
)
@click.option("--free", is_flag=True, help="No arbiter: every first attempt joins the transcript.")
def dream(
    model: Path, moves: str | None, more_moves: tuple[str, ...], plies: int, free: bool, **options: Any
) -> None:
    """Watch MODEL play itself in the terminal, near-misses dimmed."""
    opening = _listed(moves, more_moves)
    dreamer, knobs = open_model(model, options)

    from daydream.reports.terminal import dream as terminal

    for line in (terminal.free if free else terminal.refereed)(dreamer, opening, knobs, plies):
        click.echo(line)


@click.command()
@takes_model
@_takes_moves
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
    opening = _listed(moves, more_moves)
    with Outputs.of_file("animate", out, force) as output:
        dreamer, knobs = open_model(model, options)

        from daydream.reports.animation import write_animation

        write_animation(dreamer, opening, knobs, plies, width, output.scratch_file)
    click.echo(f"Wrote {out} ({out.stat().st_size / 1000:,.0f} kB): {knobs}, seed {knobs.seed}.")
