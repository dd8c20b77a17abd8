"""Makes one request to an OpenAI-compatible endpoint, and copes with the ways in which servers differ."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any, NamedTuple

from daydream.model.outside.endpoint.api_keys import choose_access, is_loopback
from daydream.model.outside.service import EMPTY, FILTERED, RequestChanges, TokenCount
from daydream.settings import OutsideSettings
from daydream.util.errors import DaydreamError, import_optional
from daydream.util.text import printable

RequestBody = dict[str, Any]  # The JSON that is sent to the server.

_MAX_QUOTED_CHARS = 300  # An error quotes this much of the server's own message.
_MIN_REAL_KEY_CHARS = 8
# Reading JSON that lacks the expected shape raises one of these.
_BAD_JSON_ERRORS = (AttributeError, IndexError, KeyError, TypeError, ValueError)

# llama.cpp and vLLM cut off the unlikely tokens unless they are told not to, which would flatter a model's
# legal rate. These fields switch that off. Hosted services have no such defaults, and many refuse the fields.
_FILTERS_OFF = {"top_p": 1.0, "top_k": -1, "min_p": 0.0, "repetition_penalty": 1.0, "repeat_penalty": 1.0}

# The name of a header that holds no secret: "content-type", "user-agent".
_HARMLESS_HEADER = re.compile(r"host|accept(-encoding)?|connection|content-(type|length)|user-agent")
# The `openai` package describes itself and the platform in headers that start with this.
_PACKAGE_HEADER_PREFIX = "x-stainless"
# The HTTP status of an error: "429", "503".
_ERROR_STATUS = re.compile(r"[45]\d\d")
# For each field that a request can do without, how a server's error message blames that field.
_BLAME_PATTERNS = {
    # 'Unknown name "seed"', "random_seed is not allowed"
    "seed": re.compile(r"(?<![a-z])seed\b", re.I),
    # "temperature is not supported"
    "temperature": re.compile(r"\btemperature\b", re.I),
    # "max_completion_tokens is too large", "maxOutputTokens", "exceeds the context length"
    "max_completion_tokens": re.compile(r"max_?(completion_?|output_?|new_)?tokens|context length", re.I),
    # "max_tokens is too large", "max_new_tokens", "exceeds the context length"
    "max_tokens": re.compile(r"max_?(output_?|new_)?tokens|context length", re.I),
}


class EndpointReply(NamedTuple):
    """What an endpoint replied to one request."""

    text: str
    changes: RequestChanges
    hit_token_limit: bool = False
    failure: str | None = None  # FILTERED or EMPTY. The caller decides whether a reply was cut off.
    tokens: TokenCount | None = None  # None if the server did not count them.
    filters_off: Mapping[str, float] = {}  # The fields that were sent to switch off sampling filters.


class EndpointClient:
    """A connection to one endpoint.

    If the server refuses an optional field, the client changes the field or leaves it out from then on. The
    `openai` package does the waiting and retrying after a rate limit, a timeout or a server's error.
    """

    def __init__(self, settings: OutsideSettings) -> None:
        self._openai = import_optional("openai", "openai")
        self._settings = settings
        self._access = choose_access(settings)
        self._refused_fields: set[str] = set()
        self._refused_temperatures: set[float] = set()  # A server may refuse some values and accept others.
        is_local = is_loopback(self._access.url) or self._access.url.startswith("http:")
        # The further fields that a local server is sent, for as long as it accepts them.
        self._local_fields = {*_FILTERS_OFF, "max_tokens"} - settings.request.keys() if is_local else set()

        api_key = self._access.key or "none"  # The package insists on a key.
        self._authorization = f"Bearer {api_key}"
        # Setting this header overrides any that the package would take from OPENAI_* variables.
        headers = None if self._access.gets_openai_headers else {"Authorization": self._authorization}
        http_client = self._openai.DefaultHttpxClient(
            # A proxy from the environment would carry a key that is meant for this machine over the network.
            trust_env=not is_loopback(self._access.url),
            event_hooks={"request": [self._remove_secret_headers], "response": [_expose_error_inside_200]},
        )
        self._client = self._openai.OpenAI(
            api_key=api_key,
            base_url=self._access.url,
            max_retries=settings.retries,
            default_headers=headers,
            http_client=http_client,
        )
        url = self._client.base_url
        self.address = f"{url.scheme}://{url.netloc.decode()}{url.path.rstrip('/')}"

    def ask(self, request: RequestBody, max_tokens: int) -> EndpointReply:
        """Send a request with a limit on tokens. Raise DaydreamError if the server gives no reply."""
        limit_field = "max_completion_tokens" if self._settings.chat else "max_tokens"
        intended = request | {limit_field: max_tokens}
        while True:
            sent = self._adapt_to_refusals(intended)
            changes = _find_changes(intended, self._with_users_fields(sent))
            for_local_server = self._fields_for_local_server(sent)
            try:
                reply = self._send(self._with_users_fields(sent | for_local_server), changes)
                filters_off = {
                    name: value for name, value in _FILTERS_OFF.items() if name in for_local_server
                }
                return reply._replace(filters_off=filters_off)
            except self._openai.APIStatusError as error:
                if error.code == "content_filter":
                    return EndpointReply("", changes, failure=FILTERED)
                is_refusal = error.status_code in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
                if is_refusal and self._learn_refusal(sent, _error_message(error.body)):
                    continue
                if is_refusal and for_local_server:
                    self._drop_local_fields(for_local_server, _error_message(error.body))
                    continue
                problem = f"answered {error.status_code}: {self._quote(error)}. {self._advice_for(error)}"
            except self._openai.APIConnectionError:
                problem = "does not answer. Check the URL, and that the server runs."
            except (self._openai.OpenAIError, *_BAD_JSON_ERRORS):
                problem = (
                    "gave a reply that holds no completion. "
                    "Check that the URL is the API's, which often ends in /v1."
                )
            # This is raised outside the handlers, so that it is not chained to an exception with the key.
            raise DaydreamError(f"{self.address} {problem}")

    def _send(self, body: RequestBody, changes: RequestChanges) -> EndpointReply:
        api = self._client.chat.completions if self._settings.chat else self._client.completions
        # The package's `create` takes only the fields that OpenAI knows, except in `extra_body`.
        question = {name: body[name] for name in ("model", "messages", "prompt") if name in body}
        # Its types allow only text as the content, so the JSON is read as it came.
        response = json.loads(api.with_raw_response.create(**question, extra_body=body).content)
        reply = self._read_choice(response["choices"][0], changes)
        return reply._replace(tokens=_token_count(response.get("usage")))

    def _read_choice(self, choice: Any, changes: RequestChanges) -> EndpointReply:
        message = choice["message"] if self._settings.chat else {"content": choice["text"]}
        text = self._redact_key(_text_of(message.get("content")))
        finish_reason = choice.get("finish_reason")
        if finish_reason == "content_filter" or (message.get("refusal") and not text):
            return EndpointReply(text, changes, failure=FILTERED)
        if finish_reason == "length":
            return EndpointReply(text, changes, hit_token_limit=True)
        # An empty completion is not a failure: the model has ended the text, and that is its answer.
        if self._settings.chat and not text.strip():
            return EndpointReply(text, changes, failure=EMPTY)
        return EndpointReply(text, changes)

    def _with_users_fields(self, body: RequestBody) -> RequestBody:
        """Return a copy of a request with the fields of `outside.request`, of which a null removes one."""
        return {name: value for name, value in (body | self._settings.request).items() if value is not None}

    def _fields_for_local_server(self, body: RequestBody) -> RequestBody:
        """Return the fields to add to a request. Ollama ignores a limit unless it has the older name too."""
        limit = self._with_users_fields(body).get("max_completion_tokens")
        fields = _FILTERS_OFF | ({"max_tokens": limit} if limit else {})
        return {name: value for name, value in fields.items() if name in self._local_fields}

    def _drop_local_fields(self, sent: RequestBody, message: str) -> None:
        """From now on, leave out the fields that an error message names, or all if it names none."""
        self._local_fields -= {name for name in sent if name in message} or sent.keys()

    def _adapt_to_refusals(self, intended: RequestBody) -> RequestBody:
        """Return a copy of a request that avoids all that the server has refused so far."""
        body = dict(intended)
        if "seed" in self._refused_fields:
            del body["seed"]
        # Some models accept only a temperature of 1, and others accept none at all.
        if body["temperature"] in self._refused_temperatures:
            body["temperature"] = 1.0
        if body["temperature"] in self._refused_temperatures:
            del body["temperature"]
        # Some servers know a chat's limit only by its older name.
        if "max_completion_tokens" in self._refused_fields:
            body["max_tokens"] = body.pop("max_completion_tokens")
        if "max_tokens" in self._refused_fields:
            del body["max_tokens"]
        return body

    def _learn_refusal(self, sent: RequestBody, message: str) -> bool:
        """Remember the field that an error message blames. Return whether the request can go without it."""
        for field, blame in _BLAME_PATTERNS.items():
            if field not in sent or field in self._settings.request or not blame.search(message):
                continue
            # A limit that the user set is a limit on the bill. And if a completion is sent with no limit,
            # the server's default may be too short.
            if field == "max_tokens" and (self._settings.max_tokens or not self._settings.chat):
                return False
            if field == "temperature":
                self._refused_temperatures.add(sent[field])
            else:
                self._refused_fields.add(field)
            return True
        return False

    def _remove_secret_headers(self, request: Any) -> None:
        """Remove the headers that come from OPENAI_* variables, unless this endpoint may have them."""
        if self._access.gets_openai_headers:
            return
        for name, value in list(request.headers.items()):
            is_chosen_key = self._access.key and name == "authorization" and value == self._authorization
            is_harmless = _HARMLESS_HEADER.fullmatch(name) or name.startswith(_PACKAGE_HEADER_PREFIX)
            if not is_chosen_key and not is_harmless:
                del request.headers[name]

    def _quote(self, error: Any) -> str:
        """Return the server's own words for an error, as one short line that is safe to print."""
        message = self._redact_key(_error_message(error.body) or error.message)
        line = printable(" ".join(message.split()))
        return line[:_MAX_QUOTED_CHARS].rstrip(".")

    def _advice_for(self, error: Any) -> str:
        if error.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return self._access.advice
        if error.status_code in (HTTPStatus.PAYMENT_REQUIRED, HTTPStatus.TOO_MANY_REQUESTS):
            return "Check the quota, or lower the concurrency."
        if error.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return "Try again later."
        if _BLAME_PATTERNS["max_completion_tokens"].search(_error_message(error.body)):
            return "Lower --max-tokens, or the tier's outside.max_tokens."
        other_kind = "completion" if self._settings.chat else "chat"
        return f"Check the URL, the model's name, and whether it is a {other_kind} model."

    def _redact_key(self, text: str) -> str:
        """Hide the key, which a server may quote back."""
        key = self._access.key
        # A short key is a placeholder for a local server, and might also be a part of a move.
        return text.replace(key, "[key]") if len(key) >= _MIN_REAL_KEY_CHARS else text


