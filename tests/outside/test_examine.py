"""`daydream examine`, on Python objects and on our own models."""

import json
import shutil
import sys
from pathlib import Path

import chess
import chess.pgn
import pandas as pd
import pytest
from click.testing import CliRunner
from stand_ins import Careless

import daydream
from daydream import DaydreamError
from daydream.cli.examining import examine
from daydream.model.outside.prompts import Prompter
from daydream.settings import OutsideSettings

FILES = {
    "games.parquet",
    "games.pgn",
    "attempts.parquet",
    "gate.json",
    "exam.json",
    "exam.html",
    "dream.html",
}


def test_a_planted_error_rate_is_measured(tmp_path):
    gate = daydream.examine(Careless(errors=0.2), tmp_path, games=80, exam_games=1)
    assert gate == json.loads((tmp_path / "gate.json").read_text())
    assert {file.name for file in tmp_path.iterdir()} >= FILES
    rate = gate["legal_move_rate"]
    assert rate["interval"][0] < 0.8 < rate["interval"][1]
    assert rate["rate"] == pytest.approx(0.8, abs=0.025)
    assert (gate["dreamer"]["kind"], gate["protocol"]["notation"]) == ("outside model", "uci")
    assert gate["protocol"]["model"] == "python:stand_ins:Careless"
    assert "non_moves" not in gate


def test_san_is_given_and_read_and_results_are_kept_apart(tmp_path):
    model = Careless(errors=0.3, wrong="1-0", spell=chess.Board.san)
    gate = daydream.examine(model, tmp_path, notation="pgn", games=6, exam_games=1)
    attempts = pd.read_parquet(tmp_path / "attempts.parquet")
    assert set(attempts[~attempts.legal].reason) == {"result"}
    assert gate["non_moves"] == {"result": (~attempts[attempts.attempt == 1].legal).sum()}
    assert gate["legal_among_moves"]["rate"] == 1 > gate["legal_move_rate"]["rate"]
    assert attempts.probability.isna().all()
    with (tmp_path / "games.pgn").open() as file:
        played = [node.san() for node in chess.pgn.read_game(file).mainline()]
    assert played[:10] in model.games
    assert attempts[attempts.legal & (attempts.game == 0)].written.tolist() == played[::2]


@pytest.mark.parametrize(
    ("notation", "prompts"),
    [
        ("uci", ["", "e4", "e4 e5"]),
        ("pgn", ["1.", "1. e4", "1. e4 e5 2."]),
        ("pgn-compact", [";1.", ";1.e4", ";1.e4 e5 2."]),
    ],
)
def test_a_prompt_is_the_start_of_the_next(notation, prompts):
    prompter, moves = Prompter(OutsideSettings(notation=notation), "chess"), ["e4", "e5"]
    assert [prompter.prompt(moves[:ply]) for ply in range(3)] == prompts
    assert prompter.continued([], "e4") == prompts[1]
    assert prompts[2].startswith(prompter.continued(["e4"], "e5"))


def test_a_templates_other_braces_stay_text():
    settings = OutsideSettings(notation="pgn", template="{a} {0.__class__} {side}: {moves}")
    assert Prompter(settings, "chess").prompt(["e4"]) == "{a} {0.__class__} Black: 1. e4"


@pytest.mark.parametrize(
    ("chat", "text", "answer"),
    [
        (False, " Nf3 Nc6 3.", "Nf3"),
        (False, " 2... Nc6 3.", "Nc6"),
        (False, " 1-0\n\n[Event", "1-0"),
        (False, "0-0 d6", "0-0"),
        (True, "Nf3", "Nf3"),
        (True, "Not e4.\n\n**Final answer:** `Nf3`.", "Nf3"),
        (True, "<think>Final answer: e4?</think>\nFinal Answer: Nf3 (develops)", "Nf3"),
        (True, "The final answer is $\\boxed{Nf3}$", "Nf3"),
        (True, "I would play e4 or d4.", "I would play e4 or d4"),
    ],
)
def test_the_answer_in_a_reply(chat, text, answer):
    assert Prompter(OutsideSettings(chat=chat), "chess").answer_in(text) == answer


def test_the_command_takes_a_module_of_the_current_folder(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).with_name("stand_ins.py"), tmp_path / "my_players.py")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    words = ["python:my_players:Careless", "-o", "out", "--games", "2"]
    output = CliRunner().invoke(examine, words, catch_exceptions=False).output
    assert "not measured: it needs probabilities" in output
    assert json.loads(Path("out/exam.json").read_text())["protocol"]["games"] == 2


@pytest.mark.parametrize("tier", ["micro", "micro-gpt", "micro-reference"])
def test_our_own_kinds_take_the_same_path(built, tmp_path, tier):
    gate = daydream.examine(built(tier) / "model", tmp_path, games=1)
    exam = json.loads((tmp_path / "exam.json").read_text())
    assert {file.name for file in tmp_path.iterdir()} >= FILES
    assert gate["dreamer"] == exam["dreamer"] == daydream.load(built(tier)).description
    assert exam["training_plies"] > 500
    assert exam["adversaries"]["strongest"]["survived"]["count"] == 1


class Broken:
    def __init__(self, answer):
        self.sample = lambda moves, n, temperature, seed: answer()


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (object(), {}, "has no method sample"),
        (Broken(lambda: "e2e4"), {}, "must return a list"),
        (Broken(lambda: [None]), {}, "must return n strings"),
        (Broken(lambda: 1 / 0), {}, "sample raised ZeroDivisionError"),
        (Careless(), {"games": 0}, "games is 0"),
        (Careless(), {"notation": "fen"}, "notation is 'fen'"),
        (Careless(), {"chat": True}, "no prompt"),
        (Careless(), {"tempreture": 1}, 'no option "tempreture"'),
        (Careless(), {"rules": "ches"}, 'Did you mean "chess"'),
        ("python:no_such_module:x", {}, "could not be loaded"),
        ("gpt2", {}, "hf:NAME_OR_FOLDER"),
        ("hf:./absent", {}, "is no folder"),
        ("hf:x", {"template": "no place"}, r"Put \{moves\} in it"),
        ("openai:x", {"url": "http://me:secret@127.0.0.1/v1"}, "no secret"),
    ],
)
def test_a_mistake_is_one_error_and_writes_no_result(tmp_path, model, options, message):
    with pytest.raises(DaydreamError, match=message):
        daydream.examine(model, tmp_path, **{"games": 1} | options)
    assert not list(tmp_path.iterdir())


def test_a_trained_tier_is_never_written_over(built):
    with pytest.raises(DaydreamError, match="holds a trained model"):
        daydream.examine(Careless(), built("micro"), games=1)
    assert daydream.load(built("micro")).sample([])
