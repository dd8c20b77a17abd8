"""`daydream compare`, which says whether one model attempts fewer illegal moves than another."""

import click

import daydream
from daydream.cli.options import trust_code_option


@click.command()
@click.argument("a")
@click.argument("b")
@click.option(
    "--games",
    type=click.IntRange(2, 10_000),
    default=100,
    show_default=True,
    help="Games to take positions from.",
)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True, help="The seed of those games.")
@trust_code_option
def compare(a: str, b: str, games: int, seed: int) -> None:
    """Say whether the models A and B differ, on the same positions.

    Each is a MODEL, or the name of a tier that is built. The name of a grid's member without its seed, such
    as kinds-gpt, stands for all of that recipe's seeds.
    """
    from daydream.util.text import printable

    for line in str(daydream.compare(a, b, games=games, seed=seed)).splitlines():
        click.echo(printable(line))
