"""Builds copied to real MLflow stores, and read back as MLflow's users read them."""

import gzip
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest

import daydream
from daydream import DaydreamError
from daydream.reports.pages.report import write_report
from daydream.reports.summary import write_summary
from daydream.results.journal import Journal
from daydream.settings import TrackingSettings
from daydream.tracking.run_names import run_name
from daydream.tracking.store import ENVIRONMENT, TrackingStore
from daydream.tracking.sync import sync
from daydream.tracking.ui import comparison_page
from daydream.util.files import read_json, write_json

os.environ.update(ENVIRONMENT)
import mlflow

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[1] / "stored" / "format-1"
OLD_RUN = "deaf9d8ec1d8476aab1ebe75a87ba354"
TIER = Path("results/micro")


def old_store(path):
    """The store that the first release wrote for its stored board model, in a project at /project."""
    with closing(sqlite3.connect(path)) as database:
        database.executescript(gzip.decompress((STORED / "mlflow.sql.gz").read_bytes()).decode())


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A folder whose store has its tables already, since MLflow takes seconds to make them."""
    folder = tmp_path / "mes échecs"
    (folder / "results").mkdir(parents=True)
    monkeypatch.chdir(folder)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    old_store("results/mlflow.db")
    with closing(sqlite3.connect("results/mlflow.db")) as database, database:
        database.execute("UPDATE experiments SET name = 'earlier' WHERE name = 'daydream'")
    yield folder
    mlflow.set_tracking_uri(None)


@pytest.fixture
def tier(project, built):
    return shutil.copytree(built("micro"), TIER)


def track(grids=None, **settings):
    return sync(TrackingStore(Path("results"), TrackingSettings(**settings)), grids or {})[1]


def client():
    return mlflow.MlflowClient(f"sqlite:///{Path.cwd()}/results/mlflow.db")


def runs():
    experiment = client().get_experiment_by_name("daydream").experiment_id
    return {run.info.run_name: run for run in client().search_runs([experiment])}


def edit(file, change):
    content = read_json(TIER / file)
    change(content)
    write_json(TIER / file, content)


def release():
    write_json(TIER / "release" / "gate.json", read_json(TIER / "gate.json"))


def test_a_run_has_its_corpus_its_model_and_its_real_times(tier):
    time.sleep(0.1)
    logged_at = 1000 * time.time()
    assert (track(), track()) == (1, 0)
    run = runs()["micro"]
    journal = read_json(tier / "training" / "run.json")
    (corpus,) = run.inputs.dataset_inputs
    assert read_json(tier / "corpus.json")["sha256"].startswith(corpus.dataset.digest)
    assert (corpus.dataset.name, corpus.tags[0].value) == ("gardner-corpus", "training")
    times = [point.timestamp for point in client().get_metric_history(run.info.run_id, "validation_loss")]
    assert times == [int(1000 * row["time"]) for row in journal["history"]]
    assert int(1000 * journal["started"]) == run.info.start_time < times[0] < run.info.end_time < logged_at

    dreamer = daydream.load(tier / "model")
    games = ["", "a2a3", "a2a3 b4a3"]
    (output,) = run.outputs.model_outputs
    uris = [f"runs:/{run.info.run_id}/model", f"models:/{output.model_id}"]
    assert {daydream.load(uri).hash for uri in [*uris, f"runs:/{run.info.run_id}"]} == {dreamer.hash}
    assert not mlflow.is_tracking_uri_set()
    mlflow.set_tracking_uri(client().tracking_uri)
    for uri, rows in zip(uris, [games, pd.DataFrame({"moves": games})], strict=True):
        attempts = mlflow.pyfunc.load_model(uri).predict(rows, params={"seed": 3, "temperature": 1.5})
        assert attempts == [dreamer.sample(moves, temperature=1.5, seed=3)[0] for moves in games]


def test_the_loss_is_a_curve_and_the_sum_of_its_terms(tier):
    track()
    run = runs()["micro"]
    names = [
        "train_loss",
        *(f"train_loss_{term}" for term in ("next_move", "legal_sets", "legal_mass", "boards")),
    ]
    loss, *terms = (
        [point.value for point in client().get_metric_history(run.info.run_id, name)] for name in names
    )
    assert len(loss) == 60
    assert loss == pytest.approx(list(map(sum, zip(*terms, strict=True))))
    at_checkpoint = read_json(tier / "training" / "run.json")["history"][0]
    assert sum(loss[:20]) / 20 == pytest.approx(at_checkpoint["train_loss"])


def test_the_uis_link_opens_on_the_legal_rate_and_charts_only_what_is_logged(tier):
    store = TrackingStore(Path("results"), TrackingSettings())
    experiment_id, _ = sync(store, {})
    key = re.search(r"viewStateShareKey=(\w+)", comparison_page(store, experiment_id))[1]
    view = json.loads(client().get_experiment(experiment_id).tags[f"mlflow.sharedViewState.{key}"])
    first = view["compareRunCharts"][0]
    assert (first["metricKey"], first["metricSectionId"]) == (
        "legal_move_rate",
        view["compareRunSections"][0]["uuid"],
    )
    assert {chart["metricKey"] for chart in view["compareRunCharts"]} <= runs()["micro"].data.metrics.keys()


def test_the_alias_follows_the_release(tier):
    def released():
        return client().get_registered_model("micro").aliases

    release()
    track()
    assert daydream.load("models:/micro@released").hash == daydream.load(tier / "model").hash
    edit("gate.json", lambda gate: gate["protocol"].update(temperature=1.5))
    track()
    assert released() == {"released": 1}
    release()
    assert (track(), track(), released()) == (1, 0, {"released": 2})
    edit("gate.json", lambda gate: gate.update(passed=False))
    track()
    assert released() == {}
    with pytest.raises(DaydreamError, match=r"Could not fetch models:/micro@released.*daydream ui"):
        daydream.load("models:/micro@released")


def test_a_model_loads_from_the_folder_above_its_project(tier, project, monkeypatch):
    release()
    track()
    before = runs()["micro"].info.artifact_uri
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client().tracking_uri)
    monkeypatch.chdir(project.parent)
    assert daydream.load("models:/micro@released").hash == daydream.load(project / tier).hash
    monkeypatch.chdir(project)
    assert runs()["micro"].info.artifact_uri == before


def test_a_deleted_logged_model_is_not_registered(tier):
    track()
    client().delete_logged_model(runs()["micro"].outputs.model_outputs[0].model_id)
    release()
    assert (track(), track(), client().search_registered_models()) == (1, 0, [])


def test_a_uri_with_no_store_makes_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    with pytest.raises(DaydreamError, match="needs an MLflow store"):
        daydream.load("runs:/123/model")
    assert not list(tmp_path.iterdir())


def test_a_recomputed_metric_is_updated_even_by_an_older_file(tier):
    track()
    edit("heldout.json", lambda heldout: heldout["loss"].update(model=0.25))
    os.utime(tier / "heldout.json", (0, 0))
    assert track() == 1
    assert runs()["micro"].data.metrics["heldout_loss"] == 0.25


def test_other_weights_from_the_same_settings_are_another_run(tier):
    (tier / "gate.json").unlink()
    track()
    content = read_json(tier / "model" / "model.json", 3)
    write_json(tier / "model" / "model.json", content | {"sha256": "other"}, 3)
    track()
    assert {name: "heldout_loss" in run.data.metrics for name, run in runs().items()} == {
        "micro": True,
        "micro (2)": False,
    }


def test_a_run_says_that_it_is_running_failed_killed_or_resumed(project):
    def status():
        track()
        (run,) = runs().values()
        return run.info.status, run.data.tags.get("error")

    path = TIER / "training" / "runs" / "k.json"
    record = {"key": "k", "rules": "chess", "corpus_sha256": "c"}
    with suppress(DaydreamError), Journal(path, record):
        assert status() == ("RUNNING", None)
        raise DaydreamError("No GPU.")
    assert status() == ("FAILED", "No GPU.")
    killed = f"with j.Journal(pathlib.Path('{path}'), {record}): os._exit(9)"
    subprocess.run(
        [sys.executable, "-c", f"import os, pathlib, daydream.results.journal as j\n{killed}"], check=False
    )
    assert status() == ("KILLED", None)
    with Journal(path, record):
        assert status() == ("RUNNING", None)
    assert status() == ("FINISHED", None)


@pytest.mark.parametrize(
    ("params", "others", "name"),
    [
        ({"harness.temperature": "1.5"}, [], "t"),
        ({"harness.temperature": "1.5"}, [{"harness.temperature": "0.9"}], "t temperature=1.5"),
        ({"model.width": "8", "parameters": "1"}, [{"model.width": "4", "parameters": "2"}], "t width=8"),
        (
            {"corpus.seed": "2", "corpus_sha256": "a"},
            [{"corpus.seed": "1", "corpus_sha256": "b"}],
            "t corpus.seed=2",
        ),
        ({"a": "1", "b": "1"}, [{"a": "2", "b": "1"}, {"a": "1", "b": "2"}], "t a=1 b=1"),
        ({"code": "123456789", "model_sha256": "a"}, [{"code": "0", "model_sha256": "b"}], "t code=1234567"),
        (dict.fromkeys("abcdef", "1"), [dict.fromkeys("abcdef", "2")], "t a=1 b=1 c=1 d=1 and 2 more"),
    ],
)
def test_a_name_tells_what_differs(params, others, name):
    assert run_name("t", params, others) == name


def test_what_a_user_deleted_or_renamed_stays_so(tier):
    grids = {"micro": "seeds"}
    release()
    track(grids)
    run = runs()["micro"]
    parent = runs()["seeds"]
    client().update_run(run.info.run_id, name="my best")
    client().delete_registered_model("micro")
    client().delete_logged_model(run.outputs.model_outputs[0].model_id)
    client().delete_run(parent.info.run_id)
    edit("heldout.json", lambda heldout: heldout["loss"].update(model=0.25))
    track(grids)
    assert list(runs()) == ["my best"]
    assert not [
        *client().search_registered_models(),
        *client().search_logged_models([run.info.experiment_id]),
    ]

    client().delete_run(run.info.run_id)
    assert (track(grids), runs()) == (0, {})
    uri = client().tracking_uri
    purge = [sys.executable, "-m", "mlflow", "gc", "--backend-store-uri", uri, "--tracking-uri", uri]
    subprocess.run(purge, check=True, capture_output=True)
    assert not client().search_runs([run.info.experiment_id], run_view_type=mlflow.entities.ViewType.ALL)
    assert (track(grids), runs()) == (0, {})

    edit("gate.json", lambda gate: gate["protocol"].update(temperature=1.5))
    track(grids)
    assert list(runs()) == ["micro"]
    client().delete_experiment(run.info.experiment_id)
    with pytest.raises(DaydreamError, match=r"was deleted.*tracking\.experiment"):
        track(grids)
    assert client().get_experiment(run.info.experiment_id).lifecycle_stage == "deleted"


def test_a_moved_project_goes_on_and_leaves_its_old_path_alone(tier, project, monkeypatch):
    release()
    track()
    weights = daydream.load(tier / "model").hash
    before = runs()["micro"]
    client().update_run(before.info.run_id, name="my best")
    client().set_tag(before.info.run_id, "note", "good")
    client().set_registered_model_alias("micro", "champion", "1")
    monkeypatch.chdir(project.rename(project.with_name("moved")))
    assert daydream.load("models:/micro@released").hash == weights
    edit("heldout.json", lambda heldout: heldout["loss"].update(model=0.25))
    edit("gate.json", lambda gate: gate["protocol"].update(temperature=1.5))
    track()
    run_ids = [before.info.run_id, *(run.info.run_id for run in runs().values())]
    assert [daydream.load(f"runs:/{run_id}/model").hash for run_id in run_ids] == [weights] * 3

    # MLflow's own calls find everything at the new place, with what the user added.
    after = runs()["my best"]
    assert (after.data.params, after.data.tags["note"]) == (before.data.params, "good")
    assert len(client().get_metric_history(after.info.run_id, "train_loss")) == 60
    assert (len(after.inputs.dataset_inputs), after.info.end_time) == (1, before.info.end_time)
    assert "gate.json" in [file.path for file in client().list_artifacts(after.info.run_id)]
    mlflow.set_tracking_uri(client().tracking_uri)
    assert mlflow.pyfunc.load_model("models:/micro@champion").get_raw_model().hash == weights
    assert track() == 0
    assert not project.exists()


def test_what_the_second_release_noted_as_logged_is_not_logged_again(tier):
    track()
    experiment = client().get_experiment_by_name("daydream")
    marks = [mark for name, value in experiment.tags.items() if "logged" in name for mark in value.split()]
    client().rename_experiment(experiment.experiment_id, "gone")
    emptied = client().get_experiment(client().create_experiment("daydream", experiment.artifact_location))
    noted = Path("results/.logged", f"{emptied.experiment_id}-{emptied.creation_time}.json")
    write_json(noted, {"logged": marks})
    assert (track(), noted.exists(), track(), runs()) == (0, False, 0, {})


def test_sqlite_never_opens_a_store_on_a_network_file_system(tier, project, tmp_path, monkeypatch):
    mounts = [
        SimpleNamespace(mountpoint="/", fstype="ext4"),
        SimpleNamespace(mountpoint=str(project), fstype="nfs4"),
    ]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    opened = []
    sys.addaudithook(lambda event, args: opened.append(str(args[0])) if event == "sqlite3.connect" else None)

    def track_from(login_node):
        (tmp_path / login_node).mkdir(exist_ok=True)
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / login_node))
        return track()

    release()
    assert (track_from("first"), track_from("second")) == (1, 0)
    edit("gate.json", lambda gate: gate["protocol"].update(temperature=1.5))
    assert (track_from("second"), track_from("first")) == (1, 0)
    assert daydream.load("models:/micro@released").hash == daydream.load(tier).hash
    assert opened
    assert not [path for path in opened if str(project) in path]
    assert runs().keys() == {"micro", "micro temperature=1.5"}


def test_a_store_outside_the_project_gets_artifacts_of_its_own(project, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    old_store(tmp_path / "elsewhere" / "mlflow.db")
    shutil.copytree(STORED / "ply" / "model", f"results/mlartifacts/{OLD_RUN}/artifacts/model")
    track(uri=f"sqlite:///{tmp_path}/elsewhere/mlflow.db")
    elsewhere = mlflow.MlflowClient(f"sqlite:///{tmp_path}/elsewhere/mlflow.db")
    (run,) = elsewhere.search_runs([elsewhere.get_experiment_by_name("daydream").experiment_id])
    assert (
        daydream.load(run.info.artifact_uri.removeprefix("file://")).hash
        == daydream.load(STORED / "ply").hash
    )
    assert str(tmp_path / "elsewhere") in run.info.artifact_uri


@pytest.mark.parametrize("uri", ["postgresql://me:secret@127.0.0.1/db", "databricks", "http://127.0.0.1:1"])
def test_a_remote_store_keeps_its_own_artifact_location(uri):
    store = TrackingStore(Path("results"), TrackingSettings(uri=uri))
    assert store.artifacts is None
    assert "secret" not in str(store)


def test_the_first_releases_store_opens_whole_and_gains_lineage(project):
    Path("results/mlflow.db").unlink()
    old_store("results/mlflow.db")
    shutil.copytree(STORED / "ply", TIER)
    shutil.copytree(STORED / "ply" / "model", f"results/mlartifacts/{OLD_RUN}/artifacts/model")
    before = client().get_run(OLD_RUN)
    curve = client().get_metric_history(OLD_RUN, "train_loss")
    assert daydream.load(f"runs:/{OLD_RUN}/model").hash == before.data.params["model_sha256"]
    track()
    (after,) = runs().values()
    assert client().get_run(OLD_RUN).data.metrics == before.data.metrics
    for name in ("run_name", "status", "start_time", "end_time"):
        assert getattr(after.info, name) == getattr(before.info, name)
    assert (after.data.metrics, after.data.params) == (before.data.metrics, before.data.params)
    assert client().get_metric_history(after.info.run_id, "train_loss") == curve
    assert (len(after.inputs.dataset_inputs), len(after.outputs.model_outputs)) == (1, 1)


def test_a_store_of_another_mlflow_is_left_alone_with_the_command_that_upgrades_it(tier):
    with closing(sqlite3.connect("results/mlflow.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '451aebb31d03'")
    before = Path("results/mlflow.db").read_bytes()
    with pytest.raises(DaydreamError, match=r"run: mlflow db upgrade 'sqlite:///.*mlflow\.db'$") as caught:
        track()
    assert "daydream track" not in str(caught.value)
    assert Path("results/mlflow.db").read_bytes() == before


@pytest.mark.parametrize("content", ['{"format": 1, "sta', '{"format": 1, "key": 7}'])
@pytest.mark.parametrize("file", ["gate.json", "training/run.json"])
def test_one_tiers_damage_is_named_and_stops_no_other(tier, caplog, file, content):
    other = shutil.copytree(tier, Path("results/other"))
    (other / file).write_text(content)
    (other / "record.json").write_text(content)
    track()
    assert "micro" in runs()
    for name in (file, "record.json"):
        assert f"{other / name} is damaged or is not Daydream's. Delete it" in caplog.text

    write_summary(Path("results"), {"micro": {}, "other": {}}, Path("summary.csv"))
    summary = pd.read_csv("summary.csv", index_col="tier")
    assert summary.legal_move_rate.notna().to_dict() == {"micro": True, "other": False}
    assert f"{other / file} is damaged" in summary.problem["other"]

    if file == "gate.json":
        write_report([tier, other], Path("report.html"))
        assert "other is left out. results/other/gate.json is damaged" in Path("report.html").read_text()


@pytest.mark.parametrize("kept", [0, 8192])
def test_a_damaged_store_is_named_and_can_be_made_again(tier, kept):
    store = Path("results/mlflow.db")
    store.write_bytes(store.read_bytes()[:kept] + b"x" * 5000)
    with pytest.raises(DaydreamError, match=r"mlflow\.db is damaged.*move it away and run `daydream track`"):
        track()
    store.unlink()
    old_store(store)
    assert track() == 1


def test_an_sqlite_uri_may_have_options(tier):
    assert track(uri=f"sqlite:///{Path.cwd()}/results/mlflow.db?timeout=60") == 1
    assert not list(Path("results").glob("*timeout*"))
    assert runs()["micro"].info.artifact_uri.startswith(Path("results/mlartifacts").absolute().as_uri())


def test_a_release_is_registered_within_unity_catalogs_rules(tier, monkeypatch):
    """A real store, made as strict as the registry of Databricks."""
    create = mlflow.MlflowClient.create_registered_model

    def no_search(*_, **__):
        raise mlflow.MlflowException(
            "Argument 'filter_string' is unsupported for models in the Unity Catalog."
        )

    def three_levels(self, name):
        if name.count(".") != 2:
            raise mlflow.MlflowException(
                "Please specify all three levels of the model in the form catalog.schema"
            )
        return create(self, name)

    monkeypatch.setattr(mlflow.MlflowClient, "search_registered_models", no_search)
    monkeypatch.setattr(mlflow.MlflowClient, "create_registered_model", three_levels)
    (tier / "release").mkdir()
    shutil.copy(tier / "gate.json", tier / "release")
    with pytest.raises(DaydreamError, match=r"tracking\.catalog_schema"):
        track()
    track(catalog_schema="main.daydream")
    version = client().get_model_version_by_alias("main.daydream.micro", "released")
    assert version.run_id == runs()["micro"].info.run_id
