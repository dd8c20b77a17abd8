"""The command that shows a rule set."""

import click


@click.command()
@click.argument("name")
def rules(name: str) -> None:
    """Check a rule set, draw its board, pieces and zones, and warn of flaws in its start.

    NAME is a section of config/variants.ini, a variant built into the engine, or a tier. A tier's name
    goes first: "grand" is the tier's 12×10 game.
    """
    from daydream.balance.review import review_start
    from daydream.balance.survey import Survey
    from daydream.config import load_config
    from daydream.game.engine import Engine
    from daydream.game.verify import load_rules
    from daydream.views.rulecard import draw_rules

    config = load_config()
    found = load_rules(config.tiers[name].rules if name in config.tiers else name, config.engine)
    with Engine(found.definition, config.engine) as engine:
        click.echo(draw_rules(Survey(found, engine), review_start(found, engine)))
