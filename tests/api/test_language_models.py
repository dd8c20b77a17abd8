"""`daydream examine` on a chat model: protocols, retries, the bill, and runs that stop early."""

import json
import os
import signal

import chess.pgn
import pandas as pd
import pytest
from click.testing import CliRunner

import daydream
from daydream import DaydreamError
from daydream.cli.examine import examine

from support.chat_models import (
    ILLEGAL,
    always_legal,
    board_in,
    counted_reply,
    fen_in,
    needs_the_reason,
    never_legal,
    prompt_in,
)
from support.outside_models import chat_reply, refusal
from support.stand_ins import Believer

pytestmark = pytest.mark.slow


def run(server, out, **options):
    return daydream.examine("openai:m", out, **server.options | {"only": "gate", "games": 2} | options)


def read(path):
    return json.loads(path.read_text())


def counted(server, key):
    return sum(request.body["counted"][key] for request in server.requests)


def test_game_arena_gives_the_fen_and_forfeits_after_four_tries(arena, tmp_path):
    arena.respond = never_legal
    gate = run(arena, tmp_path)
    assert len(arena.requests) == 8
    for request in arena.requests:
        assert fen_in(request) == board_in(request).fen()
    retries_told = sorted(prompt_in(request).count(f'"{ILLEGAL}"') for request in arena.requests)
    assert retries_told == [0, 0, 1, 1, 2, 2, 3, 3]
    assert (gate["protocol"]["name"], gate["endings"], gate["forced_moves"]) == (
        "game-arena",
        {"forfeit": 2},
        0,
    )
    assert (gate["clean_completion"]["clean"], gate["passed"]) == (0, False)
    assert "FEN" in gate["dreamer"]["given"]
    assert sum(gate["rule_errors"].values()) == 2
    with (tmp_path / "games.pgn").open() as file:
        assert [chess.pgn.read_game(file).headers["Result"] for _ in range(2)] == ["0-1", "1-0"]
    assert set(pd.read_parquet(tmp_path / "attempts.parquet").reply) == {
        f"Let me think.\nFinal Answer: {ILLEGAL}"
    }


@pytest.mark.parametrize("change", [{"attempts": 2}, {"forfeit": False}, {"feedback": "No."}])
def test_a_protocol_that_was_changed_is_not_called_by_its_plain_name(arena, tmp_path, change):
    assert run(arena, tmp_path, games=1, **change)["protocol"]["name"] == "game-arena, changed"


def test_a_retry_recovers_only_where_it_is_told_the_reason(arena, tmp_path):
    arena.respond = needs_the_reason
    without = run(arena, tmp_path / "without")["recovery"]
    assert (without["told"], without["any_attempt"]["rate"]) == ("attempt", 0)
    gate = run(arena, tmp_path / "with", protocol="game-arena-explained")
    assert (gate["recovery"]["told"], gate["recovery"]["second_attempt"]["rate"]) == ("reason", 1)
    assert gate["legal_move_rate"]["rate"] == 0
    sentences = set(pd.read_parquet(tmp_path / "with" / "attempts.parquet").sentence.dropna())
    assert all(any(sentence in prompt_in(request) for request in arena.requests) for sentence in sentences)


def test_the_retries_are_paired_on_the_panels_failures(arena, tmp_path):
    arena.respond = needs_the_reason
    run(arena, tmp_path, only="retries")
    retries = read(tmp_path / "retries.json")
    rates = {told: share["rate"] for told, share in retries["recovered"].items()}
    assert rates == {"nothing": 0, "attempt": 0, "reason": 1}
    assert retries["gain_from_reason"]["interval"][0] > 0.9
    assert (len(arena.requests), retries["usage"]["requests"]) == (500, 300)


def test_rule_errors_non_moves_and_failures_of_the_service_are_counted_apart(arena, tmp_path):
    def respond(request):
        ply = len(prompt_in(request).split("are: ")[1].split("\n")[0].split())
        if request.number == 1:
            return 200, {"choices": [{"message": {"content": ""}, "finish_reason": "content_filter"}]}
        if "You answered" in prompt_in(request) or ply > 7:
            return always_legal(request)
        return counted_reply(request, ILLEGAL if ply == 1 else "I resign")

    arena.respond = respond
    gate = run(arena, tmp_path, games=1)
    assert sum(gate["rule_errors"].values()) == 1
    assert (gate["non_moves"], gate["service_failures"]) == ({"resignation": 2}, {"filtered": 1})
    assert gate["usage"]["uncounted_requests"] == 1


