"""Names a run by its tier and by the settings that set it apart, as in "micro temperature=1.5"."""

import re
from collections.abc import Mapping, Sequence

Params = Mapping[str, str]

# These params follow from other settings, or from the machine. One is named only if nothing else differs.
_DERIVED_PARAMS = ("code", "threads", "device", "engine", "corpus_sha256", "model_sha256", "sha256", "key")
_UNNAMED_PREFIXES = ("parameters", "dreamer.")
_AMBIGUOUS_ALONE = ("seed", "games")  # Several sections have these keys, so they are shown with the section.
_HASH_SUFFIXES = ("sha256", "code", "key")
_HASH_DIGITS_SHOWN = 7
_MAX_SETTINGS_SHOWN = 4


def run_name(tier: str, params: Params, others: Sequence[Params]) -> str:
    """Return the name for a run with these params. `others` are the params of the tier's other runs."""
    keys = sorted({key for other in others for key in _telling_keys(params, other)})
    words = [tier, *(_setting_in_words(key, params[key], keys) for key in keys[:_MAX_SETTINGS_SHOWN])]
    if len(keys) > _MAX_SETTINGS_SHOWN:
        words.append(f"and {len(keys) - _MAX_SETTINGS_SHOWN} more")
    return " ".join(words)


def _telling_keys(params: Params, other: Params) -> list[str]:
    """Return the keys that tell one run from another."""
    differing = [key for key in params if key in other and other[key] != params[key]]
    chosen = [
        key for key in differing if key not in _DERIVED_PARAMS and not key.startswith(_UNNAMED_PREFIXES)
    ]
    return chosen or [key for key in _DERIVED_PARAMS if key in differing][:1]


def _setting_in_words(key: str, value: str, all_keys: list[str]) -> str:
    short_key = key.rpartition(".")[2]
    namesakes = [other for other in all_keys if other.rpartition(".")[2] == short_key]
    if short_key not in _AMBIGUOUS_ALONE and len(namesakes) == 1:
        key = short_key
    if key.endswith(_HASH_SUFFIXES):
        value = value[:_HASH_DIGITS_SHOWN]
    elif re.fullmatch(r"-?\d+\.0", value):
        value = value.removesuffix(".0")  # The user wrote 0, and the settings made it 0.0.
    return f"{key}={value}"
