"""What one job does: it calls a stage's function with these files and settings."""

import inspect
import json
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from daydream.game.rules import Rules
from daydream.pipeline.hashing.code_hash import code_hash
from daydream.results.provenance import Provenance, content_hash, record_path
from daydream.settings import EngineSettings, Settings

# The settings under this key describe software that the stage uses. They are recorded, but not passed to it.
USES = "uses"


@dataclass(frozen=True)
class Call:
    """One call of a stage's function. Snakemake's process passes it to the job as JSON."""

    function: str  # The function's full dotted name.
    inputs: dict[str, list[str]]  # The input files, under the name of the argument that takes them.
    outputs: dict[str, str]  # The output files, likewise.
    settings: dict[str, Any]
    results_folder: str
    engine: dict[str, Any]  # Where the engine is and how long to wait for it. Neither changes a result.
    keep: bool = False  # Whether a result that is replaced is first copied to kept/.

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Call":
        return cls(**json.loads(text))

    @cached_property
    def code(self) -> str:
        """The hash of the code that the function can run."""
        return code_hash(self.function)

    @cached_property
    def first_output(self) -> Path:
        return Path(next(iter(self.outputs.values())))

    @cached_property
    def results_entry(self) -> Path:
        """The entry of results/ that the call writes: a tier's folder, or a file that compares tiers."""
        return Path(self.results_folder, self.first_output.relative_to(self.results_folder).parts[0])

    @cached_property
    def folder(self) -> Path:
        """The tier's folder, or results/ itself for a file that compares tiers."""
        return self.results_entry.parent if self.results_entry == self.first_output else self.results_entry

    @cached_property
    def results(self) -> dict[str, Path]:
        """The outputs, by their path inside `folder`."""
        return {str(path.relative_to(self.folder)): path for path in map(Path, self.outputs.values())}

    @cached_property
    def record_file(self) -> Path:
        return record_path(self.folder, next(iter(self.results)))

    def recorded(self) -> Provenance | None:
        """Return the record of what made the outputs that are there now."""
        return Provenance.read(self.record_file)

    def provenance(self, hash_of: Callable[[Path], str] = content_hash) -> Provenance:
        """Return the record that this call would leave, without its outputs."""
        inputs = {name: [hash_of(Path(path)) for path in paths] for name, paths in self.inputs.items()}
        return Provenance(self.function, self.code, self.settings, inputs, {})

    def bind(self, threads: int) -> tuple[Callable[..., Any], dict[str, Any]]:
        """Return the function and its arguments.

        Arguments are matched by name, but one of type XSettings takes the section x.
        A function may also ask for `threads` and `code`. Every setting must be taken by some argument.
        """
        module, _, name = self.function.rpartition(".")
        function = getattr(import_module(module), name)
        hints = get_type_hints(function)
        files_and_extras = self.inputs | self.outputs | {"threads": threads, "code": self.code}
        # The settings are recorded afterwards, so the function must not be able to change them.
        unused = deepcopy(self.settings)
        unused.pop(USES, None)
        engine = EngineSettings(**self.engine)
        arguments: dict[str, Any] = {}
        for argument in inspect.signature(function).parameters:
            kind = _without_none(hints[argument])
            if kind is EngineSettings:
                arguments[argument] = engine
            elif isinstance(kind, type) and issubclass(kind, Settings):
                section = kind.__name__.removesuffix("Settings").lower()
                arguments[argument] = kind(**unused.pop(section))
            else:
                value = files_and_extras[argument] if argument in files_and_extras else unused.pop(argument)
                arguments[argument] = _convert(value, kind, engine)
        if unused:
            raise TypeError(f"{self.function} has no argument for {', '.join(unused)}.")
        return function, arguments


def _without_none(hint: Any) -> Any:
    if isinstance(hint, UnionType):
        (hint,) = set(get_args(hint)) - {NoneType}
    return hint


def _convert(value: Any, kind: Any, engine: EngineSettings) -> Any:
    if get_origin(kind) in (list, Sequence):
        return [_convert(each, get_args(kind)[0], engine) for each in value]
    if kind is range:
        return range(*value)
    if kind is int:
        return int(value)  # Wildcards arrive as text.
    if kind not in (Path, Rules):
        return value
    if not value:
        return None
    path = Path(value if isinstance(value, str) else value[0])
    return Rules.read(path, engine) if kind is Rules else path
