"""`daydream rate`."""

import json
from pathlib import Path

import click

from daydream._errors import DaydreamError

_OUT = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--player", metavar="NAME", help="Rate this player's moves.  [default: all moves together]")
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
@click.option("--page", type=_OUT, metavar="OUT.html", help="Write a page with each game's difficulty curve.")
@click.option("--aif", type=_OUT, metavar="OUT.aif", help="Write the analysis as AIF.")
@click.option(
    "--calibration",
    "fitted",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A calibration.json of your own.",
)
def rate(
    file: Path,
    player: str | None,
    as_json: bool,
    rating: int | None,
    speed: str | None,
    weights: str,
    page: Path | None,
    aif: Path | None,
    fitted: Path | None,
) -> None:
    """Rate the play in FILE by its moves, with Regan's model.

    FILE holds games of standard chess in any form that `ingest` reads, or their analysis as AIF.
    """
    # Guards against `--page *.pgn`, which would write over a file of games.
    for option, out, suffixes in (("--page", page, (".html", ".htm")), ("--aif", aif, (".aif",))):
        if out and out.exists() and (out.suffix.lower() not in suffixes or out.resolve() == file.resolve()):
            raise DaydreamError(
                f"{option} would write over {out}. Give it a new name ending in {suffixes[0]}."
            )

    from daydream._machine import usable_cpus
    from daydream.config import load_config
    from daydream.game.verify import load_rules
    from daydream.rating.cache import analyse_games
    from daydream.rating.calibration import SHIPPED, Calibration
    from daydream.rating.exchange import holds_aif, read_aif, write_aif
    from daydream.rating.games import read_games, require_file
    from daydream.rating.player import rate_moves, sides_of
    from daydream.views.rating import as_text, write_page

    require_file(file)
    calibration, engine = Calibration.read(fitted or SHIPPED), load_config().engine
    rules, method = load_rules("chess", engine), calibration.method
    games, analysis = (
        read_aif(file, method) if holds_aif(file) else (dict(enumerate(read_games(file, rules))), None)
    )
    sides = sides_of(games, player, file)
    games = {number: games[number] | ({"speed": speed} if speed else {}) for number in sides}
    if analysis is None:
        moves = {number: game["moves"] for number, game in games.items()}
        analysis = analyse_games(moves, rules, method, engine, usable_cpus())
    result = {"format": 1, "player": player} | rate_moves(
        games, sides, analysis, calibration, rating, weights
    )
    title = player or click.format_filename(file.name)
    click.echo(json.dumps(result) if as_json else as_text(title, result))
    if aif:
        write_aif(aif, games, analysis, rules, method)
    if page:
        write_page(title, result, page)
