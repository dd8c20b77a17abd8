import os
import resource
import shutil
import signal
import socket
import sys
from contextlib import suppress

import psutil
import pytest

from daydream.util.errors import describe
from daydream.util.files import atomic
from daydream.util.machine import usable_cpus

pytestmark = pytest.mark.slow
GATE = "results/micro/gate.json"
# Long enough in each stage to be caught in the middle of it.
SLOWER = """tiers: {micro: {
    corpus: {games: 120, selfplay: {shard_games: 40}}, training: {steps: 99}, harness: {games: 40}}}"""
OUTPUTS = ["corpus.parquet", "model/weights.safetensors", "attempts.parquet", "games.pgn", "gate.json"]


def has_engine(project, stage):
    with suppress(psutil.NoSuchProcess):
        return any(job.children() for job in project.jobs(stage))


@pytest.fixture(scope="module")
def unbroken(new_project):
    project = new_project()
    project.configure(SLOWER)
    project.output = project.run(GATE, "--cores", 64, "--quiet", "all")
    return project


def test_a_job_takes_no_more_threads_than_the_machine_has_cpus(unbroken):
    assert unbroken.read("micro/model/model.json")["threads"] == min(8, usable_cpus())
    assert "PASSED" not in unbroken.output


def test_a_build_stopped_in_each_stage_ends_as_an_unbroken_one(project, unbroken):
    def kill(pid):
        os.kill(pid, signal.SIGKILL)

    def ctrl_c(pid):
        os.killpg(pid, signal.SIGINT)

    def has_checkpoint(step):
        return any(folder.glob(f"training/checkpoint-*-0*{step}.safetensors"))

    project.configure(SLOWER)
    folder = project.results / "micro"
    for stop, in_the_middle, unwritten in [
        (kill, lambda: has_engine(project, "selfplay"), "corpus.parquet"),
        (ctrl_c, lambda: has_engine(project, "selfplay"), "corpus.parquet"),
        (ctrl_c, lambda: has_checkpoint(20), "model"),
        (kill, lambda: has_checkpoint(60), "model"),
        (ctrl_c, lambda: has_engine(project, "harness"), "games.parquet"),
        (kill, lambda: has_engine(project, "harness"), "games.parquet"),
    ]:
        project.configure(f"tracking: {{enabled: {unwritten == 'model'}}}")
        with project.start("run", GATE) as build:
            project.wait_for(lambda: build.poll() is not None or in_the_middle())  # noqa: B023
            assert build.poll() is None, build.stdout.read()
            stop(build.pid)
            build.communicate()
        assert build.returncode != 0
        project.wait_for(lambda: not project.processes(), 30)  # no job and no engine is left
        assert not (folder / unwritten).exists()
        if unwritten == "model":
            assert [run.info.status for run in project.runs()] == ["KILLED"]
    assert "Resuming from step" in (folder / "logs" / "train.log").read_text()
    project.run(GATE)
    for name in OUTPUTS:
        assert (folder / name).read_bytes() == (unbroken.results / "micro" / name).read_bytes(), name
    (run,) = project.runs()
    logged = project.client.get_metric_history(run.info.run_id, "train_loss")
    assert [point.step for point in logged] == list(range(1, 100))
    assert run.info.status == "FINISHED"
    assert run.info.start_time < logged[0].timestamp < logged[-1].timestamp < run.info.end_time


def test_a_write_to_a_full_disk_keeps_the_old_file_and_says_why(tmp_path):
    if not os.path.exists("/dev/full"):  # noqa: PTH110
        pytest.skip("needs /dev/full")
    path = tmp_path / "gate.json"
    path.write_text("whole")
    with pytest.raises(OSError) as caught, atomic(path) as scratch:
        scratch.symlink_to("/dev/full")
        scratch.write_text("half")
    assert describe(caught.value).startswith(f"{path}: the disk is full")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("gate.json", "whole")]


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_disk_that_fills_during_training_loses_nothing(project, unbroken):
    project.configure(SLOWER)
    shutil.copytree(
        unbroken.results / "micro",
        project.results / "micro",
        ignore=shutil.ignore_patterns("model", "training", "kept"),
    )
    with project.start("run", "results/micro/model") as build:
        project.wait_for(lambda: any(project.results.glob("micro/training/checkpoint-*")))
        project.jobs("train")[0].rlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
        output = build.communicate()[0]
    assert build.returncode != 0
    assert "checkpoint" in output.splitlines()[-1]
    assert "Traceback" not in output
    assert not any(project.results.rglob("*.partial"))
    assert "Resuming from step" in project.run("results/micro/model")
    assert (
        project.read("micro/model/model.json")["sha256"] == unbroken.read("micro/model/model.json")["sha256"]
    )


def test_three_tiers_log_to_a_new_store_at_once(project, unbroken):
    for name in ("a", "b", "c"):
        shutil.copytree(unbroken.results / "micro", project.results / name)
    for process in [project.start("track") for _ in range(3)]:
        assert "up to date" in process.communicate()[0]
    assert sorted(run.info.run_name for run in project.runs()) == ["a", "b", "c"]


def test_results_are_made_while_the_tracking_server_is_down_and_logged_later(
    project, unbroken, mlflow_server
):
    uri, start_server = mlflow_server
    project.configure(SLOWER)
    project.configure(f"tracking: {{uri: '{uri}', enabled: true}}")
    shutil.copytree(
        unbroken.results / "micro", project.results / "micro", ignore=shutil.ignore_patterns("gate.json")
    )
    assert "Could not log to MLflow" in project.run(GATE)
    assert project.read("micro/gate.json")["passed"]
    start_server()
    assert "Nothing to be done" in project.run(GATE)
    (run,) = project.runs(uri)
    assert run.data.metrics["legal_move_rate"] == project.read("micro/gate.json")["legal_move_rate"]["rate"]
    assert not (project.results / "mlflow.db").exists()


def test_with_no_network_regular_fails_and_says_what_to_do(project):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        project.configure(
            f"tiers: {{regular: {{corpus: {{lichess: "
            f"{{url: 'http://127.0.0.1:{closed.getsockname()[1]}'}}}}}}}}"
        )
        last = project.run("results/regular/corpus.parquet", ok=False).splitlines()[-1]
    assert "corpus.source" in last
    assert "regular-selfplay" in last
    assert not (project.results / "regular" / "corpus.parquet").exists()


def test_braces_in_a_files_name_are_text_and_a_damaged_record_is_named(project):
    corpus = "results/mine/corpus.parquet"
    games = project.folder / "club {x} {tier}.txt"
    games.write_text("e4 e5\nd4 d5\nc4 c5\n")
    project.configure(f"tiers: {{mine: {{rules: chess, corpus: {{source: ['{games.name}'], games: 3}}}}}}")
    project.run(corpus)
    assert list(project.read("mine/corpus.json")["raw_inputs"]) == [games.name]
    record = project.results / "mine" / ".provenance" / "corpus.parquet.json"
    record.write_text('{"format": 1, "inputs": []}')
    assert "corpus.parquet.json is damaged, so its result is restored or built again" in project.run(corpus)
    games.write_text("e4 e5\nd4 d5\nc4 e5\n")
    assert project.due(corpus) == {"ingest mine", "corpus mine"}
