"""`daydream explain`, which judges recorded attempts and says why each illegal one is illegal."""

from pathlib import Path

import click

from daydream.cli.options import encoding_option, force_option
from daydream.util.errors import DaydreamError
from daydream.util.outputs import Outputs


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
@encoding_option
@force_option
def explain(file: Path, out: Path, rules: str, notation: str, encoding: str | None, force: bool) -> None:
    """Judge the attempts in FILE, and say why each illegal one is.

    FILE is JSON Lines, CSV, Parquet or an Excel workbook. A row has an "attempt", with "moves" (the game so
    far), a "fen", or both. Moves are in UCI or SAN.
    """
    from daydream.game.variants.verification import load_rules
    from daydream.near_misses.recorded.judging import judge_attempts, write_verdicts
    from daydream.near_misses.recorded.reading import read_recorded
    from daydream.reports.pages.explained import summary, write_page
    from daydream.settings.loading import configured_engine

    if out.suffix.lower() not in (".parquet", ".pq"):
        raise DaydreamError(f"{out} would be Parquet. Give -o a name that ends in .parquet.")
    page = out.with_suffix(".html")
    with Outputs("explain", out.parent, [out.name, page.name], force, [file]) as outputs:
        rule_set = load_rules(rules, configured_engine())
        recorded = read_recorded(file, encoding)
        verdicts = judge_attempts(recorded.rows, rule_set, notation)
        if verdicts and all(verdict.legal is None for verdict in verdicts):
            raise DaydreamError(
                f"No row of {file} can be judged; {verdicts[0].sentence}. Check the file and --rules."
            )
        write_verdicts(recorded, verdicts, outputs.scratch / out.name)
        write_page(
            click.format_filename(file.name), recorded.rows, verdicts, rule_set, outputs.scratch / page.name
        )
    click.echo(f"{summary(verdicts)}\n\nWrote {out}. Open {page.absolute()}")
