"""One request to an OpenAI-compatible endpoint, with the habits of the servers that offer one."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from daydream.model.outside.backend import optional
from daydream.model.outside.endpoint.api_keys import access_to, is_loopback
from daydream.model.outside.service import EMPTY, FILTERED
from daydream.settings import OutsideSettings
from daydream.util.errors import DaydreamError
from daydream.util.text import printable

_PLAIN_HEADERS = re.compile(r"host|accept(-encoding)?|connection|content-(type|length)|user-agent")
# How a server's refusal names each field that we can do without.
_FIELD_NAMES = {
    "seed": r"(?<![a-z])seed\b",
    "temperature": r"\btemperature\b",
    "max_completion_tokens": r"max_?(completion_?|output_?|new_)?tokens|context length",
    "max_tokens": r"max_?(output_?|new_)?tokens|context length",
}


class Reply(NamedTuple):
    text: str
    hit_limit: bool  # Whether it stopped at the limit on tokens.
    failure: str | None
    changes: dict[str, Any]  # Each field that was not sent as asked, with what was sent. None is nothing.


class Client:
    """It leaves out or changes a field that the server refuses. The `openai` package waits and retries."""

    def __init__(self, settings: OutsideSettings) -> None:
        self._openai = optional("openai", "openai")
        self._settings = settings
        self._access = access_to(settings)
        self._refused: set[tuple[str, Any]] = set()  # Fields, each with its value if only that is refused.
        self._authorization = f"Bearer {self._access.key or 'none'}"
        http_client = self._openai.DefaultHttpxClient(
            # A proxy from the environment would carry a key for this machine over the network.
            trust_env=not is_loopback(self._access.url),
            event_hooks={"request": [self._withhold_headers], "response": [_give_error_its_status]},
        )
        self._client = self._openai.OpenAI(
            api_key=self._access.key or "none",
            base_url=self._access.url,
            max_retries=settings.retries,
            default_headers=None if self._access.trusted else {"Authorization": self._authorization},
            http_client=http_client,
        )
        base = self._client.base_url
        self.address = f"{base.scheme}://{base.netloc.decode()}{base.path.rstrip('/')}"

    def ask(self, request: dict[str, Any], max_tokens: int) -> Reply:
        asked = request | {"max_completion_tokens" if self._settings.chat else "max_tokens": max_tokens}
        while True:
            sent = self._acceptable(asked)
            changes = {key: sent.get(key) for key in asked | sent if sent.get(key) != asked.get(key)}
            if "max_completion_tokens" in changes:
                changes["max_tokens"] = sent.get("max_tokens")
            try:
                return Reply(*self._send(sent), changes)
            except self._openai.APIStatusError as error:
                if error.code == "content_filter":
                    return Reply("", False, FILTERED, changes)
                if error.status_code in (400, 422) and self._learn_refusal(sent, error.body):
                    continue
                problem = f"answered {error.status_code}: {self._said(error)}. {self._way_out(error)}"
            except self._openai.APIConnectionError:
                problem = "does not answer. Check the URL, and that the server runs."
            except (self._openai.OpenAIError, AttributeError, IndexError, KeyError, TypeError, ValueError):
                problem = (
                    "gave a reply that holds no completion. "
                    "Check that the URL is the API's, which often ends in /v1."
                )
            # It is raised outside the handlers, so that it carries no exception that holds the key.
            raise DaydreamError(f"{self.address} {problem}")

    def _send(self, body: dict[str, Any]) -> tuple[str, bool, str | None]:
        api = self._client.chat.completions if self._settings.chat else self._client.completions
        # The package's own types allow only text as the content, so the JSON is read as it came.
        choice = json.loads(api.with_raw_response.create(**body).content)["choices"][0]
        message = choice["message"] if self._settings.chat else {"content": choice["text"]}
        text = self._without_key(_text_of(message.get("content")))
        finish = choice.get("finish_reason")
        if finish == "content_filter" or (message.get("refusal") and not text):
            return text, False, FILTERED
        # An empty completion is the model ending the text, which is an answer.
        if self._settings.chat and finish != "length" and not text.strip():
            return text, False, EMPTY
        return text, finish == "length", None

    def _acceptable(self, asked: dict[str, Any]) -> dict[str, Any]:
        """The request, without what the server has refused so far."""
        sent = dict(asked)
        if ("seed", None) in self._refused:
            del sent["seed"]
        if ("temperature", sent["temperature"]) in self._refused:
            sent["temperature"] = 1.0
        if ("temperature", sent["temperature"]) in self._refused:
            del sent["temperature"]
        if ("max_completion_tokens", None) in self._refused:
            sent["max_tokens"] = sent.pop("max_completion_tokens")
        if ("max_tokens", None) in self._refused:
            del sent["max_tokens"]
        return sent

    def _learn_refusal(self, sent: dict[str, Any], error: object) -> bool:
        """Note the field that an error blames. Returns whether the request can go without it."""
        for field, pattern in _FIELD_NAMES.items():
            if field in sent and re.search(pattern, _message_of(error), re.I):
                # A limit that the user set is a limit on the bill, and a completion's default is too short.
                if field == "max_tokens" and (self._settings.max_tokens or not self._settings.chat):
                    return False
                self._refused.add((field, sent[field] if field == "temperature" else None))
                return True
        return False

    def _withhold_headers(self, request: Any) -> None:
        """The package adds headers from OpenAI's variables, which may hold secrets, to every request."""
        if self._access.trusted:
            return
        for name, value in list(request.headers.items()):
            is_our_key = self._access.key and (name, value) == ("authorization", self._authorization)
            if not is_our_key and not _PLAIN_HEADERS.fullmatch(name) and not name.startswith("x-stainless"):
                del request.headers[name]

    def _said(self, error: Any) -> str:
        said = self._without_key(_message_of(error.body) or error.message)
        return printable(" ".join(said.split()))[:300].rstrip(".")

    def _way_out(self, error: Any) -> str:
        if error.status_code in (401, 403):
            return self._access.advice
        if error.status_code in (402, 429):
            return "Check the quota, or lower the concurrency."
        if error.status_code >= 500:
            return "Try again later."
        if re.search(_FIELD_NAMES["max_completion_tokens"], _message_of(error.body), re.I):
            return "Lower --max-tokens, or the tier's outside.max_tokens."
        other = "completion" if self._settings.chat else "chat"
        return f"Check the URL, the model's name, and whether it is a {other} model."

    def _without_key(self, text: str) -> str:
        """A server may quote it back. A short one is a local server's dummy, and may well spell a move."""
        key = self._access.key
        return text.replace(key, "[key]") if len(key) >= 8 else text


def _give_error_its_status(response: Any) -> None:
    """OpenRouter sends errors inside a 200. With their own status, they are retried like any others."""
    if response.status_code != 200:
        return
    with suppress(ValueError, AttributeError, IndexError, KeyError, TypeError):
        body = json.loads(response.read())
        choice = (body.get("choices") or [{}])[0]
        error = body.get("error") or choice.get("error")
        if error or choice.get("finish_reason") == "error":
            code = str(error.get("code")) if isinstance(error, dict) else ""
            response.status_code = int(code) if re.fullmatch(r"[45]\d\d", code) else 502


def _text_of(content: Any) -> str:
    """Some servers send a list of chunks, of which only those of type "text" are the reply."""
    if isinstance(content, list):
        return "".join(chunk["text"] for chunk in content if chunk.get("type") == "text")
    return content or ""


def _message_of(error: object) -> str:
    """What an error's body says, however the server nests it, with the name of any field that it blames."""
    if isinstance(error, list):
        return " ".join(map(_message_of, error))
    if isinstance(error, dict):
        said = (error.get(key) for key in ("error", "detail", "message", "msg", "param", "loc"))
        return " ".join(_message_of(part) for part in said if part)
    return str(error or "")
