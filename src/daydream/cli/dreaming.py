"""The commands that watch or play a model. Heavy imports wait until one runs, to keep --help quick."""

from __future__ import annotations

import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from daydream import load

if TYPE_CHECKING:
    from daydream.model.dreamer import Dreamer
    from daydream.views.knobs import Knobs

Command = Callable[..., None]
_SEEDS = 2**31


def _takes_model(command: Command) -> Command:
    decorators = [
        click.argument("model", type=click.Path(path_type=Path)),
        click.option(
            "--forgetting", type=click.FloatRange(0, 1), help="How much a board model misremembers."
        ),
        click.option("--dreaminess", type=click.FloatRange(0, 1), help="From lucid to nearly all dream."),
        click.option(
            "--temperature", type=click.FloatRange(0), help="0 takes the likeliest.  [default: 0.9]"
        ),
        click.option("--soft-cap", type=click.FloatRange(0, min_open=True), help="Lower is dreamier."),
        click.option(
            "--seed", type=click.IntRange(0, _SEEDS - 1), help="Repeats a run.  [default: a new one]"
        ),
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


def _takes_moves(command: Command) -> Command:
    """An option takes one word, so the rest of an unquoted "--moves e2e4 e7e5" arrives as arguments."""
    command = click.argument("more_moves", nargs=-1, metavar="")(command)
    return click.option("--moves", metavar="MOVE...", help="Moves to start from, in UCI: e2e4 e7e5.")(command)


def _listed(moves: str | None, more: tuple[str, ...]) -> list[str]:
    if more and moves is None:
        raise click.UsageError(f'"{more[0]}" is unexpected. Put --moves before the moves to start from.')
    return " ".join([moves or "", *more]).replace(",", " ").split()


def _open(model: Path, options: dict[str, Any]) -> tuple[Dreamer, Knobs]:
    given = {name: value for name, value in options.items() if value is not None}
    if "dreaminess" in given and given.keys() & {"temperature", "soft_cap"}:
        raise click.UsageError("--dreaminess sets both --temperature and --soft-cap. Give it or them.")

    import torch

    from daydream.views.knobs import Knobs

    torch.set_num_threads(
        1
    )  # one game is too little work to share, and a seed then repeats on any machine size
    dreamer, knobs = load(model), Knobs(**{"seed": secrets.randbelow(1_000_000), **given})
    knobs.sampling(dreamer)  # refuses nan and inf, which pass click's ranges
    return dreamer, knobs


@click.command()
@_takes_model
@_takes_moves
@click.option(
    "--plies", type=click.IntRange(1), default=200, show_default=True, help="The most plies to add."
)
@click.option("--free", is_flag=True, help="No arbiter: every first attempt joins the transcript.")
def dream(
    model: Path, moves: str | None, more_moves: tuple[str, ...], plies: int, free: bool, **options: Any
) -> None:
    """Watch MODEL play itself in the terminal, near-misses dimmed."""
    opening = _listed(moves, more_moves)
    dreamer, knobs = _open(model, options)

    from daydream.views import terminal

    for line in (terminal.free if free else terminal.refereed)(dreamer, opening, knobs, plies):
        click.echo(line)


@click.command()
@_takes_model
@click.option("--port", type=click.IntRange(0, 65535), default=8642, show_default=True, help="0 takes any.")
def play(model: Path, port: int, **options: Any) -> None:
    """Play MODEL in a browser, or watch it play itself."""
    dreamer, knobs = _open(model, options)

    from daydream.views.server import PlayServer
    from daydream.views.table import Table

    parts = model.resolve().parts if model.exists() else model.parts[:2]  # of a folder, or of a URI
    name = next((part for part in reversed(parts) if part not in ("model", "release")), model.name)
    with PlayServer(Table(dreamer, name, knobs), port) as server, suppress(KeyboardInterrupt):
        click.echo(f"Open {server.url} to play. Ctrl-C stops the server.")
        server.serve_forever()


@click.command()
@_takes_model
def uci(model: Path, **options: Any) -> None:
    """Run MODEL as a UCI engine, for a chess GUI."""
    dreamer, knobs = _open(model, options)

    from daydream.views.uci import serve_uci

    serve_uci(dreamer, knobs, (line.decode(errors="replace") for line in sys.stdin.buffer), click.echo)


@click.command()
@_takes_model
@_takes_moves
@click.option(
    "-o", "--out", type=click.Path(dir_okay=False, path_type=Path), default="dream.gif", show_default=True
)
@click.option(
    "--plies", type=click.IntRange(1, 400), default=24, show_default=True, help="The most plies to show."
)
@click.option("--width", type=click.IntRange(200, 1200), default=480, show_default=True, help="In pixels.")
def animate(
    model: Path,
    moves: str | None,
    more_moves: tuple[str, ...],
    out: Path,
    plies: int,
    width: int,
    **options: Any,
) -> None:
    """Save a game of MODEL against itself as an animated GIF."""
    if out.suffix.lower() != ".gif":
        raise click.UsageError(f"{out} would be a GIF. Give --out a name that ends in .gif.")
    opening = _listed(moves, more_moves)
    dreamer, knobs = _open(model, options)

    from daydream.views.animation import write_animation

    write_animation(dreamer, opening, knobs, plies, width, out)
    click.echo(f"Wrote {out} ({out.stat().st_size / 1000:,.0f} kB): {knobs}, seed {knobs.seed}.")
