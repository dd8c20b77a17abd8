"""A job as a call: a stage's function, its files by name, and its settings."""

import inspect
import json
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from daydream._configured import configured_engine
from daydream._paths import RESULTS
from daydream.game.rules import Rules
from daydream.settings import EngineSettings, Settings
from daydream.workflow.source import code_hash


@dataclass(frozen=True)
class Call:
    stage: str  # the function's full name
    inputs: dict[str, list[str]]
    outputs: dict[str, str]
    settings: dict[str, Any]
    keep: bool = False

    @classmethod
    def parse(cls, stage: str, given: str, keep: bool) -> "Call":
        return cls(stage, **json.loads(given), keep=keep)

    @property
    def code(self) -> str:
        return code_hash(self.stage.rpartition(".")[0])

    @cached_property
    def place(self) -> str:
        """The name in results/ that it writes under: a tier, or a file that compares tiers."""
        return Path(next(iter(self.outputs.values()))).relative_to(RESULTS).parts[0]

    @cached_property
    def folder(self) -> Path:
        place = RESULTS / self.place
        return RESULTS if str(place) in self.outputs.values() else place

    @cached_property
    def results(self) -> dict[str, Path]:
        """The outputs, by their path inside `folder`."""
        return {str(path.relative_to(self.folder)): path for path in map(Path, self.outputs.values())}

    def bind(self, threads: int) -> tuple[Callable[..., Any], dict[str, Any]]:
        """The function and its arguments.

        An argument is matched by name, but one of type XSettings takes the section x. `threads` and `code`
        go to a function that asks for them. Every setting must be taken.
        """
        module, _, name = self.stage.rpartition(".")
        function = getattr(import_module(module), name)
        hints = get_type_hints(function)
        others = self.inputs | self.outputs | {"threads": threads, "code": self.code}
        left = deepcopy(self.settings)  # they are recorded afterwards, so the function must not change them
        arguments = {}
        for argument in inspect.signature(function).parameters:
            kind = _without_none(hints[argument])
            if isinstance(kind, type) and issubclass(kind, Settings):
                arguments[argument] = _section(kind, left.pop(kind.__name__.removesuffix("Settings").lower()))
            else:
                value = others[argument] if argument in others else left.pop(argument)
                arguments[argument] = _convert(value, kind)
        if left:
            raise TypeError(f"{self.stage} has no argument for {', '.join(left)}.")
        return function, arguments


def _without_none(hint: Any) -> Any:
    if isinstance(hint, UnionType):
        (hint,) = set(get_args(hint)) - {NoneType}
    return hint


def _section(kind: type[Settings], content: dict[str, Any]) -> Settings:
    if kind is EngineSettings:  # its timeout is not among a call's settings, as it changes no result
        content = content | {"timeout": configured_engine().timeout}
    return kind(**content)


def _convert(value: Any, kind: Any) -> Any:
    if get_origin(kind) in (list, Sequence):
        return [_convert(each, get_args(kind)[0]) for each in value]
    if kind is range:
        return range(*value)
    if kind is int:
        return int(value)  # a wildcard is text
    if kind not in (Path, Rules):
        return value
    if not value:
        return None
    path = Path(value if isinstance(value, str) else value[0])
    return Rules.read(path) if kind is Rules else path
