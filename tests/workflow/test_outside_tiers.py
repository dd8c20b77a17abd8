"""An outside model as a tier of the config."""

import shutil
from pathlib import Path

import pandas as pd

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


def test_it_stands_beside_ours_in_the_report_and_in_mlflow(project):
    players = Path(
        shutil.copy(Path(__file__).parents[1] / "outside" / "stand_ins.py", project.folder / "players.py")
    )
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

    assert project.due(*TARGETS) == set()
    project.configure("tiers: {theirs: {exam: {seed: 2}}}")
    assert project.due(*TARGETS[:3]) == {"exam theirs", "exam_page theirs"}
    players.write_text(players.read_text().replace("errors=0.2", "errors=0.6"))
    project.run(TARGETS[0])
    assert project.read("theirs/gate.json")["legal_move_rate"]["rate"] < rate
    assert len(project.runs()) == 3

    for target in ("probe.json", "release", "sweep.png"):
        assert "theirs is an outside model" in project.run("-n", f"results/theirs/{target}", ok=False)
    assert "is an outside model" in project.daydream("play", "results/theirs", ok=False)
