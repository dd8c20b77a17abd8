import click


@click.command()
def rate() -> None:
    raise NotImplementedError
