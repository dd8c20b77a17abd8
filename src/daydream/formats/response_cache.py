"""The keys under which format 2 saved an endpoint's answers in answers.jsonl."""

from typing import Any

from daydream.util.files import fingerprint

_DEFAULT_CHAT_TOKENS = 1024


def format_2_keys(request: dict[str, Any], max_tokens: int) -> dict[int, str]:
    """Return the keys that a request's answer may have, by the limit on tokens that it was asked under.

    Today a key is the hash of the request without its limit. Format 2 hashed the limit too, and a hash
    cannot be converted. So two limits are tried: the current one, and format 2's default if that is lower.
    """
    limit_field = "max_completion_tokens" if "messages" in request else "max_tokens"
    limits = (max_tokens, min(max_tokens, _DEFAULT_CHAT_TOKENS))
    return {limit: fingerprint(request | {limit_field: limit}) for limit in limits}
