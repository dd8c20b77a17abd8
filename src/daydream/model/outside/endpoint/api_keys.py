"""Which key an endpoint is sent, if any."""

import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from daydream.settings import OutsideSettings
from daydream.util.errors import DaydreamError

OPENAI_KEY = "OPENAI_API_KEY"
OPENAI_URL = "OPENAI_BASE_URL"
OPENAI_API = "https://api.openai.com/v1"
_HOW_TO_NAME = "--api-key-env, or the tier's outside.api_key_env"


@dataclass(frozen=True)
class Access:
    """An endpoint, and the key that may be sent to it."""

    url: str
    key: str = field(repr=False)  # It is empty if none is sent.
    advice: str  # What to tell the user if the endpoint refuses access.
    trusted: bool = False  # Whether it may have the other headers that OpenAI's variables set.


def access_to(settings: OutsideSettings) -> Access:
    """OPENAI_API_KEY goes only to OpenAI or OPENAI_BASE_URL. No key crosses a network unencrypted."""
    configured = os.environ.get(OPENAI_URL, "").strip() or OPENAI_API
    url = settings.url or configured
    is_private = urlsplit(url).scheme == "https" or is_loopback(url)
    if settings.api_key_env:
        return _with_named_key(url, settings.api_key_env, is_private)
    if _address(url) not in (_address(configured), _address(OPENAI_API)):
        return Access(
            url,
            "",
            f"No key was sent: {OPENAI_KEY} goes only to OpenAI or to {OPENAI_URL}. "
            f"Name the variable that holds this endpoint's key with {_HOW_TO_NAME}.",
        )
    if not is_private:
        return Access(
            url,
            "",
            "No key was sent, since plain HTTP is not encrypted. Use https, or a tunnel to 127.0.0.1.",
        )
    key = _key_in(OPENAI_KEY)
    if not key and _address(url) == _address(OPENAI_API):
        raise DaydreamError(
            f"{settings.model} needs a key. Set {OPENAI_KEY}, or give the URL of a server of your own."
        )
    advice = f"Check {OPENAI_KEY}." if key else f"No key was sent. Set {OPENAI_KEY}."
    return Access(url, key, advice, trusted=True)


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _with_named_key(url: str, variable: str, is_private: bool) -> Access:
    if not is_private:
        raise DaydreamError(
            f"A key would cross the network unencrypted, since {urlsplit(url).hostname} is asked over plain "
            "HTTP. Use https, or a tunnel to 127.0.0.1."
        )
    if not (key := _key_in(variable)):
        # A name with small letters may be the key itself, given by mistake.
        named = variable if variable.isupper() else "The variable that was named for the key"
        raise DaydreamError(f"{named} is not set. Set it, or name another with {_HOW_TO_NAME}.")
    return Access(url, key, f"Check {variable}.")


def _key_in(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise DaydreamError(f"{variable} holds a character that no key has. Set it again.")
    return key


def _address(url: str) -> tuple[str, str, str]:
    """What two spellings of one URL share. The path counts, since a gateway may serve many owners."""
    parts = urlsplit(url)
    default_port = ":443" if parts.scheme == "https" else ":80"
    return parts.scheme, parts.netloc.lower().removesuffix(default_port), parts.path.rstrip("/")
