"""What commands that take a model or a rule set share. Heavy imports wait, to keep --help quick."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from daydream import load
from daydream.util.encodings import checked_encoding
from daydream.util.machine import tune_gc

if TYPE_CHECKING:
    from daydream.game.rules import Rules
    from daydream.model.dreamer import Dreamer
    from daydream.model.sampling_options import SamplingOptions
    from daydream.settings import EngineSettings

Command = Callable[..., None]
_SEEDS = 2**31

force_option = click.option(
    "--force", is_flag=True, help="Replace files that this command did not write, or that were edited since."
)
encoding_option = click.option(
    "--encoding",
    type=checked_encoding,
    metavar="NAME",
    help="The encoding of the text files, such as cp1251.  [default: Unicode, or else Windows-1252]",
)


def takes_model(command: Command) -> Command:
    return click.argument("model", type=click.Path(path_type=Path))(takes_sampling(command))


def takes_sampling(command: Command) -> Command:
    decorators = [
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


def chosen(options: dict[str, Any]) -> dict[str, Any]:
    """The sampling options that were given."""
    given = {name: value for name, value in options.items() if value is not None}
    if "dreaminess" in given and given.keys() & {"temperature", "soft_cap"}:
        raise click.UsageError("--dreaminess sets both --temperature and --soft-cap. Give it or them.")
    return given


def new_seed() -> int:
    return secrets.randbelow(1_000_000)


def open_rules(name: str) -> tuple[Rules, EngineSettings]:
    """A tier's rule set, or else the rule set of that name."""
    from daydream.game.variants.verification import load_rules
    from daydream.settings.loading import load_config

    config = load_config()
    rules = load_rules(config.tiers[name].rules if name in config.tiers else name, config.engine)
    return rules, config.engine


def open_model(model: Path, options: dict[str, Any]) -> tuple[Dreamer, SamplingOptions]:
    given = chosen(options)
    tune_gc()

    import torch

    from daydream.model.sampling_options import SamplingOptions

    # One game is too little work to share, and a seed then repeats on any machine size.
    torch.set_num_threads(1)
    dreamer, knobs = load(model), SamplingOptions(**{"seed": new_seed(), **given})
    knobs.sampling(dreamer)  # refuses nan and inf, which pass click's ranges
    return dreamer, knobs
