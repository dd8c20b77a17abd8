"""`daydream export`, which writes a GPT as a Hugging Face folder."""

from pathlib import Path

import click

import daydream
from daydream.cli.options import force_option


@click.command()
@click.argument("model", type=click.Path(path_type=Path))
@click.option(
    "-o", "--out", metavar="DIR", required=True, type=click.Path(path_type=Path), help="Where to write."
)
@force_option
def export(model: Path, out: Path, force: bool) -> None:
    """Write a GPT as a Hugging Face folder, which plain transformers loads."""
    from daydream.model.gpt.export import export

    gates = (folder / "gate.json" for folder in (model, model.parent))
    export(daydream.load(model), out, next((gate for gate in gates if gate.is_file()), None), force)
    click.echo(f"Wrote {out}. Its README.md shows how to load it.")
