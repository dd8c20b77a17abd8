"""A run's name: its tier, and then what sets it apart from the tier's other runs."""

from collections.abc import Mapping, Sequence

# These follow from other settings, or from the machine. They are named only where nothing else differs.
_FOLLOWING = ("code", "threads", "device", "engine", "corpus_sha256", "model_sha256", "sha256", "key")
_NEVER = ("parameters", "dreamer.")
_MOST = 4
Params = Mapping[str, str]


def run_name(tier: str, params: Params, others: Sequence[Params]) -> str:
    telling: list[str] = []
    for other in others:
        differing = [key for key in params if other.get(key, params[key]) != params[key]]
        chosen = [key for key in differing if key not in _FOLLOWING and not key.startswith(_NEVER)]
        telling += chosen or [key for key in _FOLLOWING if key in differing][:1]
    keys = sorted(set(telling))
    words = [_word(key, params[key], keys) for key in keys[:_MOST]]
    return " ".join([tier, *words, *([f"and {len(keys) - _MOST} more"] if len(keys) > _MOST else [])])


def _word(key: str, value: str, keys: list[str]) -> str:
    last = key.rpartition(".")[2]
    plain = last not in ("seed", "games") and sum(other.rpartition(".")[2] == last for other in keys) == 1
    return f"{last if plain else key}={value[:7] if key.endswith(('sha256', 'code', 'key')) else value}"
