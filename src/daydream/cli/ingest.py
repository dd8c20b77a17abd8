"""`daydream ingest`, which imports games into one Parquet file."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from daydream.cli.options import encoding_option, force_option
from daydream.util.outputs import Outputs

SPEEDS = ("ultrabullet", "bullet", "blitz", "rapid", "classical", "correspondence")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the garbage collector.

    Imports make many lasting objects, which it would search again and again.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--out",
    metavar="OUT.parquet",
    required=True,
    type=click.Path(path_type=Path),
    help="Where to write.",
)
@click.option("--rules", default="chess", metavar="NAME", show_default=True, help="The games' rule set.")
@encoding_option
@click.option("--min-elo", type=int, metavar="N", help="Both players are rated at least this.")
@click.option("--max-elo", type=int, metavar="N", help="Both players are rated at most this.")
@click.option("--min-plies", type=click.IntRange(min=1), default=1, metavar="N", help="Drop shorter games.")
@click.option("--no-abandoned", is_flag=True, help="Drop abandoned games.")
@click.option("--no-bots", is_flag=True, help="Drop games with a BOT player.")
@click.option(
    "--speed",
    "speeds",
    multiple=True,
    type=click.Choice(SPEEDS, case_sensitive=False),
    help="Keep this time control. May be repeated.",
)
@click.option("--distinct", is_flag=True, help="Drop a game whose moves repeat an earlier one's.")
@click.option("--games", type=click.IntRange(min=1), metavar="N", help="Stop after this many games.")
@click.option("--sample", is_flag=True, help="Read to the end, and keep --games distinct games at random.")
@click.option("--seed", type=click.IntRange(min=0), default=1, metavar="N", help="Seeds the sample.")
@force_option
def ingest(
    files: tuple[Path, ...],
    out: Path,
    rules: str,
    encoding: str | None,
    min_elo: int | None,
    max_elo: int | None,
    min_plies: int,
    no_abandoned: bool,
    no_bots: bool,
    speeds: tuple[str, ...],
    distinct: bool,
    games: int | None,
    sample: bool,
    seed: int,
    force: bool,
) -> None:
    """Import games into one Parquet file.

    A FILE is PGN, a list of games with one a line, CSV or JSON, plain or packed (zst, gz, bz2, xz, zip),
    or else Parquet or an Excel workbook (.xlsx).
    Every usable game is kept, duplicates too, unless an option says otherwise.
    """
    with _collector_paused():
        from daydream.corpus.local_files import import_selected
        from daydream.corpus.selection import GameSelection
        from daydream.corpus.standard import rules_to_read
        from daydream.settings import FilterSettings
        from daydream.settings.loading import configured_engine
        from daydream.util.errors import DaydreamError

    if sample and games is None:
        raise DaydreamError("--sample needs the sample's size. Add --games N.")
    if min_elo is not None and max_elo is not None and min_elo > max_elo:
        raise DaydreamError("--min-elo is above --max-elo. Swap them.")
    wanted = FilterSettings.model_validate(
        {
            "min_elo": min_elo,
            "max_elo": max_elo,
            "min_plies": min_plies,
            "abandoned": not no_abandoned,
            "bots": not no_bots,
            "speeds": list(speeds) or None,
        }
    )
    choice = GameSelection(wanted, games, sample, seed, distinct=distinct, from_options=True)
    with Outputs.of_file("ingest", out, force, files) as output:
        import_selected(
            files, out, rules_to_read(rules, configured_engine()), choice, encoding, output.scratch_file
        )
