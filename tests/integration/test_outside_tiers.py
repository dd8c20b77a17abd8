"""An outside model as a tier of the config."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from daydream.util.files import sha256
from daydream.util.user_code import source_files, source_hash

from support.chat_models import never_legal

CONFIG = """
tiers:
  theirs:
    outside: {model: "python:players:Careless"}
    harness: {games: 4, max_plies: 30, opponent_depth: 1}
    exam: {games: 1}
    page: {games: 1, temperatures: [1]}
"""
TARGETS = [
    f"results/{file}"
    for file in ("theirs/gate.json", "theirs/exam.html", "theirs/dream.html", "report.html", "summary.csv")
]


@pytest.mark.slow
def test_it_stands_beside_ours_in_the_report_and_in_mlflow(built_project):
    project = built_project
    (project.folder / "players.py").write_text("from club.members import Careless\n")
    (project.folder / "club").mkdir()
    stand_ins = Path(__file__).parents[1] / "support" / "stand_ins.py"
    players = Path(shutil.copy(stand_ins, project.folder / "club" / "members.py"))
    project.configure(CONFIG)
    assert "It is an outside model" in project.run(*TARGETS, "results/micro/gate.json")
    assert not (project.results / "theirs" / "corpus.parquet").exists()

    report = (project.results / "report.html").read_text()
    for text in ("outside model", "board model", 'href="./theirs/exam.html"', 'href="./theirs/dream.html"'):
        assert text in report
    rate = project.read("theirs/gate.json")["legal_move_rate"]["rate"]
    runs = {run.info.run_name: run for run in project.runs()}
    assert runs.keys() == {"theirs", "micro"}
    theirs = runs["theirs"]
    assert (theirs.info.status, theirs.data.metrics["legal_move_rate"]) == ("FINISHED", rate)
    assert (
        theirs.data.metrics["exam_random_games_legal"]
        == project.read("theirs/exam.json")["random_games"]["legal"]["rate"]
    )
    assert (theirs.data.params["dreamer.kind"], theirs.data.params["outside.notation"]) == (
        "outside model",
        "uci",
    )
    assert set(pd.read_csv(project.results / "summary.csv").tier) == {"theirs", "micro"}

    assert project.due(*TARGETS, "results/micro/gate.json") == set()
    project.configure("tiers: {theirs: {exam: {seed: 2}}}")
    assert project.due(*TARGETS[:3]) == {"exam theirs", "exam_page theirs"}
    project.configure("tiers: {theirs: {resources: {memory_mb: 5001, minutes: 7}}}")
    resources = re.findall(r"resources: (.*)", project.run("-nF", *TARGETS[:3]))
    own = [line for line in resources if {"mem_mb=5001", "runtime=7"} <= set(line.split(", "))]
    assert len(own) == 4  # outside, harness, exam and page
    players.write_text(players.read_text().replace("errors=0.2", "errors=0.6"))
    project.run(TARGETS[0])
    assert project.read("theirs/gate.json")["legal_move_rate"]["rate"] < rate
    assert len(project.runs()) == 3

    for target in ("probe.json", "release", "sweep.png"):
        assert "theirs is an outside model" in project.run("-n", f"results/theirs/{target}", ok=False)
    assert "is an outside model" in project.daydream("play", "results/theirs", ok=False)


@pytest.mark.slow
def test_a_new_revision_on_the_hub_counts_as_a_change(project):
    """The hub's own cache stands for the hub, as it does for a user who is offline."""
    project.configure("tiers: {theirs: {outside: {model: 'hf:some/model'}}}")
    project.env |= {"HF_HUB_CACHE": str(project.folder / "hub"), "HF_HUB_OFFLINE": "1"}
    cached = project.folder / "hub" / "models--some--model"

    def publish(revision):
        (cached / "snapshots" / revision).mkdir(parents=True)
        (cached / "snapshots" / revision / "config.json").write_text("{}")
        (cached / "refs").mkdir(exist_ok=True)
        (cached / "refs" / "main").write_text(revision)

    publish("a" * 40)
    project.run("results/theirs/rules.json")
    (project.results / "theirs" / "model").mkdir()
    project.run("results/theirs/model", "--touch", "--forceall")
    assert project.due("results/theirs/model") == set()
    publish("b" * 40)
    assert f"uses.hub_revision {'a' * 40} → {'b' * 40}" in project.run("-n", "results/theirs/model")


def test_a_python_models_files_are_its_own_and_no_librarys(tmp_path, monkeypatch):
    files = {
        "mine.py": "import json, numpy, daydream, helper\ndef f():\n    from parts.deep import thing\n",
        "helper.py": "import mine",
        "parts/__init__.py": "",
        "parts/deep/__init__.py": "from . import thing\nfrom ..shared import value",
        "parts/deep/thing.py": "",
        "parts/shared.py": "value = 1",
    }
    for name, text in (files | {"unused.py": "", "parts/unused.py": ""}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    assert {str(path.relative_to(tmp_path)) for path in source_files("mine")} == files.keys()
    # The second release hashed the one file, and its models must still open.
    assert source_hash("unused") == sha256(tmp_path / "unused.py")


@pytest.mark.slow
def test_a_chat_models_panel_and_bill_reach_the_report_and_mlflow(built_project, arena):
    project = built_project
    arena.respond = never_legal
    outside = {"model": "openai:m", "price": [1000, 1000], **arena.options}
    tier = {"rules": "pawn-one-square", "outside": outside, "harness": {"games": 2}}
    project.configure(json.dumps({"tiers": {"chat": tier}}))
    targets = [f"results/chat/{name}.json" for name in ("gate", "retries", "changed_rules")]
    project.run(*targets, "results/chat/panel.json", "results/report.html")

    gate = project.read("chat/gate.json")
    assert (gate["protocol"]["name"], gate["endings"]) == ("game-arena", {"forfeit": 2})
    [metrics] = [run.data.metrics for run in project.runs() if run.info.run_name == "chat"]
    requests = [metrics[f"{prefix}requests"] for prefix in ("", "panel_", "retries_", "changed_rules_")]
    assert requests == [8, 200, 300, 50]
    assert (metrics["cost"], metrics["panel_legal_with_fen"]) == (gate["usage"]["cost"], 0)
    panel_cost = project.read("chat/panel.json")["usage"]["cost"]
    assert f"{panel_cost:,.2f}" in (project.results / "report.html").read_text()
    assert project.due(*targets) == set()
