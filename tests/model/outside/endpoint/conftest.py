import pytest

from daydream.model.outside.dreamer import OutsideDreamer
from daydream.settings import OutsideSettings

from support.outside_models import API_KEY, CHAT_TEMPLATE, MockEndpoint, answer_chat, answer_completion


@pytest.fixture
def chat_server(monkeypatch):
    """A mock chat model at a URL that no OPENAI_* variable names."""
    monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with MockEndpoint(answer_chat) as server:
        yield server


@pytest.fixture
def chat_dreamer(chat_server, rules_of, tmp_path):
    """Connect a new dreamer to the chat server. All of a test's dreamers share one file of saved answers."""

    def connect(**more):
        settings = OutsideSettings(
            model="openai:m", url=chat_server.url, chat=True, notation="san", template=CHAT_TEMPLATE, **more
        )
        return OutsideDreamer.connect(settings, rules_of("chess"), tmp_path)

    return connect


@pytest.fixture
def completion_server(monkeypatch):
    """A mock completion model at OPENAI_BASE_URL."""
    monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
    with MockEndpoint(answer_completion) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server


@pytest.fixture
def completion_backend(completion_server, rules_of, tmp_path):
    """Connect a new backend to the completion server. All of a test's share one file of saved answers."""

    def connect(model="openai:m", **more):
        settings = OutsideSettings(model=model, **more)
        return OutsideDreamer.connect(settings, rules_of("chess"), tmp_path).backend

    return connect
