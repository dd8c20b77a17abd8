"""Outside models for tests: two Hugging Face models, and a mock of an OpenAI-compatible endpoint."""

import json
import threading
import time
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import numpy as np
import pytest

import daydream
from daydream.model.outside.prompts import Prompt
from daydream.publishing.export import export

from support.stand_ins import Careless, board_after

SMALL_MODEL = "distilbert/distilgpt2"
API_KEY = "sk-test-0123456789abcdef"
CHAT_TEMPLATE = "Moves: {moves}"


@pytest.fixture(scope="session")
def exported(built, tmp_path_factory):
    """The Hugging Face folder that the tiny tier micro-gpt is exported to."""
    folder = tmp_path_factory.mktemp("export") / "gpt"
    tier = built("micro-gpt")
    export(daydream.load(tier), folder, tier / "gate.json")
    return folder


@pytest.fixture(scope="session")
def small_model(lacking):
    """The name of a real model on the hub, which has been downloaded."""
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(
            SMALL_MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"], ignore_patterns="*/*"
        )
    except Exception as error:
        lacking(f"{SMALL_MODEL} cannot be had: {error}")
    return SMALL_MODEL


class ReceivedRequest(NamedTuple):
    number: int  # Counted from 1.
    time: float
    path: str
    headers: Message
    body: dict


class MockEndpoint(ThreadingHTTPServer):
    """A server on loopback that records its requests.

    A test may replace `respond`, which takes a `ReceivedRequest` and returns a status and the JSON to send.
    """

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _MockHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.respond = respond
        self.retry_after = 0.01  # The seconds that a client is asked to wait after an error.
        self.requests = []
        self.in_flight = 0
        self.max_in_flight = 0
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        return self

    def __exit__(self, *error):
        self.stop()

    def stop(self):
        self.shutdown()
        self.server_close()


class _MockHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            number = len(server.requests) + 1
            request = ReceivedRequest(number, time.monotonic(), self.path, self.headers, body)
            server.requests.append(request)
            server.in_flight += 1
            server.max_in_flight = max(server.max_in_flight, server.in_flight)
        status, content = server.respond(request)
        with server.lock:
            server.in_flight -= 1
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After", str(server.retry_after))
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


def chat_reply(content, finish_reason="stop"):
    return 200, {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}


def refusal(message, status=400, **details):
    return status, {"error": {"message": message, **details}}


def refusal_that_quotes_the_key(request, status):
    return refusal(f"No, {request.headers['Authorization']}", status)


def moves_in_chat(request):
    """Return the moves in a request that was made with CHAT_TEMPLATE."""
    prompt = request.body["messages"][0]["content"]
    return tuple(prompt.split()[1:])


def first_legal_move(request):
    board = board_after(moves_in_chat(request))
    return board.san(next(iter(board.legal_moves)))


def answer_chat(request):
    """Respond as a chat model that always knows a legal move."""
    return chat_reply(f"I develop.\n\nFinal Answer: <answer>{first_legal_move(request)}</answer>")


def answer_only_at_temperature_1(request):
    if request.body["temperature"] != 1:
        return refusal("Only the default, 1, is supported.", param="temperature")
    return answer_chat(request)


def answer_completion(request):
    """Respond as a completion model that is sometimes wrong, and writes on after its move."""
    [move] = Careless().sample(request.body["prompt"].split(), 1, 1, request.body["seed"])
    return 200, {"choices": [{"text": f" {move} and so on"}]}


def prompt_of(moves, template="{moves}"):
    """Return the prompt for a list of moves in UCI or SAN."""
    return Prompt(tuple(moves), template.replace("{moves}", " ".join(moves)))


def sample_replies_to_e4(dreamer):
    """Ask a dreamer for Black's first move under 12 different seeds, and return the set of its moves."""
    state = dreamer.decode_state(["e2e4"])
    uniforms = np.arange(12).reshape(1, 12, 1) / 12  # [rows, attempts, 1]
    [samples] = state.sample([0], uniforms, dreamer.sampling(0.9))
    return {sample.move for sample in samples}
