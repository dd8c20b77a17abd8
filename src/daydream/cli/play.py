"""The command that opens the play page."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from daydream.cli.options import open_model, takes_model


@click.command()
@takes_model
@click.option("--port", type=click.IntRange(0, 65535), default=8642, show_default=True, help="0 takes any.")
def play(model: Path, port: int, **options: Any) -> None:
    """Play MODEL in a browser, or watch it play itself."""
    dreamer, knobs = open_model(model, options)

    from daydream.views.server import PlayServer
    from daydream.views.table import Table

    parts = model.resolve().parts if model.exists() else model.parts[:2]  # of a folder, or of a URI
    name = next((part for part in reversed(parts) if part not in ("model", "release")), model.name)
    with PlayServer(Table(dreamer, name, knobs), port) as server, suppress(KeyboardInterrupt):
        click.echo(f"Open {server.url} to play. Ctrl-C stops the server.")
        server.serve_forever()
