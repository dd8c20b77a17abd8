"""`daydream play`, which serves the play page."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from daydream.cli.options import new_seed, open_model, open_rules, takes_sampling
from daydream.util.errors import DaydreamError

if TYPE_CHECKING:
    from daydream.play.server import PlayServer
    from daydream.results.gate import Gate

_DEFAULT_MODEL = Path("regular")


@click.command()
@click.argument("model", type=click.Path(path_type=Path), required=False)
@click.option(
    "--rules",
    metavar="NAME",
    help="Play a rule set with no model: a tier's, a section of variants.ini or a built-in variant.",
)
@takes_sampling
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="0.0.0.0 lets other machines in, as a container needs.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=8642, show_default=True, help="0 takes any.")
@click.option(
    "--browser/--no-browser", default=None, help="Open the page.  [default: from a desktop's terminal]"
)
def play(
    model: Path | None, rules: str | None, host: str, port: int, browser: bool | None, **options: Any
) -> None:
    """Play MODEL in a browser, or watch it play itself. The default is the shipped "regular".

    A model that can forget starts at forgetting 0.5, so that it has near-misses to show. With --forgetting 0
    it plays as well as it can.

    With --rules there is no model: play the engine, or another person at the same screen.
    """
    if not host.strip():  # An unset variable gives this, and a socket would take it for every address.
        raise click.UsageError("--host is empty. Give an address, or leave it out for this machine alone.")
    if rules is None:
        opened = _with_model(model or _DEFAULT_MODEL, options, host, port)
    else:
        given = [
            f"--{name.replace('_', '-')}"
            for name, value in options.items()
            if value is not None and name != "seed"
        ]
        if model is not None or given:
            useless = given[0] if model is None else "MODEL"
            raise click.UsageError(
                f"--rules plays with no model, so {useless} has no use. Leave one of them out."
            )
        opened = _with_engine(rules, options["seed"], host, port)
    with opened as server, suppress(KeyboardInterrupt):
        click.echo(f"Open {server.address.url} to play. Ctrl-C stops the server.")
        if not server.address.is_private:
            click.echo(f"Whoever can reach port {server.port} of this machine can play too.")
        if _at_a_desktop() if browser is None else browser:
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[server.address.url], daemon=True).start()
        server.serve_forever()


@contextmanager
def _with_model(model: Path, options: dict[str, Any], host: str, port: int) -> Iterator[PlayServer]:
    with _compiling_the_generator():
        dreamer, sampling_options = open_model(model, options)

        from daydream.play.dreamer_session import DreamerSession
        from daydream.play.server import PlayServer

        # The page calls the model by its tier, which is a part of its folder's path or of its URI.
        parts = model.resolve().parts if model.exists() else model.parts[:2]
        name = next((part for part in reversed(parts) if part not in ("model", "release")), model.name)
        session = DreamerSession(dreamer, name, sampling_options, _gate_beside(model))
        server = PlayServer(session, port, host)
        session.warm_up()
    with server:
        yield server


def _gate_beside(model: Path) -> Gate | None:
    """Return the gate of the tier or the release that a model is in, if it has one that can be read."""
    from daydream.model.folders import model_folder, pretrained_folder
    from daydream.results.gate import Gate

    try:
        folder = model_folder(pretrained_folder(model) or model.expanduser())
        return Gate.read_if_there(folder.resolve().parent / Gate.FILE_NAME)
    except (DaydreamError, OSError):
        # A model from MLflow has no folder, and any model can play with no gate.
        return None


@contextmanager
def _with_engine(name: str, seed: int | None, host: str, port: int) -> Iterator[PlayServer]:
    from daydream.play.engine_session import EngineSession
    from daydream.play.server import PlayServer

    session = EngineSession(*open_rules(name), new_seed() if seed is None else seed)
    with closing(session), PlayServer(session, port, host) as server:
        session.warm_up()
        yield server


@contextmanager
def _compiling_the_generator() -> Iterator[None]:
    """Let another process fill Numba's cache during the block.

    On a first run that takes as long as all the rest.
    """
    command = [sys.executable, "-P", "-m", "daydream.play.precompile"]
    # If it fails, this process compiles for itself, and meets the same error where it can be reported.
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as compiler:
        try:
            yield
            compiler.wait()
        finally:
            compiler.kill()


def _at_a_desktop() -> bool:
    """Tell whether a graphical browser can open.

    Elsewhere a text browser would start, and take over the terminal.
    """
    has_screen = sys.platform == "darwin" or bool(
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    )
    return has_screen and sys.stdout.isatty() and "SSH_CONNECTION" not in os.environ
