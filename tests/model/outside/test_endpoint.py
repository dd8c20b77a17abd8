"""Endpoints on loopback: a scripted one for faults, and `transformers serve` as a real one."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests

import daydream
from daydream import DaydreamError
from daydream.model.outside.backend import Question
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.settings import OutsideSettings

from support.stand_ins import Careless

pytestmark = pytest.mark.slow

KEY = "sk-test-0123456789abcdef"
QUESTIONS = [Question(("e2e4",), [seed]) for seed in range(12)]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.asked.append((time.monotonic(), body))
            server.keys.add(self.headers["Authorization"])
            server.busy += 1
            server.most_busy = max(server.most_busy, server.busy)
            status = server.status(len(server.asked))
        server.wait()
        if status != 200:
            reply = {"error": {"message": f"No, {self.headers['Authorization']}"}}
        else:
            [move] = Careless().sample(body["prompt"].split(), 1, 1, body["seed"])
            reply = {"choices": [{"text": f" {move} and so on"}]}
        with server.lock:
            server.busy -= 1
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After", str(server.retry_after))
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(
            lock=threading.Lock(), asked=[], keys=set(), busy=0, most_busy=0, retry_after=0.01
        )
        server.status, server.wait = lambda _: 200, lambda: None
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def backend(rules_of, tmp_path):
    def connect(model="openai:m", **settings):
        return OutsideDreamer.connect(
            OutsideSettings(model=model, **settings), rules_of("chess"), tmp_path
        ).backend

    return connect


def test_a_capped_run_resumes_without_paying_twice_and_writes_no_key(server, tmp_path):
    with pytest.raises(DaydreamError, match=r"cap of 30 requests.*goes on from the answers that are saved"):
        daydream.examine("openai:m", tmp_path, games=2, exam_games=1, max_requests=30)
    assert len(server.asked) == 30
    with (tmp_path / "answers.jsonl").open("a") as file:
        file.write('{"asked": "cut sho')
    gate = daydream.examine("openai:m", tmp_path, games=2, exam_games=1)
    bodies = [json.dumps(body) for _, body in server.asked]
    assert len(set(bodies)) == len(bodies) > 300
    assert daydream.examine("openai:m", tmp_path, games=2, exam_games=1, max_requests=0) == gate
    assert len(server.asked) == len(bodies)
    assert 0.6 < gate["legal_move_rate"]["rate"] < 1
    assert server.keys == {f"Bearer {KEY}"}
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


def test_as_many_requests_are_in_flight_as_are_allowed(server, backend):
    together = threading.Barrier(3, timeout=30)
    server.wait = lambda: (together.wait(), time.sleep(0.05))
    backend(concurrency=3).answer(QUESTIONS, 1)
    assert server.most_busy == 3


def test_a_rate_limit_is_waited_out_as_the_server_asks(server, backend):
    server.status, server.retry_after = lambda number: {1: 429, 2: 503}.get(number, 200), 1.2
    [[answer]] = backend().answer(QUESTIONS[:1], 1)
    assert answer.text == Careless().sample(["e2e4"], 1, 1, 0)[0]
    first, second, _ = (when for when, _ in server.asked)
    assert second - first >= 1.2


@pytest.mark.parametrize(
    ("status", "tries", "message"),
    [(401, 1, "Check OPENAI_API_KEY"), (404, 1, "whether it is a chat model"), (500, 3, "Try again later")],
)
def test_a_refusal_stops_the_run_and_keeps_what_was_paid_for(server, backend, status, tries, message):
    server.status = lambda number: 200 if number <= 5 else status
    with pytest.raises(DaydreamError, match=message) as raised:
        backend(concurrency=1, retries=2).answer(QUESTIONS, 1)
    assert KEY not in str(raised.value)
    assert raised.value.__context__ is None
    assert len(server.asked) == 5 + tries
    server.status = lambda _: 200
    backend().answer(QUESTIONS, 1)
    assert len(server.asked) == 12 + tries
    backend("openai:another").answer(QUESTIONS, 1)
    assert len(server.asked) == 24 + tries


def test_no_key_and_no_server(server, backend, monkeypatch):
    server.shutdown()
    server.server_close()
    with pytest.raises(DaydreamError, match="does not answer"):
        backend(retries=0).answer(QUESTIONS, 1)
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(DaydreamError, match="needs a key"):
        backend()


def test_a_real_server_gives_the_moves_of_the_model_that_it_serves(built, exported, tmp_path):
    folder = shutil.copytree(exported, tmp_path / "served")
    (folder / "chat_template.jinja").write_text("<s>{{ messages[0].content }}")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    serve = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        folder,
        "--host",
        "127.0.0.1",
        "--port",
        port,
    ]
    log, env = tmp_path / "log", os.environ | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    with (
        log.open("w") as to,
        subprocess.Popen(list(map(str, serve)), stdout=to, stderr=to, env=env) as process,
    ):
        try:
            while not answers(f"http://127.0.0.1:{port}/health"):
                assert process.poll() is None, log.read_text()
                time.sleep(0.3)
            ours = daydream.load(built("micro-gpt"))
            games = [(), ("b2b3",), ("b2b3", "a4a3")]
            for chat in (False, True):
                settings = OutsideSettings(
                    model=f"openai:{folder}",
                    url=f"http://127.0.0.1:{port}/v1",
                    chat=chat,
                    template="{moves}",
                    max_tokens=2,
                )
                backend = OutsideDreamer.connect(settings, ours.rules, tmp_path).backend
                found = backend.answer([Question(moves, [0]) for moves in games], 0)
                assert [[answer.text.strip()] for [answer] in found] == [
                    ours.sample(moves, temperature=0) for moves in games
                ]
                [sampled] = backend.answer([Question((), range(12))], 1)
                assert len(set(sampled)) > 2
        finally:
            process.terminate()


def answers(url):
    try:
        return requests.get(url, timeout=5).ok
    except requests.ConnectionError:
        return False
