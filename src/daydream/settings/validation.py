"""Checks settings against their classes, and turns pydantic's errors into one line that a user can act on."""

from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from daydream.settings import Settings, Tier
from daydream.util.errors import suggest
from daydream.util.nested import Tree

AnySettings = TypeVar("AnySettings", bound=Settings)

INHERITANCE_KEYS = ("extends", "grid")  # A tier's entry may have these keys, which are not settings.


class ConfigMistake(Exception):
    """A mistake in the merged config. `load_config` catches it, and names the file that made it."""

    def __init__(self, keys: Sequence[object], problem: str) -> None:
        self.keys = tuple(map(str, keys))  # They lead from the top of the config to the mistake.
        self.problem = problem


def validate(section_type: type[AnySettings], content: Tree, keys: Sequence[str]) -> AnySettings:
    """Return `content` as settings, or raise ConfigMistake. `keys` say where in the config it stands."""
    try:
        return section_type.model_validate(content)
    except ValidationError as failure:
        raise _as_mistake(failure.errors()[0], section_type, keys) from None


def _as_mistake(
    error: ErrorDetails, section_type: type[Settings], section_keys: Sequence[str]
) -> ConfigMistake:
    # Follow the error's location down to a setting. Past that, it names a list's item or a union's member.
    keys = list(section_keys)
    current_type: Any = section_type
    for key in error["loc"]:
        fields = getattr(current_type, "model_fields", None)
        if fields is None:
            break
        if key not in fields:
            known = [*fields, *INHERITANCE_KEYS] if current_type is Tier else fields
            section = ".".join(keys) or "the config"
            return ConfigMistake(
                [*keys, key], f'{section} has no setting "{key}". {suggest(str(key), known)}'
            )
        keys.append(str(key))
        current_type = fields[key].annotation

    name = ".".join(keys)
    advice = error["msg"].replace("Input should", "It should")
    if error["type"] == "value_error":  # One of Daydream's own validators wrote the message.
        return ConfigMistake(keys, f"{name}: {advice.removeprefix('Value error, ')}.")
    if keys[-2:] == ["corpus", "source"]:  # Pydantic would describe only the first of the forms it may take.
        advice = "Give selfplay, lichess, alphazero, a file, a list of files, or {tier: NAME}"
    elif error["type"] == "model_type":  # A plain value stands where a section belongs.
        advice = f"It should hold settings: {', '.join(current_type.model_fields)}"
    value = "null" if error["input"] is None else repr(error["input"])
    return ConfigMistake(keys, f"{name} is {value}. {advice}.")
