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

import daydream
from daydream import DaydreamError
from daydream.cli.examine import examine

from support.stand_ins import Careless

pytestmark = pytest.mark.slow

FILES = {
    "games.parquet",
    "games.pgn",
    "attempts.parquet",
    "gate.json",
    "panel.json",
    "exam.json",
    "summary.html",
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
    assert gate["protocol"]["model"] == "python:support.stand_ins:Careless"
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


def test_a_python_objects_wrapped_answers_are_read(tmp_path):
    def spell(board, move):
        return f"<think>{'Hmm, e4 or d4? ' * 40}</think> Final Answer: **{board.san(move)}**."

    model = Careless(errors=0.2, wrong="e4 or d4", spell=spell)
    gate = daydream.examine(model, tmp_path, notation="san", games=2, exam_games=1)
    assert gate["non_moves"].keys() == {"several_moves"}
    assert gate["legal_among_moves"]["rate"] == 1


def test_the_command_takes_a_module_of_the_current_folder(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).parents[1] / "support" / "stand_ins.py", tmp_path / "my_players.py")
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
    assert gate["dreamer"] == exam["dreamer"] == daydream.load(built(tier)).description.to_dict()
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
        ("openai:x", {"template": "{moves} {pgn}"}, r"has \{pgn\}, which Daydream cannot fill in"),
        ("openai:x", {"feedback": "{attempt} {fen}"}, r"The feedback has \{fen\}"),
        ("openai:x", {"protocol": "arena"}, "game-arena"),
        ("openai:x", {"protocol": "game-arena", "rules": "with-camel"}, "--rule-text"),
        ("openai:x", {"max_cost": 5}, "Give price too"),
        ("openai:x", {"price": (1, -1)}, "price"),
        ("openai:x", {"request": {"stream": True}}, "for Daydream to set"),
        ("openai:x", {"request": {"temperature": "0,5"}}, "Give a number"),
        ("hf:x", {"request": {"top_k": 1}}, "for an openai: model"),
        (Careless(), {"attempts": 0}, "attempts is 0"),
        (Careless(), {"only": "gate,pannel"}, 'Did you mean "panel"'),
        (Careless(), {"only": "retries"}, "reads only moves"),
        (Careless(), {"only": "changed-rules"}, "chess's own"),
        (Careless(), {"only": "changed-rules", "rules": "gardner"}, "not played on chess's board"),
        ("micro", {"dry_run": True}, "makes no requests"),
        ("openai:x", {"template": "{moves} {{ board }}"}, "cannot fill in"),
        ("openai:x", {"api_key_env": "sk-secret"}, "name of the variable that holds the key"),
        ("openai:x", {"url": "http://me:secret@127.0.0.1/v1"}, "no secret"),
    ],
)
def test_a_mistake_is_one_error_and_writes_no_result(tmp_path, model, options, message):
    with pytest.raises(DaydreamError, match=message):
        daydream.examine(model, tmp_path, **{"games": 1} | options)
    assert not list(tmp_path.iterdir())


def test_a_trained_tier_is_never_written_over(built):
    with pytest.raises(DaydreamError, match="holds a trained model"):
        daydream.examine(Careless(), built("micro"), games=1, force=True)
    assert daydream.load(built("micro")).sample([])
