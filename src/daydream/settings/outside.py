"""The settings of an outside model, which is one that Daydream did not train, and of how it is prompted."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from daydream.settings.base import Settings
from daydream.settings.protocols import named_protocol

# This matches the name of an outside model. Its groups are the kind of model, and the rest of the name.
OUTSIDE_MODEL_NAME = re.compile(r"(hf|nanogpt|openai|python):(.+)")
# This matches a name in braces. After a LaTeX command, as in \boxed{MOVE}, that is no placeholder.
_NAME_IN_BRACES = re.compile(r"(?P<latex_command>\\[A-Za-z]+)?\{ *[A-Za-z_][\w.-]*(?:![rsa])? *\}")
TEMPLATE_PLACEHOLDERS = ("{moves}", "{side}", "{fen}", "{board}", "{legal_moves}", "{rules}")
FEEDBACK_PLACEHOLDERS = ("{attempt}", "{sentence}")
_PLACEHOLDERS_FOR_THE_GAME = ("{moves}", "{fen}", "{board}")
# The fields of a request that say what is asked, or that would change the shape of the reply.
_RESERVED_REQUEST_FIELDS = ("model", "messages", "prompt", "stream", "n")
TOKEN_LIMIT_FIELDS = ("max_completion_tokens", "max_tokens")
_ENVIRONMENT_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

Notation = Literal["uci", "san", "pgn", "pgn-compact"]
Price = tuple[Annotated[float, Field(ge=0)], Annotated[float, Field(ge=0)]]


class OutsideSettings(Settings):
    """Which outside model a tier examines, and how that model is asked for a move."""

    model: str | None = None
    """The model to examine: a Hugging Face model (`hf:NAME_OR_FOLDER`), a nanoGPT checkpoint
    (`nanogpt:PATH`), a model behind an OpenAI-compatible endpoint (`openai:MODEL`), or a Python object
    (`python:MODULE:OBJECT`). If it is set, the tier trains nothing."""
    meta: str | None = None
    """The path of a nanoGPT checkpoint's `meta.pkl`, if Daydream does not find it by itself."""
    protocol: Literal["game-arena", "game-arena-explained"] | None = None
    """A [named protocol](../docs/language-models.md#protocols). It sets `notation`, `template`, `chat` and
    `feedback`, and also `harness.resample_cap` and `harness.forfeit`, unless you set them yourself."""
    notation: Notation = "uci"
    """How the game is written for the model: `uci` (`e2e4 e7e5`), `san` (`e4 e5`), `pgn` (`1. e4 e5 2.`) or
    `pgn-compact` (`;1.e4 e5 2.`)."""
    template: str | None = None
    """A prompt of your own. It must show the game, with `{moves}`, `{fen}` or `{board}`. It may also contain
    `{side}`, `{legal_moves}` and `{rules}`."""
    feedback: str | None = None
    """What a retry is told about each earlier attempt of its turn. It may contain `{attempt}`, and
    `{sentence}`, which says why the attempt is illegal. With null, a retry gets the same prompt again."""
    rule_text: str | None = None
    """The rule set in words, for `{rules}`. With null, Daydream uses its own wording, which it has for chess
    and the well-known variants."""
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
    price: Price | None = None
    """The price of a million prompt tokens and of a million completion tokens, as in `[2.5, 10]`. With it,
    results state their cost."""
    max_cost: float | None = Field(default=None, gt=0)
    """The run stops once the endpoint's answers have cost this much, in the currency of `price`. Answers that
    earlier runs saved count towards it."""
    request: dict[str, Any] = Field(default={})
    """Further fields for each request to the endpoint, such as `{reasoning_effort: low}`. A field that is
    null is left out of the request. Results record these, so they must hold no secret."""

    @property
    def source(self) -> str:
        """The prefix of the model's name: "hf", "nanogpt", "openai" or "python". It is "" with no model."""
        return (self.model or "").partition(":")[0]

    @model_validator(mode="before")
    @classmethod
    def _apply_named_protocol(cls, given: Any) -> Any:
        return named_protocol(given).outside | given if isinstance(given, dict) else given

    @field_validator("model")
    @classmethod
    def _check_model_name(cls, model: str | None) -> str | None:
        if model is not None and not OUTSIDE_MODEL_NAME.fullmatch(model):
            raise ValueError(
                f'"{model}" names no model. Give hf:NAME, nanogpt:PATH, openai:MODEL or python:MODULE:OBJECT'
            )
        return model

    @field_validator("template")
    @classmethod
    def _check_placeholders(cls, template: str | None) -> str | None:
        if template is None:
            return None
        _refuse_other_placeholders("template", template, TEMPLATE_PLACEHOLDERS)
        if not any(placeholder in template for placeholder in _PLACEHOLDERS_FOR_THE_GAME):
            raise ValueError("the template has no place for the game. Put {moves} in it, or {fen} or {board}")
        return template

    @field_validator("feedback")
    @classmethod
    def _check_feedback(cls, feedback: str | None) -> str | None:
        _refuse_other_placeholders("feedback", feedback or "", FEEDBACK_PLACEHOLDERS)
        return feedback or None

    @field_validator("request")
    @classmethod
    def _check_request_fields(cls, request: dict[str, Any]) -> dict[str, Any]:
        for name in _RESERVED_REQUEST_FIELDS:
            if name in request:
                raise ValueError(f'the field "{name}" of a request is for Daydream to set. Leave it out')
        for name in ("temperature", "seed", *TOKEN_LIMIT_FIELDS):
            if request.get(name) is not None and type(request[name]) not in (int, float):
                raise ValueError(f'the field "{name}" of a request is {request[name]!r}. Give a number')
        return request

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
    def _check_settings_suit_model(self) -> Self:
        source = self.source
        if source == "python" and (self.template or self.chat or self.feedback or self.rule_text):
            raise ValueError(
                "a Python object is given a list of moves, and no prompt. "
                "Leave out protocol, template, chat, feedback and rule_text"
            )
        if source not in ("", "openai") and (self.request or self.max_cost):
            raise ValueError("request and max_cost are for an openai: model. Leave them out")
        if source not in ("", "nanogpt") and self.meta:
            raise ValueError("meta is for a nanoGPT checkpoint. Leave it out")
        if self.max_cost and not self.price:
            raise ValueError("max_cost needs the price of the tokens. Give price too")
        return self


def _refuse_other_placeholders(setting: str, text: str, allowed: tuple[str, ...]) -> None:
    for match in _NAME_IN_BRACES.finditer(text):
        if match[0] not in allowed and not match["latex_command"]:
            raise ValueError(
                f"the {setting} has {match[0]}, which Daydream cannot fill in. "
                f"Use only {', '.join(allowed[:-1])} and {allowed[-1]}"
            )
