"""Nothing stale and nothing lost, through the real command."""

import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path
from urllib.parse import unquote

import pytest

import daydream
from daydream._files import sha256

GATE = "results/micro/gate.json"
MODEL = "results/micro/model"
STORED = Path(__file__).parents[1] / "stored" / "format-1" / "ply"


@pytest.fixture(scope="module")
def first(new_project):
    project = new_project()
    project.run(GATE, "-j", 8)
    return project


@pytest.fixture
def project(first, put_back):
    return put_back(first)


def snapshot(project, *names):
    return [(project.results / "micro" / name).read_bytes() for name in names]


def finished(project):
    return snapshot(project, "corpus.parquet", "model/weights.safetensors", "training/run.json", "gate.json")


def stages(output):
    return {line.split()[1] for line in output.splitlines() if "█" * 20 in line}


def test_copied_results_are_kept_where_they_match_and_rebuilt_where_they_do_not(first, new_project):
    copy = new_project()
    shutil.copytree(first.results, copy.results)
    for file in copy.results.rglob("*"):  # each input is now newer than what was made from it
        os.utime(file, (0, 2e9 - file.stat().st_mtime / 2))
    untouched = {path: path.stat().st_mtime_ns for path in first.results.rglob("*")}
    assert copy.due(GATE) == set()

    copy.configure("tiers: {micro: {harness: {temperature: 1.5}}}")
    assert "harness.temperature 0.9 → 1.5" in copy.run("-n", GATE)
    assert stages(copy.run(GATE)) == {"harness", "gate"}
    assert copy.read("micro/gate.json")["protocol"]["temperature"] == 1.5
    assert [str(copy.results) in unquote(run.info.artifact_uri) for run in copy.runs()] == [True, True]
    assert untouched == {path: path.stat().st_mtime_ns for path in first.results.rglob("*")}


def test_shards_may_be_deleted_but_a_changed_result_is_made_again(project):
    shutil.rmtree(project.results / "micro" / "parts")
    (project.results / "micro" / "games.pgn").unlink()
    assert project.due(GATE) == set()
    assert "selfplay micro" in project.due(
        GATE, "--config", "tiers={micro: {corpus: {selfplay: {depth: 1}}}}"
    )
    (project.results / "micro" / "attempts.parquet").write_text("cut short")
    assert project.due(GATE) == {"harness micro", "gate micro"}


@pytest.mark.skipif(sys.platform == "darwin", reason="needs a device that is absent")
def test_a_failed_retrain_costs_nothing_and_is_not_tried_again(project):
    before = finished(project)
    typo = "tiers={micro: {training: {device: mps}}}"
    output = project.run(GATE, "--retries", 3, "--config", typo, ok=False)
    assert output.splitlines()[-1].startswith('Error: training.device is "mps"')
    assert len(output.splitlines()) < 5
    assert max((project.folder / ".snakemake" / "log").iterdir()).read_text().count("localrule train:") == 1
    assert finished(project) == before
    assert "Nothing to be done" in project.run(GATE)
    runs = {run.info.run_name: run for run in project.runs()}
    assert {name: run.info.status for name, run in runs.items()} == {
        "micro": "FINISHED",
        "micro device=mps": "FAILED",
    }
    assert "training.device" in runs["micro device=mps"].data.tags["error"]


def test_a_killed_retrain_costs_nothing(project):
    before = finished(project)
    with project.start("run", GATE, "--config", "tiers={micro: {training: {steps: 100000}}}") as build:
        project.wait_for(lambda: any(project.results.glob("micro/training/checkpoint-*")))
        os.killpg(build.pid, signal.SIGKILL)
    assert not (project.folder / MODEL).exists()
    assert stages(project.run(GATE)) == set()
    assert finished(project) == before
    assert sorted(run.info.status for run in project.runs()) == ["FINISHED", "KILLED"]


