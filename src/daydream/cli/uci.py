"""The command that runs a model as a UCI engine."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

from daydream.cli.options import open_model, takes_model


@click.command()
@takes_model
def uci(model: Path, **options: Any) -> None:
    """Run MODEL as a UCI engine, for a chess GUI."""
    dreamer, knobs = open_model(model, options)

    from daydream.views.uci import serve_uci

    serve_uci(dreamer, knobs, (line.decode(errors="replace") for line in sys.stdin.buffer), click.echo)
