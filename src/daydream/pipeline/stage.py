"""A stage: the function that a rule calls, and the settings that it is given."""

import re
import shlex
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any, Protocol

from pydantic import BaseModel
from snakemake.io import local

from daydream.pipeline.call import USES, Call
from daydream.pipeline.hashing.code_hash import code_hash
from daydream.pipeline.request import BuildRequest, Wildcards
from daydream.results.provenance import content_hash
from daydream.util.errors import DaydreamError, describe
from daydream.util.files import fingerprint

# A plan is a function of the `plans` package. It works out an input or a setting.
Plan = Callable[[BuildRequest, Wildcards], Any]

# A `script:` would load Snakemake in every job, so jobs are shell commands that start this file.
LAUNCHER = f"python -P {shlex.quote(str(Path(__file__).with_name('launch.py')))}"
# These inputs only tell Snakemake when to start the job. They are not passed to the stage's function.
_ORDERING_INPUTS = ("outdated", "model_is_kept")
_LINKS = ".links"  # See `as_input_files`.


class StopCommand(SystemExit):
    """Ends the command with one message. Snakemake would bury any other exception in a traceback."""


@contextmanager
def stopping_on_errors() -> Iterator[None]:
    """Turn an error that a user can act on into `StopCommand`."""
    try:
        yield
    except (DaydreamError, OSError) as error:
        raise StopCommand(describe(error)) from None


class StagePlanner(Protocol):
    """The part of `planning.Planner` that a stage uses."""

    @property
    def request(self) -> BuildRequest: ...

    def rule(self, name: str) -> Any: ...

    def plan(self, stage: "Stage", wildcards: dict[str, str]) -> str: ...


class Stage:
    """Gives one rule its directives: `if_outdated` for its input, `params`, and `command` for its shell.

    The rule's job calls `function`, which is a full dotted name. The other arguments say how:

    - `sections` are the parts of the config that the function is given, such as "harness".
    - `without` lists dotted keys of those sections that make no difference to this stage's result.
    - `others` are further arguments of the function. Each is a pattern such as "{tier}", or a plan.
    - With `keep`, a result that is replaced is copied to kept/, and comes back when its settings do.
    - `reads` is for a stage that reads more files than it waits for. They are recorded as its inputs.
    - `only` limits the stage to some tiers. There it takes the place of another stage with the same output.
    """

    def __init__(
        self,
        planner: StagePlanner,
        rule: str,
        function: str,
        *sections: str,
        without: Sequence[str] = (),
        keep: bool = False,
        reads: Plan | None = None,
        only: Callable[[BuildRequest, str], bool] | None = None,
        **others: str | Plan,
    ) -> None:
        self.rule_name = rule
        self.function = function
        self.reads = reads
        self.only = only
        self._planner = planner
        self._sections = sections
        self._without = without
        self._keep = keep
        self._others = others

    def if_outdated(self, wildcards: Wildcards) -> str:
        """Return an input that is newer than the result if, and only if, the result is outdated."""
        with stopping_on_errors():
            return self._planner.plan(self, dict(wildcards.items()))

    @property
    def params(self) -> dict[str, Any]:
        """The rule's params.

        Snakemake reruns a job if `settings` changes, and ignores those that take `input`.
        """

        def call(wildcards: Wildcards, input: Any, output: Any) -> str:
            return self._call(wildcards, dict(input.items()), dict(output.items())).to_json()

        return {
            "settings": lambda wildcards: self._settings(wildcards),
            "call": call,
            # A workflow that uses Daydream as a module may have renamed the rule.
            "launcher": lambda wildcards, input: f"{LAUNCHER} {self.rule.rule.name}",
        }

    @property
    def command(self) -> str:
        """The rule's shell command. It ends with the code's hash, so that Snakemake sees a change of code."""
        options = "--threads {threads} --log {log:q}"
        return f"{{params.launcher}} {options} <<< {{params.call:q}}  # code {code_hash(self.function)}"

    @cached_property
    def rule(self) -> Any:
        """The rule, as a Snakefile sees it in `rules`. It is None if a module left the rule out."""
        return self._planner.rule(self.rule_name)

    @cached_property
    def _output_patterns(self) -> list[re.Pattern[str]]:
        """A regular expression for each output, with a named group in place of each wildcard."""
        escaped = (re.escape(str(output)) for output in (self.rule.output if self.rule else []))
        return [re.compile(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/]+?)", pattern)) for pattern in escaped]

    def wildcards_for(self, path: str) -> dict[str, str] | None:
        """Return the wildcards with which this stage makes the file, or None if it does not make it."""
        for pattern in self._output_patterns:
            match = pattern.fullmatch(path)
            if match and (not self.only or self.only(self._planner.request, match["tier"])):
                return match.groupdict()
        return None

    def inputs(self, wildcards: dict[str, str]) -> dict[str, list[str]]:
        """Return the files that the job waits for, as the rule lists them."""
        found = {
            name: item(_Wildcards(wildcards)) if callable(item) else str(item).format(**wildcards)
            for name, item in self.rule.input.items()
            if name not in _ORDERING_INPUTS
        }
        return _as_lists(found)

    def outputs(self, wildcards: dict[str, str]) -> dict[str, str]:
        return {name: str(path).format(**wildcards) for name, path in self.rule.output.items()}

    def call(self, wildcards: dict[str, str]) -> Call:
        return self._call(_Wildcards(wildcards), self.inputs(wildcards), self.outputs(wildcards))

    def _call(self, wildcards: Wildcards, inputs: Mapping[str, Any], outputs: dict[str, str]) -> Call:
        request = self._planner.request
        if self.reads:
            inputs = {"read": self.reads(request, wildcards)}
        files = {
            name: list(map(_link_target, paths))
            for name, paths in _as_lists(inputs).items()
            if name not in _ORDERING_INPUTS
        }
        engine = request.config.engine.model_dump()
        settings = self._settings(wildcards)
        return Call(self.function, files, outputs, settings, str(request.results), engine, self._keep)

    def _settings(self, wildcards: Wildcards) -> dict[str, Any]:
        request = self._planner.request
        settings: dict[str, Any] = {}
        with stopping_on_errors():
            for name in self._sections:
                if name == "engine":
                    settings[USES] = _engine_identity(request.config.engine.path)
                else:
                    settings[name.rpartition(".")[2]] = look_up(request, wildcards, name)
            for name, value in self._others.items():
                if callable(value):
                    settings[name] = value(request, wildcards)
                else:
                    settings[name] = value.format_map(dict(wildcards.items()))
        for key in self._without:
            section, _, name = key.partition(".")
            del settings[section][name]
        return settings


