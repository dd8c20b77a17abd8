"""`daydream rules`, which checks a rule set and draws it in the terminal."""

import click

from daydream.cli.options import open_rules


@click.command()
@click.argument("name")
def rules(name: str) -> None:
    """Check a rule set, draw its board, pieces and zones, and warn of flaws in its start.

    NAME is a section of config/variants.ini, a variant built into the engine, or a tier. If a tier and a
    variant share a name, the tier is meant: "grand" is that tier's 12×10 game.
    """
    from daydream.balance.piece_moves import MoveSurvey
    from daydream.balance.review import review_start
    from daydream.game.engine.uci import Engine
    from daydream.reports.terminal.rules import draw_rules

    rule_set, engine_settings = open_rules(name)
    with Engine(rule_set.definition, engine_settings) as engine:
        survey = MoveSurvey(rule_set, engine)
        review = review_start(rule_set, engine)
        click.echo(draw_rules(survey, review))
