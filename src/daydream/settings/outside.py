"""The settings of an outside model, which is one that Daydream did not train, and of how it is prompted."""

import re
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from daydream.settings.base import Settings

# This matches the name of an outside model. Its groups are the kind of model, and the rest of the name.
OUTSIDE_MODEL_NAME = re.compile(r"(hf|openai|python):(.+)")
# This matches a name in braces. After a LaTeX command, as in \boxed{MOVE}, that is no placeholder.
_NAME_IN_BRACES = re.compile(r"(?P<latex_command>\\[A-Za-z]+)?\{ *[A-Za-z_][\w.-]*(?:![rsa])? *\}")
_PLACEHOLDERS = ("{moves}", "{side}")
_ENVIRONMENT_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

Notation = Literal["uci", "san", "pgn", "pgn-compact"]


class OutsideSettings(Settings):
    """Which outside model a tier examines, and how that model is asked for a move."""

    model: str | None = None
    """The model to examine: a Hugging Face model (`hf:NAME_OR_FOLDER`), one behind an OpenAI-compatible
    endpoint (`openai:MODEL`), or a Python object (`python:MODULE:OBJECT`). If it is set, the tier trains
    nothing."""
    notation: Notation = "uci"
    """How the game is written for the model: `uci` (`e2e4 e7e5`), `san` (`e4 e5`), `pgn` (`1. e4 e5 2.`) or
    `pgn-compact` (`;1.e4 e5 2.`)."""
    template: str | None = None
    """A prompt of your own. It must contain `{moves}`, which is replaced by the game so far. It may contain
    `{side}`, which is replaced by White or Black."""
    chat: bool = False
    """Whether to send the prompt as a chat message. If it is false, the prompt is text for the model to
    continue."""
    max_tokens: int | None = Field(default=None, ge=1)
    """The largest number of tokens in an answer. With null it is 16, except in a chat, where it is 32,768 for
    an endpoint and 8,192 for a Hugging Face model."""
    trust_remote_code: bool = False
    """Whether a Hugging Face model may run the Python code that comes with it."""
    device: Literal["auto", "cpu", "cuda", "mps"] = "cpu"
    """The device on which a Hugging Face model runs: `cpu`, `cuda`, `mps` or `auto`."""
    url: str | None = None
    """The base URL of the endpoint. With null, Daydream uses the environment variable `OPENAI_BASE_URL`, or
    OpenAI's own API if that is not set."""
    api_key_env: str | None = None
    """The name of the environment variable that holds the endpoint's [API key](../docs/outside.md#the-key).
    With null, `OPENAI_API_KEY` goes to OpenAI or to `OPENAI_BASE_URL`, and any other endpoint gets no key."""
    concurrency: int = Field(default=4, ge=1, le=256)
    """The largest number of requests that are sent to the endpoint at the same time."""
    retries: int = Field(default=5, ge=0)
    """How many times to retry a request after a rate limit, a timeout or a server error."""
    max_requests: int = Field(default=25_000, ge=0)
    """The run stops once the endpoint has been asked for this many answers, which limits its cost. Answers
    that earlier runs saved count towards it, and retries do not."""

    @field_validator("model")
    @classmethod
    def _check_model_name(cls, model: str | None) -> str | None:
        if model is not None and not OUTSIDE_MODEL_NAME.fullmatch(model):
            raise ValueError(f'"{model}" names no model. Give hf:NAME, openai:MODEL or python:MODULE:OBJECT')
        return model

    @field_validator("template")
    @classmethod
    def _check_placeholders(cls, template: str | None) -> str | None:
        if template is None:
            return None
        if "{moves}" not in template:
            raise ValueError("the template has no place for the game. Put {moves} in it")
        for match in _NAME_IN_BRACES.finditer(template):
            if match[0] not in _PLACEHOLDERS and not match["latex_command"]:
                raise ValueError(
                    f"the template has {match[0]}, which Daydream cannot fill in. "
                    "Use only {moves} and {side}"
                )
        return template

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("the URL needs a scheme and a host, like http://127.0.0.1:8000/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("the URL is recorded, so it may hold no secret. Name the key's variable instead")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _check_variable_name(cls, name: str | None) -> str | None:
        # The message must not quote the value, which may be the key itself.
        if name is not None and not _ENVIRONMENT_VARIABLE.fullmatch(name):
            raise ValueError(
                "give the name of the variable that holds the key, such as MY_KEY, and not the key"
            )
        return name

    @model_validator(mode="after")
    def _check_model_takes_prompt(self) -> Self:
        is_python_object = (self.model or "").startswith("python:")
        if is_python_object and (self.template or self.chat):
            raise ValueError(
                "a Python object is given a list of moves, and no prompt. Leave out template and chat"
            )
        return self
