"""Endpoints with the habits of real services. Each always knows a legal move."""

import json
import logging
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest

import daydream
from daydream import DaydreamError
from daydream.model.outside.backend import Question
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.outside.endpoint.api_keys import access_to
from daydream.settings import OutsideSettings
from daydream.util.files import fingerprint

from support.stand_ins import board_after

KEY = "sk-test-0123456789abcdef"
OTHER_KEY = "other-0123456789abcdef"
TEMPLATE = "Moves: {moves}"


def reply(content, finish="stop"):
    return 200, {"choices": [{"message": {"content": content}, "finish_reason": finish}]}


def plain(body, move, number):
    return reply(f"I develop.\n\nFinal Answer: <answer>{move}</answer>")


def refusal(message, **more):
    return 400, {"error": {"message": message, **more}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            self.server.bodies.append(body)
            self.server.headers.append(self.headers)
            number = len(self.server.bodies)
        board = board_after(tuple(body["messages"][0]["content"].split()[1:]))
        status, content = self.server.behave(body, board.san(next(iter(board.legal_moves))), number)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After", "0.01")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(lock=threading.Lock(), bodies=[], headers=[], behave=plain)
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def connect(server, rules_of, tmp_path):
    def run(**more):
        settings = {"url": server.url, "chat": True, "notation": "san", "template": TEMPLATE} | more
        return OutsideDreamer.connect(
            OutsideSettings(model="openai:m", **settings), rules_of("chess"), tmp_path
        )

    return run


@pytest.fixture
def examine(server, rules_of, tmp_path):
    def run():
        options = {"url": server.url, "chat": True, "template": TEMPLATE, "games": 2, "exam_games": 1}
        return daydream.examine("openai:m", tmp_path, rules_of("chess"), "san", **options)

    return run


def moves_of(dreamer, temperature=0.9):
    cursor = dreamer.decode_state(["e2e4"])
    uniforms = np.arange(12).reshape(1, 12, 1) / 12
    return {draw.move for draw in cursor.sample([0], uniforms, dreamer.sampling(temperature))[0]}


def chunks(body, move, number):
    thoughts = {"type": "thinking", "thinking": [{"type": "text", "text": "Final answer: a6?"}]}
    return reply([thoughts, {"type": "text", "text": f"Final answer: {move}"}])


def thinks_long(body, move, number):
    return plain(body, move, number) if body["max_completion_tokens"] >= 8000 else reply(None, "length")


def error_in_200(body, move, number):
    return (
        plain(body, move, number) if number % 5 else (200, {"error": {"code": 429, "message": "Slow down"}})
    )


def error_in_choice(body, move, number):
    return plain(body, move, number) if number % 5 else reply("Final answer: Ke", "error")


def no_seed(body, move, number):
    refused = 400, [{"error": {"code": 400, "message": 'Unknown name "seed": no such field.'}}]
    return refused if "seed" in body else plain(body, move, number)


def only_temperature_1(body, move, number):
    refused = refusal("Only the default, 1, is supported.", param="temperature")
    return refused if body["temperature"] != 1 else plain(body, move, number)


def no_temperature(body, move, number):
    return refusal("temperature is not supported") if "temperature" in body else plain(body, move, number)


def old_name_for_the_limit(body, move, number):
    refused = 422, {"detail": [{"loc": ["body", "max_completion_tokens"], "msg": "Extra inputs"}]}
    return refused if "max_completion_tokens" in body else plain(body, move, number)


def small_model(body, move, number):
    is_large = body.get("max_completion_tokens", body.get("max_tokens", 0)) > 4096
    return refusal("max_tokens is too large") if is_large else plain(body, move, number)


@pytest.mark.parametrize(
    ("behave", "changes"),
    [
        (plain, {}),
        (chunks, {}),
        (thinks_long, {}),
        (error_in_200, {}),
        (error_in_choice, {}),
        (no_seed, {"seed": None}),
        (only_temperature_1, {"temperature": 1}),
        (no_temperature, {"temperature": None}),
        (old_name_for_the_limit, {"max_completion_tokens": None, "max_tokens": 32_768}),
        (small_model, {"max_completion_tokens": None, "max_tokens": None}),
    ],
)
def test_every_answer_is_read_and_every_change_noted(server, connect, behave, changes):
    server.behave = behave
    for fetched in (12, 0):
        dreamer = connect(concurrency=1)
        assert moves_of(dreamer) == {"g8h6"}
        log = dreamer.take_service_log()
        assert (log.changes, log.fetched, log.reused, log.failures) == (changes, fetched, 12 - fetched, {})
    assert len(server.bodies) <= 15


def test_a_limit_that_the_user_set_is_never_dropped(server, connect):
    server.behave = small_model
    with pytest.raises(DaydreamError, match="Lower --max-tokens"):
        moves_of(connect(max_tokens=5000))


@pytest.mark.parametrize(
    ("failed", "message"),
    [
        (reply("First I try Nf6, and then", "length"), "cut off.*--max-tokens"),
        (reply(None, "length"), "cut off.*--max-tokens"),
        (reply("", "content_filter"), "content filter"),
        (refusal("Filtered", code="content_filter"), "content filter"),
        (reply(None), "empty"),
    ],
)
def test_replies_that_keep_failing_stop_the_run_and_are_not_saved(server, connect, tmp_path, failed, message):
    server.behave = lambda *_: failed
    with pytest.raises(DaydreamError, match=message):
        moves_of(connect())
    assert len(server.bodies) < 10
    assert not (tmp_path / "answers.jsonl").exists()


def test_raising_the_limit_loses_no_answer_and_lowering_it_reuses_none(server, connect):
    for max_tokens, requests in ((100, 12), (200, 12), (50, 24)):
        moves_of(connect(max_tokens=max_tokens))
        assert len(server.bodies) == requests


@pytest.mark.slow
def test_failures_are_left_out_of_every_rate_and_the_protocol_is_what_was_sent(
    server, examine, tmp_path, caplog
):
    def behave(body, move, number):
        prompt = body["messages"][0]["content"]
        plies = len(prompt.split()) - 1
        # Some answers come at the second or third try. Where nearby seeds fail together, they never do.
        recovers = plies == 6 and body["seed"] % 3
        is_cut = recovers or (
            plies % 10 == 9 and zlib.crc32(f"{prompt} {body['seed'] // 1000}".encode()) % 3 == 0
        )
        return reply("First I", "length") if is_cut else only_temperature_1(body, move, number)

    server.behave = behave
    with caplog.at_level(logging.INFO, "daydream"):
        gate = examine()
        exam = json.loads((tmp_path / "exam.json").read_text())
        assert examine() == gate
    assert gate["legal_move_rate"]["rate"] == exam["random_games"]["legal"]["rate"] == 1
    assert pd.read_parquet(tmp_path / "attempts.parquet").legal.all()
    assert exam["adversaries"]["random"]["shortest"] == []
    for result in (gate, exam):
        assert result["service_failures"]["cut_off"] > 0
        assert (result["protocol"]["temperature"], result["protocol"]["request_changes"]) == (
            1,
            {"temperature": 1},
        )
    assert "The gate: 0 saved answers reused" in caplog.text
    assert f"The gate: {gate['legal_move_rate']['moves']} saved answers reused, 0 new" in caplog.text
    assert "would not give its likeliest" in (tmp_path / "exam.html").read_text()


def test_whole_answers_of_format_2_are_reused_and_its_failures_asked_again(server, connect, tmp_path):
    asked = fingerprint([server.url, "m", TEMPLATE, "san"])
    lines = []
    for seed, text in enumerate(["Final answer: c5", "", "First I try Nf6, and then"]):
        body = {"model": "m", "temperature": 1.0, "seed": seed, "max_completion_tokens": 1024}
        request = fingerprint(body | {"messages": [{"role": "user", "content": "Moves: e4"}]})
        lines.append(json.dumps({"asked": asked, "request": request, "text": text}) + "\n")
    (tmp_path / "answers.jsonl").write_text("".join(lines))
    [answers] = connect().backend.answer([Question(("e4",), range(3))], 1)
    assert answers[0].text == "Final answer: c5"
    assert sorted(body["seed"] for body in server.bodies) == [1, 2]


def test_a_file_of_the_users_own_is_not_taken_for_saved_answers(connect, tmp_path):
    (tmp_path / "answers.jsonl").write_text('{"moves": "", "attempt": "e4"}\n')
    with pytest.raises(DaydreamError, match="is not an endpoint's saved answers"):
        connect()


def test_another_endpoint_gets_nothing_of_openais_and_a_401_says_so(server, connect, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"Authorization: Bearer {KEY}\nX-Gateway-Key: {KEY}")
    server.behave = lambda *_: (401, {"error": {"message": "Who are you?"}})
    with pytest.raises(DaydreamError, match=r"401.*No key was sent.*--api-key-env"):
        moves_of(connect())
    assert {headers["Authorization"] for headers in server.headers} == {None}
    monkeypatch.setenv("MY_KEY", OTHER_KEY)
    with pytest.raises(DaydreamError, match="Check MY_KEY"):
        moves_of(connect(api_key_env="MY_KEY"))
    assert server.headers[-1]["Authorization"] == f"Bearer {OTHER_KEY}"
    assert KEY not in "".join(map(str, server.headers))


def test_a_key_for_this_machine_goes_through_no_proxy(server, connect, monkeypatch):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    paths = []
    monkeypatch.setattr(Handler, "log_request", lambda handler, *_: paths.append(handler.path))
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    moves_of(connect(api_key_env="OPENAI_API_KEY"))
    assert {urlsplit(path).netloc for path in paths} == {""}  # A proxy is sent the whole URL.


@pytest.mark.parametrize(
    ("configured", "url", "is_sent"),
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
def test_where_openais_key_goes(monkeypatch, configured, url, is_sent):
    """No request is made."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", configured or "")
    assert access_to(OutsideSettings(model="openai:m", url=url)).key == (KEY if is_sent else "")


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
        access_to(OutsideSettings(model="openai:m", url=url, api_key_env=variable))
