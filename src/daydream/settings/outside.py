"""Someone else's model, and how it is asked."""

import re
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from daydream.settings.base import Settings

SOURCE = re.compile(r"(hf|openai|python):(.+)")
# The first group is a LaTeX command, such as \boxed, whose braces are its own.
_PLACEHOLDER = re.compile(r"(\\[A-Za-z]+)?\{ *[A-Za-z_][\w.-]*(?:![rsa])? *\}")
Notation = Literal["uci", "san", "pgn", "pgn-compact"]


class OutsideSettings(Settings):
    model: str | None = None
    """`hf:NAME_OR_FOLDER`, `openai:MODEL` or `python:MODULE:OBJECT`. If set, the tier trains nothing."""
    notation: Notation = "uci"
    """How the game is written: `e2e4 e7e5`, `e4 e5`, `1. e4 e5 2.` or `;1.e4 e5 2.`, in that order."""
    template: str | None = None
    """A prompt of your own, with `{moves}` and perhaps `{side}` in it."""
    chat: bool = False
    """Whether the prompt is a chat message, and not a text to go on with."""
    max_tokens: int | None = Field(default=None, ge=1)
    """The longest answer. Null is 16. In a chat it is 32,768 at an endpoint and 8,192 for `hf:`."""
    trust_remote_code: bool = False
    """Lets a Hugging Face model run its own code."""
    device: Literal["auto", "cpu", "cuda", "mps"] = "cpu"
    """Where a Hugging Face model runs."""
    url: str | None = None
    """An endpoint's base URL. Null uses `OPENAI_BASE_URL`, or else OpenAI's."""
    api_key_env: str | None = None
    """The environment variable with the endpoint's key. With null, a `url` of your own gets no key."""
    concurrency: int = Field(default=4, ge=1, le=256)
    """Requests in flight at once."""
    retries: int = Field(default=5, ge=0)
    """Further tries of a request that meets a rate limit, a timeout or a server's error."""
    max_requests: int = Field(default=25_000, ge=0)
    """The most answers that an endpoint is asked for, counting those that earlier runs saved."""

    @field_validator("model")
    @classmethod
    def _known_source(cls, model: str | None) -> str | None:
        if model is not None and not SOURCE.fullmatch(model):
            raise ValueError(f'"{model}" names no model. Give hf:NAME, openai:MODEL or python:MODULE:OBJECT')
        return model

    @field_validator("template")
    @classmethod
    def _has_moves(cls, template: str | None) -> str | None:
        if template is not None and "{moves}" not in template:
            raise ValueError("the template has no place for the game. Put {moves} in it")
        for match in _PLACEHOLDER.finditer(template or ""):
            if match[0] not in ("{moves}", "{side}") and not match[1]:
                raise ValueError(
                    f"the template has {match[0]}, which Daydream cannot fill in. "
                    "Use only {moves} and {side}"
                )
        return template

    @field_validator("url")
    @classmethod
    def _no_secret(cls, url: str | None) -> str | None:
        parts = urlsplit(url or "")
        if url is not None and (parts.scheme not in ("http", "https") or not parts.hostname):
            raise ValueError("the URL needs a scheme and a host, like http://127.0.0.1:8000/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("the URL is recorded, so it may hold no secret. Name the key's variable instead")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _names_a_variable(cls, name: str | None) -> str | None:
        # The message must not quote the value, which may be the key itself.
        if name is not None and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise ValueError(
                "give the name of the variable that holds the key, such as MY_KEY, and not the key"
            )
        return name

    @model_validator(mode="after")
    def _takes_a_prompt(self) -> Self:
        if (self.model or "").startswith("python:") and (self.template or self.chat):
            raise ValueError(
                "a Python object is given a list of moves, and no prompt. Leave out template and chat"
            )
        return self
