"""Nothing stale and nothing lost, through the real command."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pytest

import daydream
from daydream.results.provenance import content_hash, provenance_of
from daydream.util.files import sha256
from daydream.util.paths import SHIPPED

pytestmark = pytest.mark.slow
GATE = "results/micro/gate.json"
MODEL = "results/micro/model"
STORED = Path(__file__).parents[1] / "stored" / "format-1" / "ply"


def snapshot(project, *names):
    return [(project.results / "micro" / name).read_bytes() for name in names]


def finished(project):
    return snapshot(project, "corpus.parquet", "model/weights.safetensors", "training/run.json", "gate.json")


def test_copied_results_are_kept_where_they_match_and_rebuilt_where_they_do_not(first_build, new_project):
    first = first_build
    copy = new_project()
    copy.track()
    shutil.copytree(first.results, copy.results)
    for file in copy.results.rglob("*"):  # each input is now newer than what was made from it
        os.utime(file, (0, 2e9 - file.stat().st_mtime / 2))
    untouched = {path: path.stat().st_mtime_ns for path in first.results.rglob("*")}
    os.utime(copy.results / "micro" / "games.parquet", (0, time.time() + 3600))  # from a clock that is ahead

    copy.configure("tiers: {micro: {harness: {temperature: 1.5}}}")
    assert "harness.temperature 0.9 → 1.5" in copy.run("-n", GATE)
    assert copy.worked(GATE) == {"harness", "gate"}
    assert copy.due(GATE) == set()
    assert copy.read("micro/gate.json")["protocol"]["temperature"] == 1.5
    assert [str(copy.results) in unquote(run.info.artifact_uri) for run in copy.runs()] == [True, True]
    assert untouched == {path: path.stat().st_mtime_ns for path in first.results.rglob("*")}


def test_shards_may_be_deleted_but_a_changed_result_is_made_again(built_project):
    project = built_project
    shutil.rmtree(project.results / "micro" / "parts")
    shutil.rmtree(project.folder / ".snakemake")
    now = time.time()  # As after a copy, the rule set is newer than the corpus.
    for name in ("rules.json", "tokenizer.json"):
        os.utime(project.results / "micro" / name, (now, now))
    assert "selfplay micro" not in project.due(GATE)
    assert project.worked(GATE) == set()
    (project.results / "micro" / "games.pgn").unlink()
    assert project.due(GATE) == set()
    assert "selfplay micro" in project.due(
        GATE, "--config", "tiers={micro: {corpus: {selfplay: {depth: 1}}}}"
    )
    (project.results / "micro" / "attempts.parquet").write_text("cut short")
    assert project.due(GATE) == {"harness micro", "gate micro"}


@pytest.mark.skipif(sys.platform == "darwin", reason="needs a device that is absent")
def test_a_failed_retrain_costs_nothing(built_project):
    project = built_project
    before = finished(project)
    typo = "tiers={micro: {training: {device: mps}}}"
    output = project.run(GATE, "--retries", 1, "--config", typo, ok=False)
    assert output.splitlines()[-1].startswith('Error: training.device is "mps"')
    assert len(output.splitlines()) < 5
    assert finished(project) == before
    assert "Nothing to be done" in project.run(GATE)
    runs = {run.info.run_name: run for run in project.runs()}
    assert {name: run.info.status for name, run in runs.items()} == {
        "micro": "FINISHED",
        "micro device=mps": "FAILED",
    }
    assert "training.device" in runs["micro device=mps"].data.tags["error"]


def test_a_killed_retrain_costs_nothing(built_project):
    project = built_project
    before = finished(project)
    with project.start("run", GATE, "--config", "tiers={micro: {training: {steps: 100000}}}") as build:
        project.wait_for(lambda: any(project.results.glob("micro/training/checkpoint-*")))
        os.killpg(build.pid, signal.SIGKILL)
    assert not (project.folder / MODEL).exists()
    assert project.worked(GATE) == set()
    assert finished(project) == before
    assert sorted(run.info.status for run in project.runs()) == ["FINISHED", "KILLED"]


def test_a_change_and_a_change_back_plays_and_trains_nothing_again(built_project):
    project = built_project
    before = finished(project)
    project.run(GATE, "--config", "tiers={micro: {corpus: {seed: 2}}}")
    assert len(project.runs()) == 2
    assert all(map(bytes.__ne__, finished(project), before))
    assert project.worked(GATE) == {"harness", "gate"}
    assert finished(project) == before
    assert len(project.runs()) == 2

    listed = project.daydream("kept").splitlines()
    assert sorted(line.rpartition("  ")[2] for line in listed[:-1]) == [
        "4 shards or other parts",
        "corpus.seed 1 → 2",
        "in use",
        "in use",
        "other inputs",
    ]
    assert "Freed" in project.daydream("kept", "--free")
    assert not (project.results / "micro" / "kept").exists()
    assert (finished(project), project.due(GATE)) == (before, set())


def test_the_same_games_in_other_shards_train_nothing_unless_it_is_forced(built_project):
    project = built_project
    before = finished(project)
    project.configure("tiers: {micro: {corpus: {selfplay: {shard_games: 25}}}}")
    assert project.worked(GATE) == {"selfplay", "corpus"}
    assert finished(project) == before
    assert project.worked(GATE, "--forcerun", "train") == {"train"}
    assert [old == new for old, new in zip(before, finished(project), strict=True)] == [
        True,
        True,
        False,
        True,
    ]
    assert len(project.runs()) == 1


def test_an_upgrade_keeps_a_released_model_and_corpus(built_project):
    project = built_project
    shutil.rmtree(project.results)
    shutil.copytree(STORED, project.results / "micro")
    assert "`daydream kept`" in project.run(MODEL)
    listed = [line.split()[4] for line in project.daydream("kept").splitlines() if "no provenance" in line]
    corpus, model = (project.folder / path for path in sorted(listed))
    assert sha256(corpus) == sha256(STORED / "corpus.parquet")
    assert (
        daydream.load(model).hash == daydream.load(STORED).hash != daydream.load(project.folder / MODEL).hash
    )


def test_a_month_that_a_released_daydream_fetched_is_not_fetched_again(built_project):
    project = built_project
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
    description = {"format": 1, "settings": used, "games": 40, "sha256": sha256(month), "raw_inputs": {}}
    (folder / "corpus.json").write_text(json.dumps(description))
    project.configure(json.dumps({"tiers": {"regular": {"corpus": {"lichess": lichess}}}}))
    assert project.worked("results/regular/corpus.parquet") == {"corpus"}
    other = "tiers={regular: {corpus: {games: 30}}}"
    assert "download regular" in project.due("results/regular/corpus.parquet", "--config", other)


def test_builds_side_by_side_take_turns_on_a_tier(built_project):
    project = built_project
    project.configure("tiers: {micro: {training: {steps: 80}}}")
    builds = [project.start("run", target) for target in (GATE, GATE, "results/micro/heldout.json")]
    most = 0
    while any(build.poll() is None for build in builds):
        most = max(most, len(project.jobs("train")))
        time.sleep(0.3)
    outputs = [build.communicate()[0] for build in builds]
    assert [build.returncode for build in builds] == [0, 0, 0], outputs
    assert (most, sum("train" in project.working_stages(output) for output in outputs)) == (1, 1)
    assert sum("Waiting for another build of results/micro" in output for output in outputs) == 2
    assert (
        project.read("micro/heldout.json")["model_sha256"] == project.read("micro/gate.json")["model_sha256"]
    )


def test_plain_snakemake_refuses_a_tier_that_another_build_writes_and_has_its_own_lock(built_project):
    project = built_project
    command = [sys.executable, "-m", "snakemake", "-s", SHIPPED / "workflow" / "Snakefile", MODEL]
    command += ["--config", "tiers={micro: {training: {steps: 100000}}}"]
    with subprocess.Popen(
        command, cwd=project.folder, env=project.env, stderr=subprocess.DEVNULL, start_new_session=True
    ) as build:
        try:
            project.wait_for(lambda: project.jobs("train"))
            refusal = project.snakemake("results/micro/heldout.json", ok=False).splitlines()[-1]
        finally:
            os.killpg(build.pid, signal.SIGKILL)
    assert refusal.startswith("Another build is writing results/micro.")
    assert "--unlock" in project.snakemake(GATE, ok=False)
    project.snakemake(GATE, "--unlock")
    assert project.working_stages(project.snakemake(GATE)) == set()


def test_snakemakes_own_options_do_what_its_docs_say(built_project):
    project = built_project

    def listed(kind, *args):
        output = project.snakemake(GATE, "--list-changes", kind, *args)
        return {Path(line).name for line in output.splitlines() if line.startswith("results/")}

    warmer = ["--config", "tiers={micro: {harness: {temperature: 1.5}}}"]
    assert listed("input") == set()
    # Snakemake 9.27 lists every output under `--list-changes params`, so its dry run is asked instead.
    assert project.snakemake(GATE, "-n", *warmer).count("Outdated in results/micro") == 1
    assert project.due(GATE, "--rerun-triggers", "mtime", "code", *warmer) == set()
    graph = project.snakemake(GATE, "--dag", *warmer)
    styles = dict(re.findall(r'label = "(\w+).*style="([\w,]+)"', graph))
    assert (styles["train"], styles["harness"]) == ("rounded,dashed", "rounded")

    gate = project.use_copy_of_code() / "evaluation" / "gate.py"
    gate.write_text(gate.read_text().replace('game["fault"] is None', 'not game["fault"]'))
    assert listed("code") == {"gate.json"}
    assert project.due(GATE, "--rerun-triggers", "mtime", "params") == set()


def test_it_is_a_module_of_another_workflow_under_a_prefix(built_project):
    project = built_project
    (project.folder / "Snakefile").write_text(
        f"""
