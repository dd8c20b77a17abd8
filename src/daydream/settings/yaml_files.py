"""Reading a config's YAML, within limits on its size and nesting."""

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from daydream.util.errors import DaydreamError
from daydream.util.files import read_text
from daydream.util.text import printable

MOST_BYTES = 1 << 20
MOST_VALUES = 200_000  # An alias counts as all that it stands for.
MOST_LEVELS = 32


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        # YAML lets the last of two equal keys win in silence.
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f'"{key.value}" is set twice', problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    text = _text_within_limits(path)
    try:
        content = deepcopy(_load(text))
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
    """Check only the limits. Any other mistake is left for the file's reader to report."""
    _text_within_limits(path)


def _text_within_limits(path: Path) -> str:
    if path.stat().st_size > MOST_BYTES:
        raise DaydreamError(
            f"{path} is larger than the limit of {MOST_BYTES:,} bytes. "
            "Use `extends` or a `grid` for many tiers."
        )
    # Text pasted from a page brings non-breaking spaces and curly quotes with it.
    text = read_text(path).translate(str.maketrans("\xa0“”", ' ""'))
    text = "\n".join(line.rstrip(" \t\r") for line in text.split("\n"))
    _require_small_text(text, path)
    return text


@lru_cache(maxsize=8)
def _load(text: str) -> Any:
    return yaml.load(text, _Loader)


@lru_cache(maxsize=8)
def _require_small_text(text: str, path: Path) -> None:
    with suppress(yaml.YAMLError):
        _require_shallow(text, path)
        # The nodes are counted before any value is built, since building expands each merge key.
        require_small(yaml.compose(text, _Loader), str(path))


def require_small(tree: Any, origin: str) -> None:
    """`tree` is made of dicts and lists, or of YAML's nodes. Its aliases may make it huge, or endless."""
    count = 0

    def visit(value: Any, holders: list[int]) -> None:
        nonlocal count
        count += 1
        if count > MOST_VALUES:
            raise DaydreamError(
                f"{origin} has more than the limit of {MOST_VALUES:,} values, once its aliases (*name) are "
                "expanded. Use fewer aliases within aliases."
            )
        if id(value) in holders:
            raise DaydreamError(
                f"{origin} has an alias (*name) inside the value that it stands for, so it never ends. "
                "Remove it."
            )
        children = _children(value)
        if children and len(holders) == MOST_LEVELS:
            raise _too_deep(origin)
        for child in children:
            visit(child, [*holders, id(value)])

    visit(tree, [])


def _children(value: Any) -> list[Any]:
    if isinstance(value, yaml.MappingNode):
        return [node for pair in value.value for node in pair]
    if isinstance(value, yaml.SequenceNode):
        return value.value
    if isinstance(value, Mapping):
        return list(value.values())
    return value if isinstance(value, list) else []


def _require_shallow(text: str, path: Path) -> None:
    """This reads events, which takes no recursion however deep the text nests."""
    depth = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > MOST_LEVELS:
            raise _too_deep(str(path))


def _too_deep(origin: str) -> DaydreamError:
    return DaydreamError(f"{origin} nests deeper than the limit of {MOST_LEVELS} levels. Flatten it.")