def test_tokens_and_cost_are_the_servers_own_even_from_saved_answers(arena, tmp_path):
    first = run(arena, tmp_path)["usage"]
    assert first["cost"] is None
    usage = run(arena, tmp_path, price=(2, 10))["usage"]
    prompt_tokens = counted(arena, "prompt_tokens")
    completion_tokens = counted(arena, "completion_tokens")
    assert (usage["requests"], usage["prompt_tokens"]) == (len(arena.requests), prompt_tokens)
    assert usage["cost"] == pytest.approx((2 * prompt_tokens + 10 * completion_tokens) / 1e6)


def test_reasoning_that_is_only_in_the_total_is_billed(arena, tmp_path):
    def respond(request):
        status, body = never_legal(request)
        return status, body | {"usage": {"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 111}}

    arena.respond = respond
    assert run(arena, tmp_path, games=1)["usage"]["completion_tokens"] == 4 * 101


@pytest.mark.parametrize("respond", [always_legal, never_legal])
def test_a_dry_run_sends_and_writes_nothing_and_holds_the_real_run(arena, tmp_path, respond):
    arena.respond = respond
    options = {"only": None, "games": 1, "price": (2, 10)}
    bill = run(arena, tmp_path / "out", dry_run=True, **options)
    assert (arena.requests, list(tmp_path.iterdir())) == ([], [])
    run(arena, tmp_path / "out", **options)
    assert bill["requests"]["least"] <= len(arena.requests) <= bill["requests"]["most"]
    for key in ("prompt_tokens", "completion_tokens"):
        assert bill[key]["least"] <= counted(arena, key) <= bill[key]["most"]
    for part in ("gate", "panel", "retries", "exam"):
        made = read(tmp_path / "out" / f"{part}.json").get("usage", {"requests": 0})["requests"]
        assert bill["requests_by_part"][part]["least"] <= made <= bill["requests_by_part"][part]["most"]


def test_a_dry_run_needs_no_key(tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    words = ["openai:m", "--chat", "--only", "panel", "--price", "2,10", "--dry-run", "-o", str(tmp_path)]
    lines = [line.split() for line in CliRunner().invoke(examine, words).output.splitlines()]
    assert ["Requests", "in", "all", "200", "200", "200"] in lines
    assert any(line[0] == "Cost" for line in lines)


def test_a_capped_run_reports_what_it_has_and_then_resumes(arena, tmp_path):
    with pytest.raises(DaydreamError, match=r"cap of 7 requests.*gate.json, marked as partial"):
        run(arena, tmp_path, games=4, max_requests=7)
    gate = read(tmp_path / "gate.json")
    assert (gate["legal_move_rate"]["moves"], gate["usage"]["requests"], len(arena.requests)) == (7, 7, 7)
    assert ("cap of 7" in gate["partial"], gate["passed"], gate["endings"]) == (
        True,
        False,
        {"unfinished": 4},
    )
    assert "service_failures" not in gate
    whole = run(arena, tmp_path, games=4)
    assert ("partial" in whole, whole["usage"]["requests"]) == (False, len(arena.requests))


def test_a_cap_on_the_cost_stops_within_one_request(arena, tmp_path):
    with pytest.raises(DaydreamError, match="--max-cost"):
        run(arena, tmp_path, only="panel", price=(1000, 0), max_cost=3, concurrency=1)
    cost = read(tmp_path / "panel.json")["usage"]["cost"]
    assert cost - arena.requests[-1].body["counted"]["prompt_tokens"] / 1000 < 3 <= cost


def test_a_partial_exam_gives_no_rate_of_whole_games(arena, tmp_path):
    with pytest.raises(DaydreamError, match="partial"):
        run(arena, tmp_path, only="exam", max_requests=9)
    exam = read(tmp_path / "exam.json")
    assert (exam["random_games"]["legal"]["count"], exam["random_games"]["completed"]) == (10, None)
    assert exam["adversaries"]["random"]["survived"] is None


@pytest.mark.parametrize(("part", "cap"), [("page", 3), ("gate", 0), ("exam", 0), ("panel", 0)])
def test_a_run_that_stops_with_nothing_to_report_writes_no_result(arena, tmp_path, part, cap):
    with pytest.raises(DaydreamError, match=f"cap of {cap} requests") as error:
        run(arena, tmp_path, only=part, max_requests=cap)
    assert "partial" not in str(error.value)
    assert {file.name for file in tmp_path.iterdir()} <= {"answers.jsonl"}


def test_a_greedy_reply_that_is_cut_off_is_not_paid_for_again(arena, tmp_path):
    def respond(request):
        return (
            chat_reply("Hmm, hmm", "length")
            if len(board_in(request).checkers()) == 2
            else always_legal(request)
        )

    arena.respond = respond
    panel = run(arena, tmp_path, only="panel")
    assert (len(arena.requests), "double_checks" in panel["moves_alone"]["by_topic"]) == (200, False)
    assert run(arena, tmp_path, only="panel") == panel
    assert len(arena.requests) == 200
    run(arena, tmp_path, only="panel", max_tokens=99_999)
    assert len(arena.requests) == 200 + panel["service_failures"]["cut_off"]


def test_failed_replies_of_earlier_runs_count_towards_the_cap_on_the_cost(arena, tmp_path):
    usage = {"usage": {"prompt_tokens": 0, "completion_tokens": 1000}}
    arena.respond = lambda request: (200, chat_reply("Hmm, hmm", "length")[1] | usage)
    for _ in range(2):
        with pytest.raises(DaydreamError, match="--max-cost"):
            run(arena, tmp_path, price=(0, 1000), max_cost=2, concurrency=1)
    assert len(arena.requests) == 2


def test_an_interrupt_reports_what_there_is(arena, tmp_path):
    def respond(request):
        if request.number == 5:
            os.kill(os.getpid(), signal.SIGINT)
        return always_legal(request)

    arena.respond = respond
    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        run(arena, tmp_path, only="panel", concurrency=1)
    panel = read(tmp_path / "panel.json")
    assert "interrupted" in panel["partial"]
    assert panel["usage"]["requests"] == len(arena.requests) < 20
    assert signal.getsignal(signal.SIGINT) is handler


def test_a_partial_result_never_replaces_a_whole_one(arena, tmp_path):
    arena.respond = never_legal
    whole = run(arena, tmp_path)
    with pytest.raises(DaydreamError, match=r"partial/gate\.json"):
        run(arena, tmp_path, games=6, max_requests=12)
    assert read(tmp_path / "gate.json") == whole
    assert read(tmp_path / "partial" / "gate.json")["partial"]


def test_parts_add_up_in_one_folder_until_the_model_changes(arena, tmp_path):
    arena.respond = never_legal
    run(arena, tmp_path)
    run(arena, tmp_path, only="panel")
    assert {"gate.json", "panel.json"} <= {file.name for file in tmp_path.iterdir()}
    with pytest.raises(DaydreamError, match=r"has gate\.json, which this run would remove"):
        run(arena, tmp_path, only="panel", max_tokens=99_999)
    daydream.examine(Believer(), tmp_path, only="panel", force=True)
    assert not (tmp_path / "gate.json").exists()


def test_a_local_servers_own_sampling_is_switched_off_as_far_as_it_allows(arena, tmp_path):
    arena.respond = lambda request: refusal("No min_p.") if "min_p" in request.body else never_legal(request)
    sent = run(arena, tmp_path, max_tokens=99)["protocol"]["sampling_sent"]
    assert sent == {"top_p": 1, "top_k": -1, "repetition_penalty": 1, "repeat_penalty": 1}
    body = arena.requests[-1].body
    assert sent.items() <= body.items()
    assert (body["max_tokens"], body["max_completion_tokens"]) == (99, 99)  # Ollama reads only the first.


def test_a_server_that_refuses_further_fields_without_naming_them_is_sent_none(arena, tmp_path):
    arena.respond = lambda request: refusal("Bad.") if "top_k" in request.body else never_legal(request)
    assert run(arena, tmp_path)["protocol"]["sampling_sent"] == {}
    assert "own sampling filters" in (tmp_path / "summary.html").read_text()


def test_a_limit_that_is_given_as_a_field_is_the_limit(arena, tmp_path):
    arena.respond = never_legal
    protocol = run(arena, tmp_path, request={"max_completion_tokens": 500})["protocol"]
    assert (protocol["max_tokens"], "request_changes" in protocol) == (500, False)


def test_the_users_fields_are_sent_recorded_and_kept_apart_in_the_cache(arena, tmp_path):
    arena.respond = never_legal
    run(arena, tmp_path)
    words = ["openai:m", "--url", arena.url, "--protocol", "game-arena", "--only", "gate", "--games", "2"]
    fields = ["--request", "reasoning_effort=low", "--request", "top_k=5", "--request", "temperature="]
    output = (
        CliRunner().invoke(examine, [*words, *fields, "-o", str(tmp_path)], catch_exceptions=False).output
    )
    body = arena.requests[-1].body
    assert len(arena.requests) == 16
    assert (body["reasoning_effort"], body["top_k"], "temperature" in body) == ("low", 5, False)
    protocol = read(tmp_path / "gate.json")["protocol"]
    assert protocol["request"] == {"reasoning_effort": "low", "top_k": 5, "temperature": None}
    assert (protocol["temperature"], "top_k" in protocol["sampling_sent"]) == (None, False)
    assert "refused" not in output