module chess:
    snakefile: "{SHIPPED / "workflow" / "Snakefile"}"
    config: {{"tiers": {{"micro": {{"gate": {{"legal_move_rate": 0.02}}}}}}}}
    prefix: "study"

use rule * from chess as chess_*
"""
    )
    (project.folder / "study").mkdir()
    project.results.rename(project.folder / "study" / "results")
    targets = [f"study/{GATE}", "study/results/summary.csv", "--cores", 2]
    before = (project.folder / "study" / MODEL / "model.json").read_bytes()
    assert "micro PASSED" in project.snakemake(*targets)
    assert json.loads((project.folder / "study" / GATE).read_text())["legal_move_rate"]["required"] == 0.02
    assert (project.folder / "study" / MODEL / "model.json").read_bytes() == before
    assert "\nmicro,,,True," in (project.folder / "study" / "results" / "summary.csv").read_text()
    assert not project.results.exists()
    assert "Nothing to be done" in project.snakemake(*targets)


def test_the_docs_rule_of_a_users_own_is_included(built_project):
    project = built_project
    manual = (SHIPPED / "docs" / "workflow.md").read_text()
    (rule,) = re.findall(r"```snakemake\n(# config/rules/.*?)```", manual, re.DOTALL)
    (project.folder / "config" / "rules").mkdir()
    (project.folder / "config" / "rules" / "reasons.smk").write_text(rule)
    (project.folder / "rules").mkdir()
    (project.folder / "rules" / "broken.smk").write_text('rule broken:\n  output: "x"\n  shell: "exit 3"\n')
    assert project.worked("results/micro/reasons.csv") == {"count_reasons"}
    counts = pd.read_csv(project.results / "micro" / "reasons.csv")["count"]
    assert counts.sum() == (~pd.read_parquet(project.results / "micro" / "attempts.parquet").legal).sum()
    assert "Error in rule broken" in project.run("x", ok=False)


def test_another_engine_binary_or_pyffish_counts_as_a_change(built_project):
    project = built_project
    binary = project.folder / "engine"
    binary.write_text("#!/bin/sh\n")
    binary.chmod(0o755)
    project.configure(f"engine: {{path: '{binary}'}}")
    project.run(GATE, "--touch", "--forceall")
    moved = shutil.copy(binary, project.folder / "same engine")
    assert project.due(GATE, "--config", f"engine={{path: '{moved}'}}") == set()

    binary.write_text("#!/bin/sh\n# another build\n")
    newer = project.folder / "site" / "pyffish-9.9.dist-info"
    newer.mkdir(parents=True)
    (newer / "METADATA").write_text("Name: pyffish\nVersion: 9.9\n")
    project.env["PYTHONPATH"] = str(newer.parent)
    plan = project.run("-n", GATE)
    assert re.search(r"uses.pyffish \S+ → 9.9, uses.engine_binary \w+ → \w+", plan)
    assert all(f"rule {rule}:" in plan for rule in ("rules", "selfplay", "corpus", "train", "harness"))


def test_results_of_the_second_release_open_and_their_model_is_never_lost(built_project):
    project = built_project
    before = finished(project)
    shutil.rmtree(project.folder / ".snakemake")
    shutil.rmtree(project.results / "micro" / "kept")
    shutil.rmtree(project.results / "micro" / ".provenance")
    # That release's own record of the same tiny model. Its other results are given none.
    record = project.results / "micro" / ".provenance" / "model.json"
    record.parent.mkdir()
    stored = json.loads((STORED.parents[1] / "format-2" / "model-record.json").read_text())
    outputs = {name: content_hash(project.results / "micro" / name) for name in stored["outputs"]}
    record.write_text(json.dumps(stored | {"outputs": outputs}))
    assert provenance_of(project.folder / MODEL).settings["training"]["steps"] == 60

    untouched = shutil.copytree(project.results, project.folder / "untouched")
    project.run(GATE, "--config", "tiers={micro: {training: {device: mps}}}", ok=False)
    assert finished(project) == before
    shutil.rmtree(project.results)
    untouched.rename(project.results)
    project.run(GATE, "--touch", "--forceall")
    assert (project.due(GATE), finished(project)) == (set(), before)
