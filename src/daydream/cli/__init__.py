"""The `daydream` command, with a module for each of its subcommands.

A subcommand imports its work only when it runs, so that `--help` answers at once.
"""

import logging
import sys

import click

from daydream.cli.animate import animate
from daydream.cli.compare import compare
from daydream.cli.dream import dream
from daydream.cli.examine import examine
from daydream.cli.explain import explain
from daydream.cli.export import export
from daydream.cli.ingest import ingest
from daydream.cli.kept import kept
from daydream.cli.leaderboard import leaderboard
from daydream.cli.play import play
from daydream.cli.rate import rate
from daydream.cli.rules import rules
from daydream.cli.run import run
from daydream.cli.track import track
from daydream.cli.uci import uci
from daydream.cli.ui import ui
from daydream.util.errors import DaydreamError, describe


@click.group(
    commands=[
        run,
        kept,
        track,
        ui,
        ingest,
        dream,
        play,
        uci,
        animate,
        examine,
        leaderboard,
        explain,
        compare,
        export,
        rules,
        rate,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="daydream")
def daydream() -> None:
    """Train small models that are given only chess moves, and study the illegal moves they dream.

    The tiers micro, regular and grand are board models: they are also taught legal moves and boards.
    The tiers that end in -nextmove have the same network, taught only the next move.
    The tiers that end in -gpt or -reference are plain GPTs, taught only the next token.
    `examine` and `explain` take outside models, which Daydream did not train.

    A MODEL is the name of one that comes trained: micro, regular or grand, any of those with -nextmove, or
    regular-gpt. It may also be a folder such as results/micro/model, an export as hf:NAME_OR_FOLDER, or
    runs:/ID/model or models:/TIER@released in MLflow.
    """


def main() -> None:
    log = logging.getLogger("daydream")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    try:
        daydream(prog_name="daydream")
    except (DaydreamError, OSError) as error:
        sys.exit(f"Error: {describe(error)}")
