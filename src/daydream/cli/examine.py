"""`daydream examine`, which puts any model through the gate and the exam."""

from pathlib import Path
from typing import Any

import click

import daydream
from daydream.cli.options import encoding_option, force_option, trust_code_option
from daydream.util.files import read_text

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("model")
@click.option(
    "-o", "--out", metavar="DIR", required=True, type=click.Path(path_type=Path), help="Where to write."
)
@click.option("--rules", metavar="NAME", help="The rule set.  [default: the model's own, or chess]")
@click.option(
    "--notation",
    type=click.Choice(["uci", "san", "pgn", "pgn-compact"], case_sensitive=False),
    help='"e2e4 e7e5", "e4 e5", "1. e4 e5 2." or ";1.e4 e5 2.".  [default: uci]',
)
@click.option("--template", metavar="TEXT", help="A prompt of your own, with {moves} and perhaps {side}.")
@click.option("--template-file", type=_FILE, help="The same, from a file.")
@encoding_option
@click.option("--chat", is_flag=True, default=None, help="Send the prompt as a chat message.")
@click.option("--games", type=click.IntRange(1), default=200, show_default=True, help="Games for the gate.")
@click.option(
    "--temperature", type=click.FloatRange(0), default=0.9, show_default=True, help="In those games."
)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True)
@click.option(
    "--exam-games",
    type=click.IntRange(1),
    help="The exam's size.  [default: 200, or 20 for an outside model; at most --games]",
)
@click.option("--task", type=_FILE, help="A BIG-bench chess_state_tracking file, to add to the exam.")
@click.option(
    "--max-tokens",
    type=click.IntRange(1),
    help="The longest reply, with its thoughts.  [default: 16; in a chat, 32768, or 8192 for hf:]",
)
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda", "mps"]), help="For hf:.  [default: cpu]")
@click.option("--trust-remote-code", is_flag=True, default=None, help="Let an hf: model run its own code.")
@click.option("--url", help="An endpoint's base URL.  [default: $OPENAI_BASE_URL, or OpenAI's]")
@click.option("--api-key-env", metavar="NAME", help="The environment variable with the key for --url.")
@click.option("--concurrency", type=click.IntRange(1), help="Requests in flight at once.  [default: 4]")
@click.option("--retries", type=click.IntRange(0), help="Further tries of a request.  [default: 5]")
@click.option("--max-requests", type=click.IntRange(0), help="With those already saved.  [default: 25000]")
@trust_code_option
@force_option
def examine(model: str, out: Path, template_file: Path | None, encoding: str | None, **options: Any) -> None:
    """Put MODEL through the gate and the exam, and draw its near-misses.

    MODEL is a Daydream model, hf:NAME_OR_FOLDER, openai:MODEL or python:MODULE:OBJECT.

    OPENAI_API_KEY is sent only to OpenAI or to OPENAI_BASE_URL. Any other endpoint gets the key that
    --api-key-env names. An endpoint's answers are saved in DIR, and are never asked for twice.
    """
    from daydream.results.exam import Exam
    from daydream.results.exam_figures import exam_figures
    from daydream.util.tables import aligned_lines

    if template_file:
        if options["template"]:
            raise click.UsageError("Give --template or --template-file, not both.")
        options["template"] = read_text(template_file, encoding).replace("\r\n", "\n").rstrip("\n")
    daydream.examine(model, out, **{name: value for name, value in options.items() if value is not None})
    rows = []
    part = ""
    for row in exam_figures(Exam.read(out / Exam.FILE_NAME)):
        rows.append((row.part if row.part != part else "", row.measure, row.in_words()))
        part = row.part
    click.echo("\n".join(aligned_lines(rows, "<<<")))
    for page in ("dream.html", "exam.html"):
        click.echo(f"Open {(out / page).absolute()}")
