"""The ways in which servers differ: mocks with the habits of real services, and `transformers serve`."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests

import daydream
from daydream import DaydreamError
from daydream.model.outside.backend import Question
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.settings import OutsideSettings

from support.outside_models import (
    answer_chat,
    answer_completion,
    answer_only_at_temperature_1,
    chat_reply,
    first_legal_move,
    prompt_of,
    refusal,
    refusal_that_quotes_the_key,
    sample_replies_to_e4,
)
from support.stand_ins import Careless


def answer_in_chunks(request):
    thoughts = {"type": "thinking", "thinking": [{"type": "text", "text": "Final answer: a6?"}]}
    answer = {"type": "text", "text": f"Final answer: {first_legal_move(request)}"}
    return chat_reply([thoughts, answer])


def think_for_8000_tokens(request):
    if request.body["max_completion_tokens"] < 8000:
        return chat_reply(None, "length")
    return answer_chat(request)


def send_errors_inside_200(request):
    if request.number % 5 == 0:
        return refusal("Slow down", 200, code=429)
    return answer_chat(request)


def send_errors_as_finish_reason(request):
    if request.number % 5 == 0:
        return chat_reply("Final answer: Ke", "error")
    return answer_chat(request)


def refuse_seed(request):
    if "seed" in request.body:
        return 400, [{"error": {"code": 400, "message": 'Unknown name "seed": no such field.'}}]
    return answer_chat(request)


def refuse_temperature(request):
    if "temperature" in request.body:
        return refusal("temperature is not supported")
    return answer_chat(request)


def refuse_the_new_name_of_the_limit(request):
    if "max_completion_tokens" in request.body:
        return 422, {"detail": [{"loc": ["body", "max_completion_tokens"], "msg": "Extra inputs"}]}
    return answer_chat(request)


def refuse_a_high_limit(request):
    limit = request.body.get("max_completion_tokens", request.body.get("max_tokens", 0))
    if limit > 4096:
        return refusal("max_tokens is too large")
    return answer_chat(request)


@pytest.mark.parametrize(
    ("respond", "changes"),
    [
        (answer_chat, {}),
        (answer_in_chunks, {}),
        (think_for_8000_tokens, {}),
        (send_errors_inside_200, {}),
        (send_errors_as_finish_reason, {}),
        (refuse_seed, {"seed": None}),
        (answer_only_at_temperature_1, {"temperature": 1}),
        (refuse_temperature, {"temperature": None}),
        (refuse_the_new_name_of_the_limit, {"max_completion_tokens": None, "max_tokens": 32_768}),
        (refuse_a_high_limit, {"max_completion_tokens": None, "max_tokens": None}),
    ],
)
def test_every_answer_is_read_and_every_change_noted(chat_server, chat_dreamer, respond, changes):
    chat_server.respond = respond
    for fetched, reused in ((12, 0), (0, 12)):
        dreamer = chat_dreamer(concurrency=1)
        assert sample_replies_to_e4(dreamer) == {"g8h6"}
        log = dreamer.take_service_log()
        assert log.changes == changes
        assert log.fetched == fetched
        assert log.reused == reused
        assert log.failures == {}
    assert len(chat_server.requests) <= 15


def test_a_limit_that_the_user_set_is_never_dropped(chat_server, chat_dreamer):
    chat_server.respond = refuse_a_high_limit
    with pytest.raises(DaydreamError, match="Lower --max-tokens"):
        sample_replies_to_e4(chat_dreamer(max_tokens=5000))


@pytest.mark.slow
def test_a_rate_limit_is_waited_out_as_the_server_asks(completion_server, completion_backend):
    status_by_request = {1: 429, 2: 503}

    def respond(request):
        if request.number in status_by_request:
            return refusal_that_quotes_the_key(request, status_by_request[request.number])
        return answer_completion(request)

    completion_server.respond = respond
    completion_server.retry_after = 1.2
    [[answer]] = completion_backend().answer([Question(prompt_of(("e2e4",)), [0])], 1)
    assert answer.text == Careless().sample(["e2e4"], 1, 1, 0)[0]
    first, second, _ = completion_server.requests
    assert second.time - first.time >= 1.2


@pytest.mark.slow
def test_a_server_that_is_down_is_named(completion_server, completion_backend):
    completion_server.stop()
    with pytest.raises(DaydreamError, match="does not answer"):
        completion_backend(retries=0).answer([Question(prompt_of(("e2e4",)), range(12))], 1)


def is_up(url):
    try:
        return requests.get(url, timeout=5).ok
    except requests.ConnectionError:
        return False


@contextmanager
def transformers_server(model_folder, log_path):
    """Run `transformers serve` on a free port of loopback, and yield the URL of its API."""
    with socket.socket() as free_socket:
        free_socket.bind(("127.0.0.1", 0))
        port = free_socket.getsockname()[1]
    program = Path(sys.executable).with_name("transformers")
    command = [str(program), "serve", str(model_folder), "--host", "127.0.0.1", "--port", str(port)]
    env = os.environ | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    with log_path.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log, env=env) as process:
        try:
            while not is_up(f"http://127.0.0.1:{port}/health"):
                assert process.poll() is None, log_path.read_text()
                time.sleep(0.3)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()


@pytest.mark.slow
def test_a_real_server_gives_the_moves_of_the_model_that_it_serves(built, exported, tmp_path):
    folder = shutil.copytree(exported, tmp_path / "served")
    (folder / "chat_template.jinja").write_text("<s>{{ messages[0].content }}")
    ours = daydream.load(built("micro-gpt"))
    games = [(), ("b2b3",), ("b2b3", "a4a3")]
    expected = [ours.sample(moves, temperature=0) for moves in games]
    with transformers_server(folder, tmp_path / "log") as url:
        for chat in (False, True):
            settings = OutsideSettings(
                model=f"openai:{folder}", url=url, chat=chat, template="{moves}", max_tokens=2
            )
            backend = OutsideDreamer.connect(settings, ours.rules, tmp_path).backend
            answers = backend.answer([Question(prompt_of(moves), [0]) for moves in games], 0)
            assert [[answer.text.strip()] for [answer] in answers] == expected
            [sampled] = backend.answer([Question(prompt_of(()), range(12))], 1)
            assert len(set(sampled)) > 2
