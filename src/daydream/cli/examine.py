"""`daydream examine`, which puts any model through the gate and the exam."""

import json
from pathlib import Path
from typing import Any

import click

from daydream.cli.options import encoding_option, force_option, trust_code_option
from daydream.util.files import read_text

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _read_price(_context: click.Context, _option: click.Parameter, text: str | None) -> list[float] | None:
    if text is None:
        return None
    try:
        prompt_price, completion_price = (float(part) for part in text.split(","))
    except ValueError:
        raise click.BadParameter("Give two numbers with a comma between them, such as 2.5,10.") from None
    return [prompt_price, completion_price]


def _read_fields(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    """Read each KEY=VALUE. A value is JSON if it can be, and otherwise text. An empty one becomes None."""
    fields = {}
    for text in texts:
        name, equals_sign, value = text.partition("=")
        if not name or not equals_sign:
            raise click.BadParameter(
                "Give KEY=VALUE, such as reasoning_effort=low, or KEY= to leave one out."
            )
        try:
            fields[name] = json.loads(value)
        except ValueError:
            fields[name] = value or None
    return fields


@click.command()
@click.argument("model")
@click.option(
    "-o", "--out", metavar="DIR", required=True, type=click.Path(path_type=Path), help="Where to write."
)
@click.option("--rules", metavar="NAME", help="The rule set.  [default: the model's own, or chess]")
@click.option(
    "--only",
    metavar="PARTS",
    help="Some of gate, panel, retries, changed-rules, exam and page, with commas.  "
    "[default: all that apply]",
)
@click.option("--dry-run", is_flag=True, help="Estimate the requests, tokens and cost, and send nothing.")
@click.option(
    "--protocol",
    type=click.Choice(["game-arena", "game-arena-explained"]),
    help="A named set of the options from --notation to --forfeit.",
)
@click.option(
    "--notation",
    type=click.Choice(["uci", "san", "pgn", "pgn-compact"], case_sensitive=False),
    help='"e2e4 e7e5", "e4 e5", "1. e4 e5 2." or ";1.e4 e5 2.".  [default: uci, or a checkpoint\'s own]',
)
@click.option(
    "--template",
    metavar="TEXT",
    help="A prompt of your own. It may hold {moves}, {side}, {fen}, {board}, {legal_moves} and {rules}.",
)
@click.option("--template-file", type=_FILE, help="The same, from a file.")
@encoding_option
@click.option("--chat", is_flag=True, default=None, help="Send the prompt as a chat message.")
@click.option("--attempts", type=click.IntRange(1), help="The tries in one turn.  [default: 20]")
@click.option(
    "--feedback", metavar="TEMPLATE", help="What a retry is told. It may hold {attempt} and {sentence}."
)
@click.option(
    "--forfeit/--no-forfeit", default=None, help="Lose the game after the last try.  [default: a random move]"
)
@click.option("--rule-text", metavar="TEXT", help="How the rule set differs from chess, for {rules}.")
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
@click.option("--meta", metavar="FILE", help="A nanoGPT checkpoint's meta.pkl.  [default: found beside it]")
@click.option("--url", help="An endpoint's base URL.  [default: $OPENAI_BASE_URL, or OpenAI's]")
@click.option("--api-key-env", metavar="NAME", help="The environment variable with the key for --url.")
@click.option("--concurrency", type=click.IntRange(1), help="Requests in flight at once.  [default: 4]")
@click.option("--retries", type=click.IntRange(0), help="Further tries of a request.  [default: 5]")
@click.option("--max-requests", type=click.IntRange(0), help="With those already saved.  [default: 25000]")
@click.option("--price", metavar="IN,OUT", callback=_read_price, help="For a million tokens of each kind.")
@click.option(
    "--max-cost", type=click.FloatRange(0, min_open=True), help="Stop at this cost. It needs --price."
)
@click.option(
    "--request",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_read_fields,
    help="A further field of each request, or KEY= to leave one out.",
)
@trust_code_option
@force_option
def examine(model: str, out: Path, template_file: Path | None, encoding: str | None, **options: Any) -> None:
    """Put MODEL through the gate, the panel and the exam, and draw its near-misses.

    MODEL is a Daydream model, hf:NAME_OR_FOLDER, nanogpt:PATH, openai:MODEL or python:MODULE:OBJECT.

    OPENAI_API_KEY is sent only to OpenAI or to OPENAI_BASE_URL. Any other endpoint gets the key that
    --api-key-env names. An endpoint's answers are saved in DIR, and are never asked for twice.
    """
    from daydream.api.examine import run

    if template_file:
        if options["template"]:
            raise click.UsageError("Give --template or --template-file, not both.")
        options["template"] = read_text(template_file, encoding).replace("\r\n", "\n").rstrip("\n")
    run.examine(model, out, options.pop("rules"), options, click.echo)
