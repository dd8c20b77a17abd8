"""`daydream explain`."""

from pathlib import Path

import click

from daydream._errors import DaydreamError


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "-o",
    "--out",
    metavar="OUT.parquet",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write. The page is OUT.html.",
)
@click.option("--rules", default="chess", metavar="NAME", show_default=True, help="The games' rule set.")
@click.option(
    "--notation",
    type=click.Choice(["auto", "uci", "san"], case_sensitive=False),
    default="auto",
    show_default=True,
    help='Of the attempts. In UCI, "g6" is half a move.',
)
def explain(file: Path, out: Path, rules: str, notation: str) -> None:
    """Judge the attempts in FILE, and say why each illegal one is.

    FILE is JSON Lines, CSV or Parquet. A row has "moves", the game so far, and "attempt", in UCI or SAN.
    """
    from daydream.dream.recorded.judging import judge, write_verdicts
    from daydream.dream.recorded.reading import read_recorded
    from daydream.game.verify import load_rules
    from daydream.views.explained import summary, write_page

    if out.suffix.lower() not in (".parquet", ".pq"):
        raise DaydreamError(f"{out} would be Parquet. Give -o a name that ends in .parquet.")
    if out.exists() and out.samefile(file):
        raise DaydreamError(f"{out} is the file to be judged. Give -o another name.")
    rule_set, recorded = load_rules(rules), read_recorded(file)
    verdicts = judge(recorded.rows, rule_set, notation)
    if verdicts and all(verdict.legal is None for verdict in verdicts):
        raise DaydreamError(
            f"No row of {file} can be judged; {verdicts[0].sentence}. Check the file and --rules."
        )
    write_verdicts(recorded, verdicts, out)
    write_page(file.name, recorded.rows, verdicts, rule_set, out.with_suffix(".html"))
    click.echo(f"{summary(verdicts)}\n\nWrote {out}. Open {out.with_suffix('.html').absolute()}")
