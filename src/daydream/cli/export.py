"""`daydream export`, which writes a model as a folder for the Hugging Face Hub."""

from pathlib import Path

import click

import daydream
from daydream.cli.options import force_option, trust_code_option


@click.command()
@click.argument("model")
@click.option(
    "-o", "--out", metavar="DIR", required=True, type=click.Path(path_type=Path), help="Where to write."
)
@click.option(
    "--license",
    "licence",
    metavar="ID",
    default="gpl-3.0",
    show_default=True,
    help="The licence that the card states, as the hub names it.",
)
@trust_code_option
@force_option
def export(model: str, out: Path, licence: str, force: bool) -> None:
    """Write MODEL as a folder that can be pushed to the Hugging Face Hub.

    `daydream.load("hf:DIR")` opens it. A GPT also opens in transformers and TransformerLens.
    """
    from daydream.api.locating import located
    from daydream.publishing.export import export

    with located(model) as folder:
        dreamer = daydream.load(folder)
        gate = export(dreamer, out, folder.absolute().parent / "gate.json", force, licence)
    click.echo(f"Wrote {out}. Its README.md is the model's card, and shows how to load it.")
    if not gate:
        click.echo("No gate of these weights lies beside them, so the card gives no legal rate.")
