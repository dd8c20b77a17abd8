"""`daydream dream`, which shows a model playing itself in the terminal."""

from pathlib import Path
from typing import Any

import click

from daydream.cli.options import open_model, opening_moves, takes_model, takes_moves
from daydream.util.limits import MAX_GAME_PLIES


@click.command()
@takes_model
@takes_moves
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
    opening = opening_moves(moves, more_moves)
    dreamer, sampling_options = open_model(model, options)

    from daydream.reports.terminal.dream import free_game, legal_game

    play = free_game if free else legal_game
    for line in play(dreamer, opening, sampling_options, plies):
        click.echo(line)
