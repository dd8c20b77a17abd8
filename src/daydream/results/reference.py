"""Generates docs/result-keys.md from the types of the result files. `make docs` runs it."""

import inspect
import pkgutil
from collections.abc import Iterator
from importlib import import_module
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from daydream import results
from daydream.results.base import ResultFile

_INTRODUCTION = """\
# The keys of the result files

This page lists every key of each JSON file that Daydream writes. [Files](files.md) says where each file lies.
Every file also has the key `format`, which is its version.
An optional key is left out where it does not apply.

`make docs` generates this page from the types in `src/daydream/results/`.
"""
_PLAIN_TYPES = {bool: "true or false", int: "integer", float: "number", str: "text", NoneType: "null"}


def reference() -> str:
    """Return the page: a section for each file, and then one for each kind of object inside the files."""
    for module in pkgutil.iter_modules(results.__path__):
        import_module(f"{results.__name__}.{module.name}")
    files = sorted(_file_types(ResultFile), key=lambda kind: kind.FILE_NAME)
    inner = {part for kind in files for part in _parts_of(kind)}
    lines = [_INTRODUCTION, " · ".join(_link(kind.FILE_NAME) for kind in files), ""]
    for file_type in files:
        lines += _section(f"## {file_type.FILE_NAME}", file_type)
    lines += ["## Objects inside the files", ""]
    for part in sorted(inner - set(files), key=lambda kind: kind.__name__):
        lines += _section(f"### {part.__name__}", part)
    return "\n".join(lines)


def _file_types(base: type[ResultFile]) -> Iterator[type[ResultFile]]:
    for kind in base.__subclasses__():
        if "FILE_NAME" in vars(kind):
            yield kind
        yield from _file_types(kind)


def _parts_of(kind: Any) -> Iterator[type[BaseModel]]:
    """Yield every model that a type holds, at any depth."""
    if _is_model(kind):
        yield kind
        inside = [field.annotation for field in kind.model_fields.values()]
    else:
        inside = list(get_args(kind))
    for each in inside:
        yield from _parts_of(each)


def _section(heading: str, kind: type[BaseModel]) -> list[str]:
    lines = [
        heading,
        "",
        inspect.cleandoc(kind.__doc__ or ""),
        "",
        "| Key | Type | Meaning |",
        "|---|---|---|",
    ]
    for name, field in kind.model_fields.items():
        if not field.description:
            raise ValueError(f"{kind.__name__}.{name} has no docstring. Give it one.")
        type_name = _type_name(field.annotation)
        if not field.is_required():
            type_name = f"{type_name.removesuffix(' or null')}, optional"
        meaning = " ".join(field.description.split())
        lines.append(f"| `{field.serialization_alias or name}` | {type_name} | {meaning} |")
    return [*lines, ""]


def _type_name(kind: Any) -> str:
    origin = get_origin(kind)
    arguments = get_args(kind)
    if _is_model(kind):
        return _link(getattr(kind, "FILE_NAME", kind.__name__))
    if origin is Annotated:
        return _type_name(arguments[0])
    if origin in (Union, UnionType):
        return " or ".join(map(_type_name, arguments)).replace("integer or number", "number")
    if origin is Literal:
        return " or ".join(f"`{value}`" for value in arguments)
    if origin is list:
        return f"list of {_type_name(arguments[0])}"
    if origin is tuple:
        return f"[{', '.join(map(_type_name, arguments))}]"
    if origin is dict:
        return "object" if arguments[1] is Any else f"object of {_type_name(arguments[1])}"
    return _PLAIN_TYPES[kind]


def _is_model(kind: Any) -> bool:
    return inspect.isclass(kind) and get_origin(kind) is None and issubclass(kind, BaseModel)


def _link(heading: str) -> str:
    anchor = "".join(char for char in heading.lower() if char.isalnum() or char in "_- ").replace(" ", "-")
    return f"[{heading}](#{anchor})"


if __name__ == "__main__":
    print(reference(), end="")
