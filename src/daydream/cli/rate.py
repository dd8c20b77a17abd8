"""`daydream rate`, which rates games by their moves."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from daydream.cli.options import encoding_option, force_option
from daydream.util.errors import DaydreamError
from daydream.util.outputs import Outputs

if TYPE_CHECKING:
    from daydream.rating.rate_files import RateOptions

_OUT = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--player", metavar="NAME", help="Rate this player's moves.  [default: all moves together]")
@click.option("--by-player", is_flag=True, help="Rate every player, in a table.")
@click.option("--by-phase", is_flag=True, help="Also rate the opening, the middlegame and the endgame apart.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option(
    "--rating",
    type=click.IntRange(1, 4000),
    metavar="ELO",
    help="Run the performance tests at this rating.  [default: from the games' tags]",
)
@click.option(
    "--speed",
    type=click.Choice(("bullet", "blitz", "rapid", "classical"), case_sensitive=False),
    help="The games' time control.  [default: from their tags]",
)
@click.option(
    "--weights",
    type=click.Choice(("unit", "expectation")),
    default="unit",
    show_default=True,
    help="With expectation, difficulty is in points and the tests weigh each turn by it.",
)
@click.option("--csv", type=_OUT, metavar="OUT.csv", help="Write the table of --by-player as CSV.")
@click.option(
    "--page",
    type=_OUT,
    metavar="OUT.html",
    help="Write a page with the worst errors, the hardest turns and each game's difficulty curve.",
)
@click.option("--aif", type=_OUT, metavar="OUT.aif", help="Write the analysis as AIF.")
@click.option(
    "--calibration",
    metavar="FILE",
    help="A calibration.json of your own, or stockfish to analyse with your Stockfish.",
)
@encoding_option
@force_option
def rate(
    files: tuple[Path, ...],
    player: str | None,
    by_player: bool,
    by_phase: bool,
    as_json: bool,
    rating: int | None,
    speed: str | None,
    weights: str,
    csv: Path | None,
    page: Path | None,
    aif: Path | None,
    calibration: str | None,
    encoding: str | None,
    force: bool,
) -> None:
    """Rate the play in each FILE by its moves, with Regan's model.

    A FILE holds games of standard chess in any form that `ingest` reads, or their analysis as AIF.
    A game that appears twice counts once.
    """
    if by_player and player is not None:
        raise DaydreamError("--player rates one player, and --by-player all of them. Give one of the two.")
    if csv and not by_player:
        raise DaydreamError("--csv writes a row for each player. Add --by-player.")
    given = {"--csv": csv, "--page": page, "--aif": aif}
    outputs = {option: path for option, path in given.items() if path}
    if len({path.resolve() for path in outputs.values()}) < len(outputs):
        raise DaydreamError(f"Two of {', '.join(outputs)} name the same file. Give each a name of its own.")

    from daydream.settings.rating import calibration_path

    fitted = calibration_path(calibration)
    if not fitted.is_file():
        raise DaydreamError(
            f'--calibration: there is no file "{calibration}". Give a calibration.json, or stockfish.'
        )
    inputs = [*files, fitted]
    with ExitStack() as stack:
        scratch = {
            option: stack.enter_context(Outputs.of_file(f"rate {option}", path, force, inputs)).scratch_file
            for option, path in outputs.items()
        }

        from daydream.rating.rate_files import RateOptions

        names_single_moves = as_json or page is not None
        options = RateOptions(
            player, by_player, by_phase, rating, speed, weights, encoding, names_single_moves
        )
        _rate(files, fitted, options, as_json, scratch)


def _rate(
    files: tuple[Path, ...],
    fitted: Path,
    options: "RateOptions",
    as_json: bool,
    outputs: dict[str, Path],
) -> None:
    """Rate the files and print the result. `outputs` has the file to write for --csv, --page and --aif."""
    from daydream.game.variants.verification import load_rules
    from daydream.rating.analysis.aif_conversion import write_aif
    from daydream.rating.calibration.calibration import Calibration
    from daydream.rating.rate_files import rate_files
    from daydream.reports.pages.rating import write_page
    from daydream.reports.terminal.rating import as_text
    from daydream.reports.terminal.rating_table import write_csv
    from daydream.settings.loading import load_config

    calibration = Calibration.read(fitted)
    engine = load_config().engine
    rules = load_rules("chess", engine)
    result, rater = rate_files(files, rules, calibration, engine, options)

    other_files = f" and {len(files) - 1} more" if len(files) > 1 else ""
    title = options.player or click.format_filename(files[0].name) + other_files
    if as_json:
        click.echo(json.dumps({"format": result.FORMAT, **result.to_dict()}))
    else:
        click.echo(as_text(title, result))
    if csv := outputs.get("--csv"):
        write_csv(result.players or [], csv)
    if aif := outputs.get("--aif"):
        write_aif(aif, rater.games, rater.analysis, rules, calibration.method)
    if page := outputs.get("--page"):
        write_page(title, result, rules, page)
