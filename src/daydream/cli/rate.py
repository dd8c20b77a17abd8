"""`daydream rate`."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from daydream.cli.options import encoding_option, force_option
from daydream.util.errors import DaydreamError
from daydream.util.outputs import Outputs

_OUT = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--player", metavar="NAME", help="Rate this player's moves.  [default: all moves together]")
@click.option("--by-player", is_flag=True, help="Rate every player, in a table.")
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
    "fitted",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A calibration.json of your own.",
)
@encoding_option
@force_option
def rate(
    files: tuple[Path, ...],
    player: str | None,
    by_player: bool,
    as_json: bool,
    rating: int | None,
    speed: str | None,
    weights: str,
    csv: Path | None,
    page: Path | None,
    aif: Path | None,
    fitted: Path | None,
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
    inputs = [*files, fitted] if fitted else files
    with ExitStack() as stack:
        scratch = {
            option: stack.enter_context(Outputs.of_file(f"rate {option}", path, force, inputs)).scratch_file
            for option, path in outputs.items()
        }
        _rate(files, player, by_player, as_json, rating, speed, weights, fitted, encoding, scratch)


def _rate(
    files: tuple[Path, ...],
    player: str | None,
    by_player: bool,
    as_json: bool,
    rating: int | None,
    speed: str | None,
    weights: str,
    fitted: Path | None,
    encoding: str | None,
    outputs: dict[str, Path],
) -> None:
    """`outputs` has the file to write for each of --csv, --page and --aif that was given."""
    from daydream.game.variants.verification import load_rules
    from daydream.rating.analysis.aif_conversion import Games, write_aif
    from daydream.rating.analysis.cache import analyse_games
    from daydream.rating.analysis.error_check import check_errors
    from daydream.rating.calibration.calibration import SHIPPED, Calibration
    from daydream.rating.collection import collect
    from daydream.rating.event import clock_notes, players_of, rate_players, sides_of, table_notes
    from daydream.rating.player import rate_moves
    from daydream.reports.pages.rating import write_page
    from daydream.reports.rating_table import write_csv
    from daydream.reports.terminal.rating import as_text
    from daydream.settings.loading import load_config
    from daydream.util.machine import usable_cpus

    calibration = Calibration.read(fitted or SHIPPED)
    engine = load_config().engine
    rules = load_rules("chess", engine)
    collection = collect(files, rules, calibration.method, encoding)
    where = str(files[0]) if len(files) == 1 else f"The set of {len(files)} files"
    sides = sides_of(collection.games, player, where)
    players = players_of(collection.games, where, "--by-player") if by_player else {}
    games: Games = {
        number: collection.games[number] | ({"speed": speed} if speed else {}) for number in sides
    }
    moves = {number: game["moves"] for number, game in games.items() if number not in collection.analysed}
    fresh = analyse_games(moves, rules, calibration.method, engine, usable_cpus())
    analysis = collection.with_analysed(fresh)
    # Only the page and the JSON name single moves, and the deeper search takes longer than the analysis.
    checks = {}
    if as_json or "--page" in outputs:
        checks = check_errors(analysis, games.keys(), rules, engine, usable_cpus())

    result: dict[str, Any] = {"format": 1, "player": player, "duplicates": collection.duplicates}
    result |= rate_moves(games, sides, analysis, calibration, rating, weights, checks)
    if by_player:
        result["players"] = rate_players(games, players, analysis, calibration, rating, weights, checks)
        result["notes"] = table_notes(games, result["players"], result["speeds"], calibration)
    result["notes"] += collection.notes() + ([] if speed else clock_notes(games))

    more = f" and {len(files) - 1} more" if len(files) > 1 else ""
    title = player or click.format_filename(files[0].name) + more
    click.echo(json.dumps(result) if as_json else as_text(title, result))
    if csv := outputs.get("--csv"):
        write_csv(result["players"], csv)
    if aif := outputs.get("--aif"):
        write_aif(aif, games, analysis, rules, calibration.method)
    if page := outputs.get("--page"):
        write_page(title, result, rules, page)
