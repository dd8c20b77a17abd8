"""Tiers that take a finished model, fine-tune one, or name a user's code, through the real workflow."""

import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pandas as pd
import pytest

import daydream
from daydream.util.files import sha256

pytestmark = pytest.mark.slow

SMALL = """
    corpus: {games: 30, selfplay: {depth: 2, max_plies: 30}}
    harness: {games: 2, max_plies: 20, opponent_depth: 1}
    gate: {legal_move_rate: 0}
    sweep: {temperatures: [1], soft_caps: [null], amounts: [0.5], games: 1}
    page: {dreaminess: [0], forgetting: [0.5], games: 1}
    probe: {positions: 100}
    edits: {positions: 10, scales: [3]}
    exam: {games: 1}
"""


def test_a_pretrained_model_goes_through_the_targets_with_no_training(project):
    project.configure("tiers:\n  shipped:\n    pretrained: micro-nextmove" + SMALL)
    names = (
        "release",
        "heldout.json",
        "exam.html",
        "dream.html",
        "emergence.png",
        "compute.png",
        "sweep.png",
    )
    targets = [*(f"results/shipped/{name}" for name in names), "results/report.html", "results/summary.csv"]
    assert "train" not in project.worked(*targets)
    gate = project.read("shipped/gate.json")
    assert (gate["rules"], gate["model_sha256"]) == ("gardner", daydream.load("micro-nextmove").hash)
    assert (
        "taken as they are from `micro-nextmove`"
        in (project.results / "shipped/release/README.md").read_text()
    )
    assert pd.read_csv(project.results / "summary.csv").legal_move_rate.tolist() == [
        gate["legal_move_rate"]["rate"]
    ]
    assert project.due(*targets) == set()
    assert "No rule to produce" in project.run("-n", "results/shipped/training/run.json", ok=False)
    [run] = project.runs()
    assert run.data.params["pretrained"] == "micro-nextmove"

    # Another model in the same folder is noticed, and MLflow keeps the attempts of each.
    attempts = {run.info.run_id: sha256(project.results / "shipped/attempts.parquet")}
    daydream.load("micro-nextmove").save(project.folder / "mine")
    project.configure("tiers: {shipped: {pretrained: mine}}")
    project.run("results/shipped/gate.json")
    daydream.load("micro").save(project.folder / "mine")
    assert "It is a board model" in project.run("results/shipped/gate.json")
    project.configure("tiers: {shipped: {pretrained: results/shipped}}")
    assert "that tier's own model" in project.run("results/shipped/gate.json", ok=False)
    runs = project.runs()
    assert len(runs) == 2
    for run in runs:
        logged = Path(unquote(urlsplit(run.info.artifact_uri).path))
        expected = attempts.get(run.info.run_id, sha256(project.results / "shipped/attempts.parquet"))
        assert sha256(logged / "attempts.parquet") == expected


def test_a_tier_goes_on_from_another_or_from_an_export(built_project):
    project = built_project
    project.daydream("export", "results/micro", "-o", "exported")
    project.configure("""
tiers:
  second: {extends: micro, corpus: {source: {tier: micro}}, training: {steps: 5, start_from: {tier: micro}}}
  third: {extends: second, training: {start_from: "hf:exported"}}
""")
    project.run("results/second/model", "results/third/model")
    second, third = (project.read(f"{tier}/model/model.json") for tier in ("second", "third"))
    assert second["started_from"]["sha256"] == project.read("micro/model/model.json")["sha256"]
    assert second["sha256"] == third["sha256"]

    project.configure("tiers: {micro: {training: {warmup: 6}}, second: {training: {warmup: 5}}}")
    assert project.due("results/second/model", "results/third/model") == {"train micro", "train second"}
    project.configure("tiers: {third: {training: {start_from: nowhere}}}")
    assert "tiers.third.training.start_from: nowhere is not a model" in project.run(
        "results/third/model", ok=False
    )


def test_a_users_code_counts_for_reruns_and_runs_only_when_asked(built_project):
    project = built_project
    idea = Path(shutil.copy(Path(__file__).parents[1] / "support" / "idea.py", project.folder))
    project.configure("""
tiers:
  idea:
    extends: micro
    corpus: {source: {tier: micro}}
    model: {layers: [recurrence, "python:idea:Mixer"]}
    training: {steps: 10, extra_loss: "python:idea:loss"}
""")
    project.run("results/idea/gate.json")
    assert project.due("results/idea/gate.json") == set()
    assert "--trust-code" in project.daydream("dream", "results/idea", "--plies", 1, ok=False)
    project.daydream("dream", "results/idea", "--plies", 1, "--trust-code")

    idea.write_text(idea.read_text().replace("10 *", "20 *"))
    assert project.due("results/idea/gate.json", "results/micro/gate.json") == {
        "train idea",
        "harness idea",
        "gate idea",
    }

    project.configure("tiers: {idea: {model: {layers: [recurrence]}}, taken: {pretrained: results/idea}}")
    assert "would run the Python code" in project.run("results/taken/model", ok=False)


def test_a_hugging_face_model_is_probed_and_edited(project, exported):
    project.configure(
        f"tiers:\n  theirs:\n    rules: gardner\n    outside: {{model: 'hf:{exported}'}}" + SMALL
    )
    project.run("results/theirs/emergence.png", "results/report.html")
    assert project.read("theirs/probe.json")["trained"]["layers"].keys() == {"layer.0", "layer.1", "layer.2"}
    assert project.read("theirs/edits.json")["dreamer"]["kind"] == "outside model"
    assert "is an outside model" in project.run("results/theirs/heldout.json", ok=False)
