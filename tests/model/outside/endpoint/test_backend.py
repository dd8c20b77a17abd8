"""Whole runs against a mock endpoint: caps, resuming, concurrency, and replies that fail."""

import json
import logging
import threading
import time
import zlib

import pandas as pd
import pytest

import daydream
from daydream import DaydreamError
from daydream.model.outside.backend import Question

from support.outside_models import (
    API_KEY,
    CHAT_TEMPLATE,
    answer_completion,
    answer_only_at_temperature_1,
    chat_reply,
    moves_in_chat,
    prompt_of,
    refusal,
    refusal_that_quotes_the_key,
    sample_replies_to_e4,
)

QUESTIONS = [Question(prompt_of(("e2e4",)), [seed]) for seed in range(12)]


@pytest.mark.slow
def test_a_capped_run_resumes_without_paying_twice_and_writes_no_key(completion_server, tmp_path):
    requests = completion_server.requests
    with pytest.raises(DaydreamError, match=r"cap of 30 requests.*goes on from the answers that are saved"):
        daydream.examine("openai:m", tmp_path, games=2, exam_games=1, max_requests=30)
    assert len(requests) == 30

    with (tmp_path / "answers.jsonl").open("a") as file:
        file.write('{"asked": "cut sho')
    gate = daydream.examine("openai:m", tmp_path, games=2, exam_games=1)
    bodies = [json.dumps(request.body) for request in requests]
    assert len(set(bodies)) == len(bodies) > 300

    assert daydream.examine("openai:m", tmp_path, games=2, exam_games=1, max_requests=0) == gate
    assert len(requests) == len(bodies)
    assert 0.6 < gate["legal_move_rate"]["rate"] < 1
    assert {request.headers["Authorization"] for request in requests} == {f"Bearer {API_KEY}"}
    for path in tmp_path.rglob("*"):
        if path.is_file():
            assert API_KEY.encode() not in path.read_bytes(), path


@pytest.mark.slow
def test_as_many_requests_are_in_flight_as_are_allowed(completion_server, completion_backend):
    three_at_once = threading.Barrier(3, timeout=30)

    def respond(request):
        three_at_once.wait()
        time.sleep(0.05)  # A fourth request would arrive in this time.
        return answer_completion(request)

    completion_server.respond = respond
    completion_backend(concurrency=3).answer(QUESTIONS, 1)
    assert completion_server.max_in_flight == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("status", "tries", "message"),
    [(401, 1, "Check OPENAI_API_KEY"), (404, 1, "whether it is a chat model"), (500, 3, "Try again later")],
)
def test_a_refusal_stops_the_run_and_keeps_what_was_paid_for(
    completion_server, completion_backend, status, tries, message
):
    def refuse_after_five(request):
        if request.number > 5:
            return refusal_that_quotes_the_key(request, status)
        return answer_completion(request)

    completion_server.respond = refuse_after_five
    with pytest.raises(DaydreamError, match=message) as raised:
        completion_backend(concurrency=1, retries=2).answer(QUESTIONS, 1)
    assert API_KEY not in str(raised.value)
    assert raised.value.__context__ is None
    assert len(completion_server.requests) == 5 + tries

    completion_server.respond = answer_completion
    completion_backend().answer(QUESTIONS, 1)
    assert len(completion_server.requests) == 12 + tries
    completion_backend("openai:another").answer(QUESTIONS, 1)
    assert len(completion_server.requests) == 24 + tries


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (chat_reply("First I try Nf6, and then", "length"), "cut off.*--max-tokens"),
        (chat_reply(None, "length"), "cut off.*--max-tokens"),
        (chat_reply("", "content_filter"), "content filter"),
        (refusal("Filtered", code="content_filter"), "content filter"),
        (chat_reply(None), "empty"),
    ],
)
def test_replies_that_keep_failing_stop_the_run_and_are_not_saved(
    chat_server, chat_dreamer, tmp_path, response, message
):
    chat_server.respond = lambda _: response
    with pytest.raises(DaydreamError, match=message):
        sample_replies_to_e4(chat_dreamer())
    assert len(chat_server.requests) < 10
    assert not (tmp_path / "answers.jsonl").exists()


def sometimes_cut_off(request):
    """A retry adds 1 to the seed. So a reply that fails for a whole block of seeds is never recovered."""
    prompt = request.body["messages"][0]["content"]
    seed = request.body["seed"]
    ply = len(moves_in_chat(request))
    fails_until_retried = ply == 6 and seed % 3 != 0
    block_hash = zlib.crc32(f"{prompt} {seed // 1000}".encode())
    fails_for_good = ply % 10 == 9 and block_hash % 3 == 0
    if fails_until_retried or fails_for_good:
        return chat_reply("First I", "length")
    return answer_only_at_temperature_1(request)


@pytest.mark.slow
def test_failures_are_left_out_of_every_rate_and_the_protocol_is_what_was_sent(
    chat_server, rules_of, tmp_path, caplog
):
    def examine():
        options = {"url": chat_server.url, "chat": True, "template": CHAT_TEMPLATE}
        return daydream.examine(
            "openai:m", tmp_path, rules_of("chess"), "san", games=2, exam_games=1, **options
        )

    chat_server.respond = sometimes_cut_off
    with caplog.at_level(logging.INFO, "daydream"):
        gate = examine()
        exam = json.loads((tmp_path / "exam.json").read_text())
        assert examine() == gate
    assert gate["legal_move_rate"]["rate"] == exam["random_games"]["legal"]["rate"] == 1
    assert pd.read_parquet(tmp_path / "attempts.parquet").legal.all()
    assert exam["adversaries"]["random"]["shortest"] == []
    for result in (gate, exam):
        assert result["service_failures"]["cut_off"] > 0
        assert result["protocol"]["temperature"] == 1
        assert result["protocol"]["request_changes"] == {"temperature": 1}
    assert "The gate: 0 saved answers reused" in caplog.text
    assert f"The gate: {gate['legal_move_rate']['moves']} saved answers reused, 0 new" in caplog.text
    assert "would not give its likeliest" in (tmp_path / "exam.html").read_text()