def test_a_change_and_a_change_back_plays_and_trains_nothing_again(project):
    before = finished(project)
    project.run(GATE, "--config", "tiers={micro: {corpus: {seed: 2}}}")
    assert all(map(bytes.__ne__, finished(project), before))
    assert stages(project.run(GATE)) == {"harness", "gate"}
    assert finished(project) == before
    assert len(project.runs()) == 2

    listed = project.daydream("kept").splitlines()
    assert sorted(line.rpartition("  ")[2] for line in listed[:-1]) == [
        "corpus.seed 1 → 2", "in use", "in use", "other inputs",
    ]  # fmt: skip
    assert "Freed" in project.daydream("kept", "--free")
    assert not (project.results / "micro" / "kept").exists()
    assert (finished(project), project.due(GATE)) == (before, set())


def test_the_same_games_in_other_shards_train_nothing_unless_it_is_forced(project):
    before = finished(project)
    project.configure("tiers: {micro: {corpus: {selfplay: {shard_games: 25}}}}")
    assert "is back as it was kept" in project.run(MODEL)
    assert (finished(project), project.due(GATE)) == (before, set())
    project.run(MODEL, "--forcerun", "train")
    assert [old == new for old, new in zip(before, finished(project), strict=True)] == [
        True,
        True,
        False,
        True,
    ]
    assert len(project.runs()) == 1


def test_an_upgrade_keeps_a_released_model_and_corpus(project):
    shutil.rmtree(project.results)
    shutil.copytree(STORED, project.results / "micro")
    assert "`daydream kept`" in project.run(MODEL)
    listed = [line.split()[4] for line in project.daydream("kept").splitlines() if "no provenance" in line]
    corpus, model = (project.folder / path for path in sorted(listed))
    assert sha256(corpus) == sha256(STORED / "corpus.parquet")
    assert (
        daydream.load(model).hash == daydream.load(STORED).hash != daydream.load(project.folder / MODEL).hash
    )


def test_a_month_that_a_released_daydream_fetched_is_not_fetched_again(project):
    folder = project.results / "regular"
    shutil.copytree(STORED, folder)
    month = folder / "parts" / "lichess-2018-01.parquet"
    month.parent.mkdir()
    shutil.copy(folder / "corpus.parquet", month)
    lichess = {"months": ["2018-01"], "url": "http://127.0.0.1:1"}
    limits = {
        "min_elo": 1400,
        "max_elo": 1800,
        "min_plies": 10,
        "abandoned": False,
        "bots": True,
        "speeds": None,
    }
    used = {"source": "lichess", "games": 40, "sample": False, "lichess": lichess, "filter": limits}
    (folder / "corpus.json").write_text(json.dumps({"format": 1, "settings": used}))
    project.configure(json.dumps({"tiers": {"regular": {"corpus": {"lichess": lichess}}}}))
    assert project.due("results/regular/corpus.parquet") == {"corpus regular"}
    assert stages(project.run("results/regular/corpus.parquet")) == {"corpus"}
    other = "tiers={regular: {corpus: {games: 30}}}"
    assert "download regular" in project.due("results/regular/corpus.parquet", "--config", other)


def test_builds_side_by_side_take_turns_on_a_tier(project):
    project.configure("tiers: {micro: {training: {steps: 80}}}")
    builds = [project.start("run", target) for target in (GATE, GATE, "results/micro/heldout.json")]
    most = 0
    while any(build.poll() is None for build in builds):
        most = max(most, len(project.jobs("train")))
        time.sleep(0.3)
    outputs = [build.communicate()[0] for build in builds]
    assert [build.returncode for build in builds] == [0, 0, 0], outputs
    assert (most, sum("train" in stages(output) for output in outputs)) == (1, 1)
    assert sum("Waiting for another build of results/micro" in output for output in outputs) == 2
    assert (
        project.read("micro/heldout.json")["model_sha256"] == project.read("micro/gate.json")["model_sha256"]
    )