class _Wildcards(dict[str, str]):
    """Like Snakemake's wildcards, these can be read as attributes."""

    __getattr__ = dict.__getitem__


def _as_lists(files: Mapping[str, Any]) -> dict[str, list[str]]:
    return {
        name: [str(paths)] if isinstance(paths, str) else list(map(str, paths))
        for name, paths in files.items()
    }


@cache
def _engine_identity(path: str | None) -> dict[str, str]:
    """Say which engine a stage uses.

    pyffish counts even if the config names another binary, because it judges the rule sets that the binary
    cannot.
    """
    identity = {"pyffish": metadata.version("pyffish")}
    if path is not None:
        binary = shutil.which(Path(path).expanduser())
        identity["engine_binary"] = content_hash(Path(binary))[:16] if binary else f"{path} (not found)"
    return identity


def look_up(request: BuildRequest, wildcards: Wildcards, name: str) -> Any:
    """Return the setting or section of a dotted name, from the whole config or else from the job's tier."""
    keys = name.split(".")
    found: Any = request.config if hasattr(request.config, keys[0]) else request.config.tier(wildcards.tier)
    for key in keys:
        found = getattr(found, key)
    return found.model_dump(mode="json") if isinstance(found, BaseModel) else found


def as_input_files(request: BuildRequest, paths: str | list[str]) -> list[str]:
    """Turn a plan's paths into inputs, to which a module's prefix is not added a second time.

    Snakemake takes braces in a file's name for a wildcard, and has no escape for them.
    So it is given a link to such a file, and the stage is given the file itself.
    """
    listed = [paths] if isinstance(paths, str) else paths
    return [local(_link_to(path, request.results) if "{" in path else path) for path in listed]


def _link_to(path: str, results: Path) -> str:
    target = Path(path).absolute()
    link = results / _LINKS / fingerprint(str(target))
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(target)
    return str(link)


def _link_target(path: str) -> str:
    return str(Path(path).readlink()) if Path(path).parent.name == _LINKS else path
