"""The command that runs a model as a UCI engine."""

from __future__ import annotations

import sys
from itertools import chain
from pathlib import Path
from typing import Any

import click

from daydream.cli.options import chosen, open_model, takes_model


@click.command()
@takes_model
def uci(model: Path, **options: Any) -> None:
    """Run MODEL as a UCI engine, for a chess GUI, a match runner or lichess-bot."""
    from daydream.api.locating import located
    from daydream.game.rules import Rules
    from daydream.model.description import BOARD_MODEL, MODEL_FORMAT, describe_folder
    from daydream.uci.protocol import greet, introduction
    from daydream.util.files import read_json

    given = chosen(options)
    lines = (line.decode("utf-8-sig", errors="replace") for line in sys.stdin.buffer)
    with located(model) as folder:
        about = describe_folder(folder)
        on_boards = read_json(folder / "model.json", MODEL_FORMAT).get("trained_on_boards", False)
        variant = Rules.read(folder / "rules.json").name
        greeting = introduction(variant, about, about["kind"] == BOARD_MODEL and on_boards, given)
        # Clients allow "uci" a few seconds, and "isready" far longer.
        if (first := greet(lines, greeting, click.echo)) is None:
            return
        dreamer, knobs = open_model(folder, options)

    from daydream.uci.engine import serve_uci

    serve_uci(dreamer, knobs, chain([first], lines), click.echo, greeting)
