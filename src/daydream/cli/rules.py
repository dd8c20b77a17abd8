"""The command that shows a rule set."""

import click

from daydream.cli.options import open_rules


@click.command()
@click.argument("name")
def rules(name: str) -> None:
    """Check a rule set, draw its board, pieces and zones, and warn of flaws in its start.

    NAME is a section of config/variants.ini, a variant built into the engine, or a tier. A tier's name
    goes first: "grand" is the tier's 12×10 game.
    """
    from daydream.balance.piece_moves import Survey
    from daydream.balance.review import review_start
    from daydream.game.engine.uci import Engine
    from daydream.reports.terminal.rules import draw_rules

    found, settings = open_rules(name)
    with Engine(found.definition, settings) as engine:
        click.echo(draw_rules(Survey(found, engine), review_start(found, engine)))
