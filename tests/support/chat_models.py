"""Mock chat models that read the prompts of `--protocol game-arena`, with python-chess as their rules."""

import re

import chess
import pytest

from support.outside_models import MockEndpoint
from support.stand_ins import board_after

ILLEGAL = "Ka1a8"  # No king can go so far.


def prompt_in(request):
    return request.body["messages"][0]["content"]


def fen_in(request):
    found = re.search(r"FEN is: (.+)", prompt_in(request))
    return found and found[1]


def board_in(request):
    """Return the position that a prompt's moves lead to."""
    movetext = re.search(r"moves so far are: (.+)", prompt_in(request))[1]
    return board_after(tuple(word for word in movetext.split() if not word.endswith(".")))


def legal_move(board: chess.Board):
    return board.san(next(iter(board.legal_moves)))


def counted_reply(request, move):
    """Reply with a move, and count a token for every two characters, as a server would report it."""
    text = f"Let me think.\nFinal Answer: {move}"
    usage = {"prompt_tokens": len(prompt_in(request)) // 2, "completion_tokens": len(text) // 2}
    request.body["counted"] = usage
    return 200, {"choices": [{"message": {"content": text}, "finish_reason": "stop"}], "usage": usage}


def always_legal(request):
    return counted_reply(request, legal_move(board_in(request)))


def never_legal(request):
    return counted_reply(request, ILLEGAL)


def needs_the_fen(request):
    return always_legal(request) if fen_in(request) else never_legal(request)


def needs_the_reason(request):
    """Err until a retry says why."""
    return always_legal(request) if "not a legal move here: " in prompt_in(request) else never_legal(request)


@pytest.fixture
def arena(monkeypatch):
    """A mock endpoint, whose `options` are those of `daydream.examine` for it under game-arena."""
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with MockEndpoint(always_legal) as server:
        server.options = {"url": server.url, "protocol": "game-arena"}
        yield server
