"""Decides which API key an endpoint is sent, if any.

There are two rules. The key in OPENAI_API_KEY goes only to OpenAI or to the endpoint in OPENAI_BASE_URL,
unless the user names that variable for another endpoint. And no key crosses a network unencrypted.
"""

import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from daydream.settings import OutsideSettings
from daydream.util.errors import DaydreamError

_OPENAI_KEY_VARIABLE = "OPENAI_API_KEY"
_OPENAI_URL_VARIABLE = "OPENAI_BASE_URL"
_OPENAI_URL = "https://api.openai.com/v1"
_HOW_TO_NAME_A_KEY = "--api-key-env, or the tier's outside.api_key_env"


@dataclass(frozen=True)
class EndpointAccess:
    """An endpoint's URL, and the key that may be sent to it."""

    url: str
    key: str = field(repr=False)  # This is empty if no key is sent.
    advice: str  # What to tell the user if the endpoint refuses access.
    # Whether the endpoint may have the headers that the `openai` package takes from OPENAI_* variables.
    gets_openai_headers: bool = False


def choose_access(settings: OutsideSettings) -> EndpointAccess:
    """Choose the URL and the key for a model. Raise DaydreamError if a key is needed and cannot be sent."""
    default_url = os.environ.get(_OPENAI_URL_VARIABLE, "").strip() or _OPENAI_URL
    url = settings.url or default_url
    if settings.api_key_env:
        return _access_with_named_key(url, settings.api_key_env)

    is_openai = _normalise_url(url) == _normalise_url(_OPENAI_URL)
    if not is_openai and _normalise_url(url) != _normalise_url(default_url):
        advice = (
            f"No key was sent: {_OPENAI_KEY_VARIABLE} goes only to OpenAI or to {_OPENAI_URL_VARIABLE}. "
            f"Name the variable that holds this endpoint's key with {_HOW_TO_NAME_A_KEY}."
        )
        return EndpointAccess(url, key="", advice=advice)
    if not _is_secure(url):
        advice = "No key was sent, since plain HTTP is not encrypted. Use https, or a tunnel to 127.0.0.1."
        return EndpointAccess(url, key="", advice=advice)

    key = _read_key(_OPENAI_KEY_VARIABLE)
    if is_openai and not key:
        raise DaydreamError(
            f"{settings.model} needs a key. Set {_OPENAI_KEY_VARIABLE}, "
            "or give the URL of a server of your own."
        )
    advice = f"Check {_OPENAI_KEY_VARIABLE}." if key else f"No key was sent. Set {_OPENAI_KEY_VARIABLE}."
    return EndpointAccess(url, key, advice, gets_openai_headers=True)


def is_loopback(url: str) -> bool:
    """Return whether a URL points to this machine."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_secure(url: str) -> bool:
    """Return whether a request to a URL is encrypted, or never leaves this machine."""
    return urlsplit(url).scheme == "https" or is_loopback(url)


def _access_with_named_key(url: str, variable: str) -> EndpointAccess:
    if not _is_secure(url):
        raise DaydreamError(
            f"A key would cross the network unencrypted, since {urlsplit(url).hostname} is asked over plain "
            "HTTP. Use https, or a tunnel to 127.0.0.1."
        )
    key = _read_key(variable)
    if not key:
        # A name with lower-case letters may be the key itself, given by mistake, so it is not quoted.
        subject = variable if variable.isupper() else "The variable that was named for the key"
        raise DaydreamError(f"{subject} is not set. Set it, or name another with {_HOW_TO_NAME_A_KEY}.")
    return EndpointAccess(url, key, f"Check {variable}.")


def _read_key(variable: str) -> str:
    """Return the key in an environment variable, or "" if the variable is not set."""
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise DaydreamError(f"{variable} holds a character that no key has. Set it again.")
    return key


def _normalise_url(url: str) -> tuple[str, str, str]:
    """Return a URL's scheme, host and path, in a form that two spellings of the same URL share.

    The path counts, since one gateway may serve many owners.
    """
    parts = urlsplit(url)
    default_port = ":443" if parts.scheme == "https" else ":80"
    host = parts.netloc.lower().removesuffix(default_port)
    return parts.scheme, host, parts.path.rstrip("/")
