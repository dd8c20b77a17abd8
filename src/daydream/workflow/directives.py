"""The words that the rules are written in."""

import json
import re
import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from daydream._errors import DaydreamError, describe
from daydream._files import fingerprint
from daydream._paths import RESULTS
from daydream.workflow.calls import Call
from daydream.workflow.request import Request, Wildcards

Plan = Callable[[Request, Wildcards], Any]
_LAUNCHER = shlex.quote(str(Path(__file__).with_name("launch.py"))).replace("{", "{{").replace("}", "}}")
_LINKS = RESULTS / ".links"
_STAGE = re.compile(r" (daydream\.[\w.]+) (--keep )?--threads .* <<< ")


def stage(function: str, keep: bool = False) -> str:
    """The command that calls `function` with the rule's inputs, outputs and settings, matched by name.

    With `keep`, each finished result is kept, and comes back in place of being made again. A `script:`
    would load Snakemake in every job, and an argument has no room for thousands of shards.
    """
    flags = "--keep " * keep + "--threads {threads} --log {log:q}"
    return f"python -P {_LAUNCHER} {function} {flags} <<< {{params.settings:q}}"


def call_of(command: str | None, params: Any) -> Call | None:
    """What a job will call, if its rule is a stage."""
    if not command or not (match := _STAGE.search(command)):
        return None
    return Call.parse(match[1], params.settings, keep=bool(match[2]))


def sections(
    request: Request,
    *names: str,
    without: Sequence[str] = (),
    reads: Plan | None = None,
    **others: str | Plan,
) -> Callable[..., str]:
    """What a stage is given: these parts of the config, less the dotted keys that it is `without`.

    `others` are patterns such as "{tier}", or plans. The names of the rule's files travel with them, since
    a shell line has its files only by position. If a stage `reads` more than it waits for, those files are
    recorded in place of its inputs.
    """

    def gather(request: Request, wildcards: Wildcards) -> dict[str, Any]:
        given = {name.rpartition(".")[2]: _look_up(request, wildcards, name) for name in names}
        for name, value in others.items():
            given[name] = (
                value(request, wildcards) if callable(value) else value.format_map(dict(wildcards.items()))
            )
        for key in without:
            section, _, name = key.partition(".")
            del given[section][name]
        given.get("engine", {}).pop("timeout", None)
        return given

    def as_json(wildcards: Wildcards, input: Any, output: Any) -> str:
        inputs = {name: [paths] if isinstance(paths, str) else list(paths) for name, paths in input.items()}
        inputs = {name: list(map(_behind_link, paths)) for name, paths in inputs.items()}
        if reads:
            inputs = {"read": planned(request, reads)(wildcards)}
        settings = planned(request, gather)(wildcards)
        return json.dumps({"inputs": inputs, "outputs": dict(output.items()), "settings": settings})

    return as_json


def setting(request: Request, name: str) -> Callable[[Wildcards], Any]:
    return planned(request, lambda request, wildcards: _look_up(request, wildcards, name))


def planned(request: Request, plan: Plan) -> Callable[[Wildcards], Any]:
    """A function of `daydream.workflow.plans`, as Snakemake calls one."""

    def follow(wildcards: Wildcards) -> Any:
        try:
            return plan(request, wildcards)
        except (DaydreamError, OSError) as error:
            # Snakemake would bury any other exception, or pass it over if an old result is there.
            sys.exit(describe(error))

    return follow


def user_files(request: Request, plan: Plan) -> Callable[[Wildcards], list[str]]:
    """A plan for input files that the user named.

    Snakemake takes braces in a file's name for a wildcard, and has no escape for them. So it is given a link
    to such a file, and the stage is given the file itself.
    """

    def linked(request: Request, wildcards: Wildcards) -> list[str]:
        found = plan(request, wildcards)
        paths = [found] if isinstance(found, str) else found
        return [_link_to(path) if "{" in path else path for path in paths]

    return planned(request, linked)


def _link_to(path: str) -> str:
    target = Path(path).absolute()
    link = _LINKS / fingerprint(str(target))
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(target)
    return str(link)


def _behind_link(path: str) -> str:
    return str(Path(path).readlink()) if Path(path).parent == _LINKS else path


def minutes(limit: int | Callable[[Wildcards], int]) -> Callable[..., int]:
    """A time limit, which each retry gets once more."""
    return lambda wildcards, attempt: attempt * (limit(wildcards) if callable(limit) else limit)


def _look_up(request: Request, wildcards: Wildcards, name: str) -> Any:
    """A dotted part of the job's tier, or else of the whole config."""
    keys = name.split(".")
    found: Any = request.config if hasattr(request.config, keys[0]) else request.config.tier(wildcards.tier)
    for key in keys:
        found = getattr(found, key)
    return found.model_dump(mode="json") if isinstance(found, BaseModel) else found
