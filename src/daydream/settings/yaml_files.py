"""Reads a config's YAML file, within limits on its size and nesting.

The limits are needed because aliases (`*name`) let a small file stand for a huge value, or an endless one.
"""

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from daydream.util.errors import DaydreamError
from daydream.util.files import read_text
from daydream.util.nested import Tree
from daydream.util.text import printable

MAX_BYTES = 2**20
MAX_VALUES = 200_000  # An alias counts as all the values that it stands for.
MAX_DEPTH = 32

# Text that is pasted from a web page brings non-breaking spaces and curly quotes with it.
_PLAIN_PUNCTUATION = str.maketrans("\xa0“”", ' ""')


class _UniqueKeyLoader(yaml.SafeLoader):
    """A loader that refuses a key which is set twice. PyYAML would silently keep the last value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f'"{key.value}" is set twice', problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Tree:
    """Return a config file's content. Raise DaydreamError if it is malformed or exceeds a limit."""
    text = _read_text_within_limits(path)
    try:
        content = deepcopy(_parse(text))  # The parsed value is cached, and the caller may change its copy.
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "Indent with spaces, not tabs" if "\\t" in str(error.problem) else "Correct the YAML there"
        raise DaydreamError(f"{path}, line {line}: {printable(str(error.problem))}. {advice}.") from None
    except (yaml.YAMLError, ValueError):
        raise DaydreamError(f"{path} is not YAML text. Save it as plain UTF-8.") from None
    if not isinstance(content, dict | None):
        raise DaydreamError(f'{path} must hold "key: value" lines, such as "tiers:".')
    return content or {}


def require_small_file(path: Path) -> None:
    """Raise DaydreamError if a YAML file exceeds a limit. Mistakes of syntax are left to its reader."""
    _read_text_within_limits(path)


def check_value_limits(tree: Any, origin: str) -> None:
    """Raise DaydreamError if a value has too many parts, nests too deeply or contains itself.

    `tree` is made of dicts and lists, or of PyYAML's nodes. `origin` names its source in the message.
    """
    count = 0

    def visit(value: Any, ancestor_ids: list[int]) -> None:
        nonlocal count
        count += 1
        if count > MAX_VALUES:
            raise DaydreamError(
                f"{origin} has more than the limit of {MAX_VALUES:,} values, once its aliases (*name) are "
                "expanded. Use fewer aliases within aliases."
            )
        if id(value) in ancestor_ids:
            raise DaydreamError(
                f"{origin} has an alias (*name) inside the value that it stands for, so it never ends. "
                "Remove it."
            )
        children = _children(value)
        if children and len(ancestor_ids) == MAX_DEPTH:
            raise _too_deep_error(origin)
        for child in children:
            visit(child, [*ancestor_ids, id(value)])

    visit(tree, [])


def _children(value: Any) -> list[Any]:
    if isinstance(value, yaml.MappingNode):
        return [node for key_and_value in value.value for node in key_and_value]
    if isinstance(value, yaml.SequenceNode):
        return value.value
    if isinstance(value, Mapping):
        return list(value.values())
    return value if isinstance(value, list) else []


def _read_text_within_limits(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise DaydreamError(
            f"{path} is larger than the limit of {MAX_BYTES:,} bytes. "
            "Use `extends` or a `grid` for many tiers."
        )
    text = read_text(path).translate(_PLAIN_PUNCTUATION)
    text = "\n".join(line.rstrip(" \t\r") for line in text.split("\n"))  # PyYAML refuses a trailing tab.
    _check_text_limits(text, path)
    return text


@lru_cache(maxsize=8)
def _parse(text: str) -> Any:
    return yaml.load(text, _UniqueKeyLoader)


@lru_cache(maxsize=8)
def _check_text_limits(text: str, path: Path) -> None:
    with suppress(yaml.YAMLError):
        _check_text_depth(text, path)
        # The nodes are counted before any value is built, because building expands each merge key (<<).
        check_value_limits(yaml.compose(text, _UniqueKeyLoader), str(path))


def _check_text_depth(text: str, path: Path) -> None:
    """Check the nesting from the parser's events, which takes no recursion however deeply the text nests."""
    depth = 0
    for event in yaml.parse(text, _UniqueKeyLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > MAX_DEPTH:
            raise _too_deep_error(str(path))


def _too_deep_error(origin: str) -> DaydreamError:
    return DaydreamError(f"{origin} nests deeper than the limit of {MAX_DEPTH} levels. Flatten it.")
