"""Which key an endpoint is sent. The tests that name other hosts make no request."""

from urllib.parse import urlsplit

import pytest

from daydream import DaydreamError
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.outside.endpoint.api_keys import choose_access
from daydream.settings import OutsideSettings

from support.outside_models import API_KEY, refusal, sample_replies_to_e4

OTHER_KEY = "other-0123456789abcdef"


def test_another_endpoint_gets_nothing_of_openais_and_a_401_says_so(chat_server, chat_dreamer, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", API_KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"Authorization: Bearer {API_KEY}\nX-Gateway-Key: {API_KEY}")
    chat_server.respond = lambda _: refusal("Who are you?", 401)
    with pytest.raises(DaydreamError, match=r"401.*No key was sent.*--api-key-env"):
        sample_replies_to_e4(chat_dreamer())
    assert {request.headers["Authorization"] for request in chat_server.requests} == {None}

    monkeypatch.setenv("MY_KEY", OTHER_KEY)
    with pytest.raises(DaydreamError, match="Check MY_KEY"):
        sample_replies_to_e4(chat_dreamer(api_key_env="MY_KEY"))
    assert chat_server.requests[-1].headers["Authorization"] == f"Bearer {OTHER_KEY}"
    for request in chat_server.requests:
        assert API_KEY not in str(request.headers)


def test_a_key_for_this_machine_goes_through_no_proxy(chat_server, chat_dreamer, monkeypatch):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", chat_server.url.removesuffix("/v1"))
    sample_replies_to_e4(chat_dreamer(api_key_env="OPENAI_API_KEY"))
    # A request to a proxy would have the whole URL as its path.
    assert {urlsplit(request.path).netloc for request in chat_server.requests} == {""}


@pytest.mark.parametrize(
    ("base_url", "url", "is_sent"),
    [
        (None, None, True),
        (None, "https://API.openai.com:443/v1/", True),
        (None, "http://api.openai.com/v1", False),
        (None, "https://api.openai.com.example/v1", False),
        (None, "http://localhost:8000/v1", False),
        ("https://gateway.example/mine", None, True),
        ("https://gateway.example/mine", "https://gateway.example/mine/", True),
        ("https://gateway.example/mine", "https://gateway.example/theirs", False),
        ("http://127.0.0.1:8000/v1", None, True),
        ("http://gpu.example:8000/v1", None, False),
    ],
)
def test_where_openais_key_goes(monkeypatch, base_url, url, is_sent):
    monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", base_url or "")
    access = choose_access(OutsideSettings(model="openai:m", url=url))
    assert access.key == (API_KEY if is_sent else "")


def test_openai_itself_needs_a_key(rules_of, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(DaydreamError, match="needs a key"):
        OutsideDreamer.connect(OutsideSettings(model="openai:m"), rules_of("chess"), tmp_path)


@pytest.mark.parametrize(
    ("url", "variable", "message"),
    [
        ("http://gpu.example/v1", "MY_KEY", "unencrypted"),
        ("https://gpu.example/v1", "ABSENT", "ABSENT is not set"),
    ],
)
def test_a_named_key_that_cannot_be_sent_is_refused(monkeypatch, url, variable, message):
    monkeypatch.setenv("MY_KEY", OTHER_KEY)
    with pytest.raises(DaydreamError, match=message):
        choose_access(OutsideSettings(model="openai:m", url=url, api_key_env=variable))