def _find_changes(intended: RequestBody, sent: RequestBody) -> RequestChanges:
    """Return those of Daydream's own fields that were sent with another value, or not at all."""
    changes = {field: sent.get(field) for field in _BLAME_PATTERNS if sent.get(field) != intended.get(field)}
    if "max_completion_tokens" in changes:
        # Results call the limit "max_tokens", so they need that entry even if no limit was sent.
        changes["max_tokens"] = sent.get("max_tokens")
    return changes


def _token_count(usage: Any) -> TokenCount | None:
    """Read a reply's `usage`. Some servers count the reasoning only in the total, though they bill it."""
    try:
        prompt = int(usage["prompt_tokens"])
        completion = int(usage["completion_tokens"])
        return TokenCount(prompt, max(completion, int(usage.get("total_tokens") or 0) - prompt))
    except _BAD_JSON_ERRORS:
        return None


def _expose_error_inside_200(response: Any) -> None:
    """Give an error that came with the status 200, as OpenRouter's do, a status under which it is handled."""
    if response.status_code != HTTPStatus.OK:
        return
    with suppress(*_BAD_JSON_ERRORS):
        body = json.loads(response.read())
        choice = (body.get("choices") or [{}])[0]
        error = body.get("error") or choice.get("error")
        if error or choice.get("finish_reason") == "error":
            code = str(error.get("code")) if isinstance(error, dict) else ""
            response.status_code = (
                int(code) if _ERROR_STATUS.fullmatch(code) else HTTPStatus.BAD_GATEWAY.value
            )


def _text_of(content: Any) -> str:
    """Return a message's text. Some servers send a list of chunks, of which only the "text" ones count."""
    if isinstance(content, list):
        return "".join(chunk["text"] for chunk in content if chunk.get("type") == "text")
    return content or ""


def _error_message(body: object) -> str:
    """Return what an error's body says, however the server nests it, with the name of any field it blames."""
    if isinstance(body, list):
        return " ".join(_error_message(part) for part in body)
    if isinstance(body, dict):
        parts = (body.get(key) for key in ("error", "detail", "message", "msg", "param", "loc"))
        return " ".join(_error_message(part) for part in parts if part)
    return str(body or "")
