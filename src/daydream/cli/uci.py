"""`daydream uci`, which runs a model as a UCI engine."""

from __future__ import annotations

import sys
from itertools import chain
from pathlib import Path
from typing import Any

import click

from daydream.cli.options import given_sampling_options, open_model, takes_model


@click.command()
@takes_model
def uci(model: Path, **options: Any) -> None:
    """Run MODEL as a UCI engine, for a chess GUI, a match runner or lichess-bot."""
    from daydream.api.locating import located
    from daydream.game.rules import Rules
    from daydream.model.description import describe_folder, has_readable_memory
    from daydream.results.model import ModelFile
    from daydream.uci.protocol import greet, greeting_lines

    given = given_sampling_options(options)
    lines = (line.decode("utf-8-sig", errors="replace") for line in sys.stdin.buffer)
    with located(model) as folder:
        about = describe_folder(folder)
        on_boards = bool(ModelFile.read(folder / ModelFile.FILE_NAME).trained_on_boards)
        variant = Rules.read(folder / "rules.json").name
        greeting = greeting_lines(variant, about, has_readable_memory(about, on_boards), given)
        # Clients wait only a few seconds for the answer to "uci", so it is sent before the model is loaded.
        first = greet(lines, greeting, click.echo)
        if first is None:
            return
        dreamer, sampling_options = open_model(folder, options)

    from daydream.uci.engine import serve_uci

    serve_uci(dreamer, sampling_options, chain([first], lines), click.echo, greeting)
