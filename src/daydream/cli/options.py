"""The options that several commands share. Heavy imports wait until a command runs, to keep --help quick."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from daydream import load
from daydream.util.encodings import checked_encoding
from daydream.util.limits import require_few_plies
from daydream.util.machine import tune_gc
from daydream.util.user_code import TRUST_ALL, trust

if TYPE_CHECKING:
    from daydream.game.rules import Rules
    from daydream.model.dreamer import Dreamer
    from daydream.model.sampling_options import SamplingOptions
    from daydream.settings import EngineSettings
    from daydream.settings.loading import Config

CommandFunction = Callable[..., None]
_SEEDS = 2**31

force_option = click.option(
    "--force", is_flag=True, help="Replace files that this command did not write, or that were edited since."
)


def _trust_all_code(_context: click.Context, _option: click.Parameter, is_given: bool) -> None:
    if is_given:
        trust([TRUST_ALL])


trust_code_option = click.option(
    "--trust-code",
    is_flag=True,
    expose_value=False,
    callback=_trust_all_code,
    help="Let the model run the Python code that its layers name.",
)
configfile_option = click.option(
    "--configfile",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Settings to lay over the config.",
)
encoding_option = click.option(
    "--encoding",
    type=checked_encoding,
    metavar="NAME",
    help="The encoding of the text files, such as cp1251.  [default: Unicode, or else Windows-1252]",
)


def takes_model(command: CommandFunction) -> CommandFunction:
    """Give a command the argument MODEL, and the sampling options."""
    return click.argument("model", type=click.Path(path_type=Path))(takes_sampling(command))


def takes_moves(command: CommandFunction) -> CommandFunction:
    """Give a command --moves.

    An option takes one word, so the rest of an unquoted list arrives as arguments.
    """
    command = click.argument("more_moves", nargs=-1, metavar="")(command)
    return click.option("--moves", metavar="MOVE...", help="Moves to start from, in UCI: e2e4 e7e5.")(command)


def opening_moves(moves: str | None, more_moves: tuple[str, ...]) -> list[str]:
    """Join the two values that `takes_moves` passes to a command."""
    if more_moves and moves is None:
        raise click.UsageError(
            f'"{more_moves[0]}" is unexpected. Put --moves before the moves to start from.'
        )
    opening = " ".join([moves or "", *more_moves]).replace(",", " ").split()
    require_few_plies(len(opening))
    return opening


def config_with(configfile: Path | None) -> Config:
    """Return the config, with the file of --configfile laid over it."""
    from daydream.settings.loading import load_config
    from daydream.settings.yaml_files import read_yaml

    return load_config(read_yaml(configfile), str(configfile)) if configfile else load_config()


def takes_sampling(command: CommandFunction) -> CommandFunction:
    decorators = [
        trust_code_option,
        click.option("--forgetting", type=click.FloatRange(0, 1), help="How much the model misremembers."),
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


def given_sampling_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return the sampling options that the user gave."""
    given = {name: value for name, value in options.items() if value is not None}
    if "dreaminess" in given and given.keys() & {"temperature", "soft_cap"}:
        raise click.UsageError("--dreaminess sets both --temperature and --soft-cap. Give it or them.")
    return given


def new_seed() -> int:
    return secrets.randbelow(1_000_000)


def open_rules(name: str) -> tuple[Rules, EngineSettings]:
    """Return the rule set of the tier with this name, or else the one with this name, and the engine."""
    from daydream.game.variants.verification import load_rules
    from daydream.settings.loading import load_config

    config = load_config()
    rules = load_rules(config.tiers[name].rules if name in config.tiers else name, config.engine)
    return rules, config.engine


def open_model(model: Path, options: dict[str, Any]) -> tuple[Dreamer, SamplingOptions]:
    given = given_sampling_options(options)
    tune_gc()

    import torch

    from daydream.model.sampling_options import SamplingOptions

    # One game is too little work for several threads. With one, a seed gives the same game on any machine.
    torch.set_num_threads(1)
    dreamer = load(model)
    sampling_options = SamplingOptions(**{"seed": new_seed(), **given})
    sampling_options.sampling(dreamer)  # This refuses nan and inf, which pass click's ranges.
    return dreamer, sampling_options
