"""Which saved answers are reused."""

import json

import pytest

from daydream import DaydreamError
from daydream.model.outside.backend import Question
from daydream.util.files import fingerprint

from support.outside_models import CHAT_TEMPLATE, prompt_of, sample_replies_to_e4


def test_raising_the_limit_loses_no_answer_and_lowering_it_reuses_none(chat_server, chat_dreamer):
    for max_tokens, requests_so_far in ((100, 12), (200, 12), (50, 24)):
        sample_replies_to_e4(chat_dreamer(max_tokens=max_tokens))
        assert len(chat_server.requests) == requests_so_far


def test_whole_answers_of_format_2_are_reused_and_its_failures_asked_again(
    chat_server, chat_dreamer, tmp_path
):
    model_key = fingerprint([chat_server.url, "m", CHAT_TEMPLATE, "san"])
    lines = []
    for seed, text in enumerate(["Final answer: c5", "", "First I try Nf6, and then"]):
        request = {
            "model": "m",
            "temperature": 1.0,
            "seed": seed,
            "max_completion_tokens": 1024,
            "messages": [{"role": "user", "content": "Moves: e4"}],
        }
        lines.append(json.dumps({"asked": model_key, "request": fingerprint(request), "text": text}) + "\n")
    (tmp_path / "answers.jsonl").write_text("".join(lines))
    [answers] = chat_dreamer().backend.answer([Question(prompt_of(["e4"], CHAT_TEMPLATE), range(3))], 1)
    assert answers[0].text == "Final answer: c5"
    assert sorted(request.body["seed"] for request in chat_server.requests) == [1, 2]


def test_a_file_of_the_users_own_is_not_taken_for_saved_answers(chat_dreamer, tmp_path):
    (tmp_path / "answers.jsonl").write_text('{"moves": "", "attempt": "e4"}\n')
    with pytest.raises(DaydreamError, match="is not an endpoint's saved answers"):
        chat_dreamer()
